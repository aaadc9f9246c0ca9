/* restride bench, by the method of docs/performance.md. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "timing/device_job.h"
#include "timing/plain_copy.h"

enum { ROUNDS = 7, SAMPLES = 3 };
static const double SHORTEST_SAMPLE = 2e-4;    /* seconds: a shorter one would time the clock */
static const double SHORTEST_ON_DEVICE = 2e-2; /* and there, the wait for the device */

typedef struct {
    const CommandJob *job;
    const rst_tensor *outputs;
    uint8_t *dst, *src; /* of the plain copy */
    size_t bytes;
    const DeviceJob *resident; /* on a GPU, in place of those three */
} Bench;

typedef struct {
    const char *name;
    int threads;  /* of a plain copy; 0 for the plan */
    bool is_ours; /* a plain copy by streaming stores or a shader, not by memcpy or the driver */
    long calls;
    double best; /* seconds for one call */
} Contender;

static rst_status call(const Bench *bench, const Contender *contender, rst_error *error) {
    const CommandJob *job = bench->job;
    const DeviceJob *resident = bench->resident;
    if (resident && !contender->threads)
        return rst_plan_run(job->plan, resident->inputs, resident->outputs, error);
    if (resident)
        return contender->is_ours
                   ? rst_plan_run(resident->copy, &resident->src, &resident->dst, error)
                   : rst_gles_transfer(job->gles, &resident->dst, &resident->src, error);
    if (!contender->threads)
        return rst_plan_run(job->plan, job->tensors, bench->outputs, error);
    plain_copy(bench->dst, bench->src, bench->bytes, contender->is_ours, contender->threads);
    return RST_OK;
}

static bool sample(const Bench *bench, Contender *contender, rst_error *error) {
    for (;; contender->calls *= 2) {
        double start = now();
        for (long i = 0; i < contender->calls; i++)
            if (call(bench, contender, error))
                return false;
        if (bench->resident && rst_gles_finish(bench->job->gles, error))
            return false;
        double elapsed = now() - start, each = elapsed / (double)contender->calls;
        if (elapsed >= (bench->resident ? SHORTEST_ON_DEVICE : SHORTEST_SAMPLE)) {
            contender->best = each < contender->best ? each : contender->best;
            return true;
        }
    }
}

static void print_time(const char *name, double seconds, size_t bytes) {
    bool slow = seconds >= 1e-4;
    printf("%-10s %9.3f %s %7.1f GB/s", name, seconds * (slow ? 1e3 : 1e6), slow ? "ms" : "us",
           2e-9 * (double)bytes / seconds);
}

static Exit race(const Bench *bench, int threads) {
    const DeviceJob *resident = bench->resident;
    Contender contenders[] = {
        {"restride", 0, false, 1, INFINITY},
        {resident ? "from buffer to buffer, by the driver" : "memcpy", 1, false, 1, INFINITY},
        {resident ? "from buffer to buffer, by a shader" : "streaming stores", 1, true, 1,
         INFINITY},
        {"memcpy", threads, false, 1, INFINITY},
        {"streaming stores", threads, true, 1, INFINITY},
    };
    int count = resident ? 2 + (resident->copy != NULL) : threads > 1 ? 5 : 3;
    rst_error error;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < count * SAMPLES; i++)
            if (!sample(bench, &contenders[i / SAMPLES], &error))
                return report_error(&error, NULL);

    const Contender *ours = contenders, *limit = contenders + 1;
    for (int i = 2; i < count; i++)
        limit = contenders[i].best < limit->best ? &contenders[i] : limit;
    fputs(bytes_text(2 * (int64_t)bench->bytes).text, stdout);
    if (resident)
        printf(" read and written, on %s; equal to the reference\n",
               rst_gles_description(bench->job->gles));
    else
        printf(" read and written, on up to %d thread%s; equal to the reference\n", threads,
               threads == 1 ? "" : "s");
    print_time(ours->name, ours->best, bench->bytes);
    printf("\n");
    print_time("plain copy", limit->best, bench->bytes);
    printf("  (%s)\nshare of a plain copy: %.2f\n", limit->name, limit->best / ours->best);
    if (rst_gles_get(bench->job->gles, RST_GLES_IS_SOFTWARE) == 1)
        printf("note: a software renderer says nothing about the speed of a GPU\n");
    return EXIT_OK;
}

/* A step may give a NaN any sign and payload, so this makes them all alike. */
static bool unify_nans(const rst_tensor *tensor) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", tensor->dtype, (rst_dims){tensor->shape, tensor->rank});
    rst_results results = rst_parse(graph, "where(x.astype('c16') == x.astype('c16'), x, "
                                           "array(np.nan).astype(x.dtype)).astype(x.dtype)");
    rst_plan *plan = rst_plan_new(results.values, results.count, NULL, NULL);
    bool done = plan && rst_plan_run(plan, tensor, tensor, NULL) == RST_OK;
    rst_plan_free(plan);
    rst_graph_free(graph);
    return done;
}

static bool are_equal(const rst_tensor *a, const rst_tensor *b) {
    size_t bytes = (size_t)tensor_bytes(a);
    return memcmp(a->data, b->data, bytes) == 0 ||
           (unify_nans(a) && unify_nans(b) && memcmp(a->data, b->data, bytes) == 0);
}

static Exit check(const CommandJob *job, const rst_tensor *outputs) {
    rst_plan *reference;
    rst_tensor *expected = NULL;
    Exit exit = job_plan(job, "reference", 1, &reference);
    exit = exit ? exit : job_compute(job, reference, &expected);
    for (int i = 0; !exit && i < job->results.count; i++)
        if (!are_equal(&outputs[i], &expected[i]))
            exit = report(EXIT_FAILED, "output %d differs from the reference back end's", i);
    results_free(job, expected);
    rst_plan_free(reference);
    return exit;
}

static void fill_with_noise(uint8_t *bytes, int64_t count) {
    static uint64_t state = 1;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1;
        bytes[i] = (uint8_t)(state >> 56);
    }
}

/* Files are read into memory like the plain copy's, so that both have the same kind of pages. */
static Exit make_inputs(CommandJob *job, Files *files, int *made) {
    static const int64_t origin[RST_MAX_RANK];
    while (*made < job->input_count) {
        Entry *entry = job->entries[*made];
        rst_tensor *tensor = &job->tensors[(*made)++];
        if (!(tensor->data = buffer_new(tensor_bytes(tensor))))
            return EXIT_FAILED;
        if (!entry)
            fill_with_noise(tensor->data, tensor_bytes(tensor));
        else if (entry->bytes && !entry_read(entry, origin, tensor))
            return report_files(files);
    }
    return EXIT_OK;
}

/* The bytes written and read. No more elements are read than are written, nor than there are. */
static int64_t traffic(const CommandJob *job, const rst_tensor *outputs) {
    int64_t written = 0, elements = 0, available = 0, widest = 0;
    for (int i = 0; i < job->results.count; i++) {
        written += tensor_bytes(&outputs[i]);
        elements += tensor_bytes(&outputs[i]) / rst_dtype_size(outputs[i].dtype);
    }
    for (int i = 0; i < job->input_count; i++) {
        int64_t size = rst_dtype_size(job->tensors[i].dtype);
        available += tensor_bytes(&job->tensors[i]);
        widest = size > widest ? size : widest;
    }
    return written + (elements < available / (widest ? widest : 1) ? elements * widest : available);
}

static Exit measure_on_host(const CommandJob *job, const rst_tensor *outputs, int threads) {
    rst_error error;
    if (rst_plan_run(job->plan, job->tensors, outputs, &error))
        return report_error(&error, NULL);
    Exit exit = check(job, outputs);
    if (exit)
        return exit;
    int64_t bytes = traffic(job, outputs) / 2;
    Bench bench = {job, outputs, buffer_new(bytes), NULL, (size_t)bytes, NULL};
    exit = EXIT_FAILED;
    if (bench.dst && (bench.src = buffer_new(bytes))) {
        fill_with_noise(bench.src, bytes);
        exit = race(&bench, threads);
    }
    pages_free(bench.src);
    pages_free(bench.dst);
    return exit;
}

static Exit measure_on_device(const CommandJob *job, const rst_tensor *outputs) {
    int64_t bytes = traffic(job, outputs) / 2;
    DeviceJob resident;
    Exit exit = resident_open(&resident, job, outputs, bytes);
    exit = exit ? exit : check(job, outputs);
    exit =
        exit ? exit : race(&(Bench){.job = job, .bytes = (size_t)bytes, .resident = &resident}, 1);
    resident_close(&resident, job);
    return exit;
}

static int default_threads(const char *backend) {
    rst_device device;
    for (int i = 0; rst_device_get(i, &device, NULL) == RST_OK; i++)
        if (strcmp(device.backend, backend) == 0)
            return (int)device.threads;
    return 1;
}

Exit command_bench(const CommandLine *line, Files *files) {
    CommandJob job;
    int made = 0;
    rst_tensor *outputs = NULL;
    Exit exit = job_open(&job, line, files, false);
    exit = exit ? exit : job_plan(&job, job.backend, line->threads, &job.plan);
    exit = exit ? exit : make_inputs(&job, files, &made);
    exit = exit ? exit : results_new(&job, &outputs);
    if (!exit && job.gles)
        exit = measure_on_device(&job, outputs);
    else if (!exit)
        exit = measure_on_host(&job, outputs,
                               line->threads ? line->threads : default_threads(job.backend));
    results_free(&job, outputs);
    while (made--)
        pages_free(job.tensors[made].data);
    job_close(&job);
    return exit;
}
