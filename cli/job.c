#include "job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static Exit read_expression(Job *job, const char *operand) {
    if (operand[0] != '@')
        return (job->expression = strdup(operand)) ? EXIT_OK : report_no_memory();
    Contents file;
    rst_error error;
    Exit exit = EXIT_OK;
    if (!contents_open(&file, operand + 1, RST_MAX_TEXT, &error))
        exit = report_error(&error, NULL);
    else if (memchr(file.bytes, '\0', file.size))
        exit =
            report(EXIT_WRONG_CALL, "%s: holds a zero byte, so it is not UTF-8 text", operand + 1);
    else if (!(job->expression = strndup((const char *)file.bytes, file.size)))
        exit = report_no_memory();
    contents_close(&file);
    return exit;
}

static Exit parse_inputs(Job *job, const char *const *operands, int count, bool needs_files) {
    job->inputs = calloc((size_t)count + 1, sizeof(Input));
    job->tensors = calloc((size_t)count + 1, sizeof(rst_tensor));
    if (!job->inputs || !job->tensors)
        return report_no_memory();
    const char *first_x = NULL;
    int from_stdin = 0;
    for (int i = 0; i < count; i++) {
        Input *input = &job->inputs[job->input_count++];
        Exit exit = input_parse(input, operands[i]);
        if (exit)
            return exit;
        if (needs_files && !input->path)
            return report(EXIT_WRONG_CALL, "%s: run needs a file, not a type and a shape",
                          operands[i]);
        if (input->path && strcmp(input->path, "-") == 0 && from_stdin++)
            return report(EXIT_WRONG_CALL, "%s: only one input can be the standard input",
                          operands[i]);
        if (strcmp(input->name, "x") != 0)
            continue;
        if (first_x)
            return report(EXIT_WRONG_CALL,
                          "%s and %s are both named x; name each, as in a=FILE b=FILE", first_x,
                          operands[i]);
        first_x = operands[i];
    }
    return EXIT_OK;
}

/* Opaque types are equal when their headers spell them alike. The tag is the first input that does.
 */
static void tag_opaque(Input *inputs, int index) {
    Npy *npy = &inputs[index].npy;
    int64_t size = rst_dtype_size(npy->dtype);
    if (npy->dtype != RST_OPAQUE(size, 0))
        return;
    int first = 0;
    while (inputs[first].npy.descr.length != npy->descr.length ||
           memcmp(inputs[first].npy.descr.text, npy->descr.text, npy->descr.length) != 0)
        first++;
    npy->dtype = RST_OPAQUE(size, first);
}

static Exit build_graph(Job *job) {
    job->graph = rst_graph_new(NULL);
    for (int i = 0; i < job->input_count; i++) {
        Input *input = &job->inputs[i];
        Exit exit = input->path ? input_load(input) : EXIT_OK;
        if (exit)
            return exit;
        tag_opaque(job->inputs, i);
        job->tensors[i] = input_tensor(input);
        rst_input(job->graph, input->name, input->npy.dtype,
                  (rst_dims){input->npy.shape, input->npy.rank});
    }
    job->results = rst_parse(job->graph, job->expression);
    return EXIT_OK;
}

/* A back end that is named always runs, however small the job. */
static Exit open_device(Job *job, int device) {
    if (strcmp(job->backend, "gles") != 0 && strcmp(job->backend, "gles-fragment") != 0)
        return device == RST_GLES_BEST
                   ? EXIT_OK
                   : report(EXIT_WRONG_CALL, "--device needs --backend gles or gles-fragment");
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = device;
    options.cpu_threshold = 0;
    rst_error error;
    return (job->gles = rst_gles_open(&options, &error)) ? EXIT_OK : report_error(&error, NULL);
}

Exit job_open(Job *job, const CommandLine *line, bool needs_files) {
    *job = (Job){.backend = line->backend ? line->backend : "cpu"};
    if (line->operand_count < 1)
        return report(EXIT_WRONG_CALL,
                      "an expression and its inputs are needed, as in 'flip(x, 0)' x=in.npy");
    Exit exit = parse_inputs(job, line->operands + 1, line->operand_count - 1, needs_files);
    exit = exit ? exit : read_expression(job, line->operands[0]);
    exit = exit ? exit : build_graph(job);
    exit = exit || rst_graph_status(job->graph, NULL) ? exit : open_device(job, line->device);
    return exit ? exit : job_plan(job, job->backend, line->threads, &job->plan);
}

Exit job_plan(const Job *job, const char *backend, int threads, rst_plan **plan) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    options.threads = threads;
    options.inputs = job->tensors;
    options.gles = job->gles;
    rst_error error;
    *plan = rst_plan_new(job->results.values, job->results.count, &options, &error);
    return *plan ? EXIT_OK : report_error(&error, job->expression);
}

Exit outputs_new(const Job *job, rst_tensor **outputs) {
    rst_tensor *tensors = *outputs = calloc((size_t)job->results.count, sizeof(rst_tensor));
    if (!tensors)
        return report_no_memory();
    for (int i = 0; i < job->results.count; i++) {
        tensors[i] = rst_value_tensor(job->results.values[i]);
        if (!(tensors[i].data = buffer_new(tensor_bytes(&tensors[i]))))
            return EXIT_FAILED;
    }
    return EXIT_OK;
}

Exit job_compute(const Job *job, const rst_plan *plan, rst_tensor **outputs) {
    rst_error error;
    Exit exit = outputs_new(job, outputs);
    return !exit && rst_plan_run(plan, job->tensors, *outputs, &error) ? report_error(&error, NULL)
                                                                       : exit;
}

void outputs_free(const Job *job, rst_tensor *outputs) {
    for (int i = 0; outputs && i < job->results.count; i++)
        free(outputs[i].data);
    free(outputs);
}

void job_close(Job *job) {
    rst_plan_free(job->plan);
    rst_gles_close(job->gles);
    rst_graph_free(job->graph);
    for (int i = 0; i < job->input_count; i++)
        input_close(&job->inputs[i]);
    free(job->inputs);
    free(job->tensors);
    free(job->expression);
}

int64_t tensor_bytes(const rst_tensor *tensor) {
    int64_t bytes = rst_dtype_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++)
        bytes *= tensor->shape[i];
    return bytes;
}

void *buffer_new(int64_t bytes) {
    void *buffer;
    bool large = bytes >= HUGE_PAGE;
    if ((uint64_t)bytes > PTRDIFF_MAX ||
        posix_memalign(&buffer, large ? HUGE_PAGE : CACHE_LINE, bytes ? (size_t)bytes : 1) != 0) {
        report(EXIT_FAILED, "out of memory: could not allocate %" PRId64 " bytes", bytes);
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    if (large) /* faulting in small pages costs more than filling them */
        madvise(buffer, (size_t)bytes, MADV_HUGEPAGE);
#endif
    return buffer;
}
