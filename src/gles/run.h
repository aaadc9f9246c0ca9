#pragma once

#include "gles/setup.h"

/* The caller has entered the device, and loaded a setup that fits the operands. */
bool setup_run(const Setup *setup, rst_gles *gles, const Resources *resources,
               const Operands *operands, rst_error *error);
