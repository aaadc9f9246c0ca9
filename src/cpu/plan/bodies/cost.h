/* Rough costs, in cycles for each KiB that is moved within the cache. They count loads, stores and
 * calls, and serve only to choose among ways of running a nest whose loops are short. */
#pragma once

#include "cpu/plan/bodies/body.h"

enum { KIB = 1024, IMPOSSIBLE = 1 << 30 };

/* Of a transpose kernel. NULL stands for the strided one. */
int64_t matrix_cost(int64_t rows, int64_t columns, int64_t size, const Kernels *kernels);

/* Of rows along the first loop that is not among `channels`, which become a group. */
int64_t rows_cost(const LoopNest *nest, uint64_t channels, const Kernels *kernels);
