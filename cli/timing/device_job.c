#include "timing/device_job.h"

#include <stdlib.h>
#include <string.h>

static bool place(const CommandJob *job, int32_t memory, rst_tensor *tensor, rst_tensor model,
                  rst_error *error) {
    *tensor = model;
    return rst_gles_tensor_new(job->gles, memory, tensor, error) == RST_OK;
}

/* A transfer takes only C order. */
static bool upload(const CommandJob *job, const rst_tensor *dst, const rst_tensor *src,
                   rst_error *error) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = job->backend;
    options.gles = job->gles;
    return (src->strides ? rst_copy(dst, src, NULL, &options, error)
                         : rst_gles_transfer(job->gles, dst, src, error)) == RST_OK;
}

/* A driver's own copy can be far slower than a shader's. */
static bool plan_copy(DeviceJob *resident, const CommandJob *job, rst_error *error) {
    if (rst_gles_get(job->gles, RST_GLES_HAS_COMPUTE) != 1)
        return true;
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "gles";
    options.gles = job->gles;
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", RST_UINT8, (rst_dims){&resident->bytes, 1});
    resident->copy = rst_plan_new(&x, 1, &options, error);
    rst_graph_free(graph);
    return resident->copy != NULL;
}

Exit resident_open(DeviceJob *resident, const CommandJob *job, const rst_tensor *outputs,
                   int64_t bytes) {
    *resident = (DeviceJob){
        .inputs = calloc((size_t)job->input_count + (size_t)job->results.count, sizeof(rst_tensor)),
        .bytes = bytes};
    if (!resident->inputs)
        return report_no_memory();
    resident->outputs = resident->inputs + job->input_count;
    int32_t memory = strcmp(job->backend, "gles") == 0
                         ? RST_MEMORY_GL_BUFFER
                         : (int32_t)rst_gles_get(job->gles, RST_GLES_TEXTURE_MEMORY);
    rst_tensor plain = {.dtype = RST_UINT8, .rank = 1, .shape = &resident->bytes};
    rst_error error;
    bool done = place(job, RST_MEMORY_GL_BUFFER, &resident->dst, plain, &error) &&
                place(job, RST_MEMORY_GL_BUFFER, &resident->src, plain, &error) &&
                plan_copy(resident, job, &error);
    for (int i = 0; done && i < job->input_count; i++)
        done = place(job, memory, &resident->inputs[i], job->tensors[i], &error) &&
               upload(job, &resident->inputs[i], &job->tensors[i], &error);
    for (int i = 0; done && i < job->results.count; i++)
        done = place(job, memory, &resident->outputs[i], outputs[i], &error);
    done = done && rst_plan_run(job->plan, resident->inputs, resident->outputs, &error) == RST_OK;
    for (int i = 0; done && i < job->results.count; i++)
        done = rst_gles_transfer(job->gles, &outputs[i], &resident->outputs[i], &error) == RST_OK;
    return done ? EXIT_OK : report_error(&error, NULL);
}

void resident_close(DeviceJob *resident, const CommandJob *job) {
    for (int i = 0; resident->inputs && i < job->input_count + job->results.count; i++)
        rst_gles_tensor_free(job->gles, &resident->inputs[i]);
    rst_gles_tensor_free(job->gles, &resident->dst);
    rst_gles_tensor_free(job->gles, &resident->src);
    rst_plan_free(resident->copy);
    free(resident->inputs);
}
