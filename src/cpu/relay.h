#pragma once

#include "cpu/task.h"

/* As in cost.h. */
int64_t relay_cost(const Copy *copy, const Kernels *kernels);
