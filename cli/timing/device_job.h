/* A job's tensors on its GPU, with two buffers for a plain copy there. */
#pragma once

#include "timing/buffers.h"

typedef struct {
    rst_tensor *inputs, *outputs;
    rst_tensor dst, src;
    int64_t bytes;  /* in each of those two */
    rst_plan *copy; /* from one to the other, if the device has compute shaders */
} DeviceJob;

/* Uploads the inputs, runs the plan, and downloads its results into `outputs`. The caller closes
 * `resident`, whether this fails or not. */
Exit resident_open(DeviceJob *resident, const CommandJob *job, const rst_tensor *outputs,
                   int64_t bytes);

void resident_close(DeviceJob *resident, const CommandJob *job);
