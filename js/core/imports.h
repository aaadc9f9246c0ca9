/* What src/core.ts gives the module. */
#pragma once

#include "restride.h"

#define IMPORT(name) __attribute__((import_module("host"), import_name(#name)))

/* JavaScript's Number(). */
IMPORT(number) double host_number(const char *text);

/* An rst_call's `output`. */
IMPORT(output) void *host_output(void *context, int64_t index, const rst_tensor *tensor);
