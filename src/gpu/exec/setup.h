/* A job's launch plan for tensors with given locations, and the programs that it needs. The caller
 * holds the device's lock. */
#pragma once

#include "gpu/exec/staging.h"

typedef struct {
    Arena arena; /* holds the setup itself */
    const Job *job;
    Job on_device;       /* the same, with the layouts that tensors of the host have there */
    Location *locations; /* of the inputs, then of the outputs */
    HostStaging *stagings;
    bool *is_read; /* by input: a shader reads it */
    LaunchPlan plan;
    LoadedPrograms loaded;
    bool is_loaded;
} GpuSetup;

/* For the tensors of a run, or without one, for those that the job was made from. NULL on failure.
 */
GpuSetup *setup_new(const Job *job, const Operands *operands, Gpu *gpu, bool compute,
                    const rst_allocator *allocator, rst_error *error);

/* NULL is ignored. */
void setup_free(GpuSetup *setup, Gpu *gpu);

bool setup_fits(const GpuSetup *setup, const Operands *operands, const Gpu *gpu);

/* The caller has entered the device. */
bool setup_load(GpuSetup *setup, Gpu *gpu, rst_error *error);

/* Tensors are numbered as in a launch plan: the inputs, then the outputs. */

static inline const Layout *job_layout(const Job *job, int tensor) {
    return tensor < job->input_count ? &job->inputs[tensor]
                                     : &job->outputs[tensor - job->input_count].layout;
}

static inline const rst_tensor *job_operand(const Job *job, const Operands *operands, int tensor) {
    return tensor < job->input_count ? &operands->inputs[tensor]
                                     : &operands->outputs[tensor - job->input_count];
}

static inline Phrase job_tensor_text(const Job *job, int tensor) {
    return tensor < job->input_count ? tensor_text("input", tensor)
                                     : tensor_text("output", tensor - job->input_count);
}
