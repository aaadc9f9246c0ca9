/* The functions of a Backend, for any GPU. */
#pragma once

#include "gpu/exec/gpu.h"
#include "graph/backend.h"

/* It takes over a share of the device, also if it fails. */
const Program *gpu_prepare(const Backend *backend, Gpu *gpu, bool compute, const Job *job,
                           const Resources *resources, Arena *arena);

bool gpu_run(const Program *base, const Resources *resources, const Operands *operands,
             rst_error *error);
void gpu_explain(const Program *base, const Resources *resources, Text *text);
void gpu_release(const Program *base);
