/* restride run */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "files/output.h"
#include "job.h"

static const char *identity(const Output *output) {
    return output->target ? output->target : output->path;
}

static int compare_outputs(const void *a, const void *b) {
    return strcmp(identity(a), identity(b));
}

/* A device may be given twice, as /dev/null is for the parts that nobody wants. */
static Exit refuse_repeats(const Output *files, int count) {
    Output *sorted = calloc((size_t)count, sizeof(Output));
    if (!sorted)
        return report_no_memory();
    qsort(memcpy(sorted, files, (size_t)count * sizeof(Output)), (size_t)count, sizeof(Output),
          compare_outputs);
    Exit exit = EXIT_OK;
    for (int i = 1; i < count && !exit; i++)
        if (sorted[i].target && compare_outputs(&sorted[i - 1], &sorted[i]) == 0)
            exit = report(EXIT_WRONG_CALL, "the outputs %s and %s are the same file",
                          sorted[i - 1].path, sorted[i].path);
    free(sorted);
    for (const Output *stream = files; stream < files + count; stream++)
        for (int i = 0; stream->stream >= 0 && i < count && !exit; i++)
            if (output_replaces(&files[i], stream))
                exit = report(EXIT_WRONG_CALL, "the outputs %s and %s are the same file",
                              files[i].path, stream->path);
    return exit;
}

/* An opaque type is written as the input that brought it spells it. */
static const NpyDescr *find_descr(const Job *job, rst_dtype dtype) {
    for (int i = 0; !strcmp(rst_dtype_name(dtype), "opaque") && i < job->input_count; i++)
        if (job->tensors[i].dtype == dtype)
            return &job->inputs[i].npy.descr;
    return NULL;
}

static bool write_tensor(Output *file, const Job *job, const rst_tensor *tensor, rst_error *error) {
    size_t size;
    uint8_t *header = npy_header(tensor, find_descr(job, tensor->dtype), &size);
    if (!header)
        return file_fail_errno(error, file->path, "write");
    bool written = output_begin(file, error) && output_write(file, header, size, error) &&
                   output_write(file, tensor->data, (size_t)tensor_bytes(tensor), error) &&
                   output_sync(file, error);
    free(header);
    return written;
}

/* No file is replaced until all are on the disk. */
static Exit write_all(Output *files, const Job *job, const rst_tensor *tensors) {
    rst_error error;
    for (int i = 0; i < job->results.count; i++)
        if (!write_tensor(&files[i], job, &tensors[i], &error))
            return report_error(&error, NULL);
    for (int i = 0; i < job->results.count; i++)
        if (!output_finish(&files[i], &error))
            return report_error(&error, NULL);
    for (int i = 0; i < job->results.count; i++)
        if (!output_publish(&files[i], &error))
            return report_error(&error, NULL);
    return EXIT_OK;
}

static void report_run(const Job *job) {
    if (job->gles)
        report(EXIT_OK, "ran on %s; shaders launched: %" PRId64 "; %s", job->backend,
               rst_gles_get(job->gles, RST_GLES_LAUNCHED), rst_gles_description(job->gles));
    else
        report(EXIT_OK, "ran on %s", job->backend);
}

static Exit run_job(const Job *job, const CommandLine *line) {
    int count = job->results.count, found = 0;
    if (count != line->output_count)
        return report(EXIT_WRONG_CALL, "the expression gives %d output%s, but -o names %d", count,
                      count == 1 ? "" : "s", line->output_count);
    Output *files = calloc((size_t)count, sizeof(Output));
    if (!files)
        return report_no_memory();
    Exit exit = EXIT_OK;
    rst_error error;
    for (; found < count && !exit; found++)
        if (!output_find(&files[found], line->outputs[found], &error))
            exit = report_error(&error, NULL);

    rst_tensor *tensors = NULL;
    exit = exit ? exit : refuse_repeats(files, count);
    exit = exit ? exit : job_compute(job, job->plan, &tensors);
    exit = exit ? exit : write_all(files, job, tensors);
    outputs_free(job, tensors);
    while (found--)
        output_close(&files[found]);
    free(files);
    return exit;
}

Exit command_run(const CommandLine *line) {
    if (!line->output_count)
        return report(EXIT_WRONG_CALL, "run needs -o FILE for each output");
    Job job;
    Exit exit = job_open(&job, line, true);
    exit = exit ? exit : run_job(&job, line);
    if (!exit && line->verbose)
        report_run(&job);
    job_close(&job);
    return exit;
}
