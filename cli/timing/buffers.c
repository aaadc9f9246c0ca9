#include "timing/buffers.h"

#include <stdlib.h>

Exit results_new(const CommandJob *job, rst_tensor **outputs) {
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

Exit job_compute(const CommandJob *job, const rst_plan *plan, rst_tensor **outputs) {
    rst_error error;
    Exit exit = results_new(job, outputs);
    return !exit && rst_plan_run(plan, job->tensors, *outputs, &error) ? report_error(&error, NULL)
                                                                       : exit;
}

void results_free(const CommandJob *job, rst_tensor *outputs) {
    for (int i = 0; outputs && i < job->results.count; i++)
        pages_free(outputs[i].data);
    free(outputs);
}

int64_t tensor_bytes(const rst_tensor *tensor) {
    int64_t bytes = rst_dtype_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++)
        bytes *= tensor->shape[i];
    return bytes;
}

void *buffer_new(int64_t bytes) {
    void *buffer = (uint64_t)bytes > PTRDIFF_MAX ? NULL : pages_new(bytes ? (size_t)bytes : 1);
    if (!buffer)
        report(EXIT_FAILED, "out of memory: could not allocate %" PRId64 " bytes", bytes);
    return buffer;
}
