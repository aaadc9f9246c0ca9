#pragma once

#include "gpu/exec/setup.h"

/* The caller has entered the device, and loaded a setup that fits the operands. */
bool setup_run(const GpuSetup *setup, Gpu *gpu, const Resources *resources,
               const Operands *operands, rst_error *error);
