/* Checks on shapes and axes. `who` starts the message: an operation, or the name of a tensor. */
#pragma once

#include "base/error.h"

/* Counts the elements, after checking the type, the rank, the extents and the size in bytes. */
bool shape_check(const char *who, rst_dtype dtype, rst_dims shape, int64_t *elements,
                 rst_error *error);

/* Refuses a list with a negative count or with no values. */
bool dims_check(const char *who, rst_dims dims, rst_error *error);

/* Turns an axis that may count from the end into one in [0, rank). */
bool axis_resolve(const char *who, int64_t axis, int rank, int *resolved, rst_error *error);

/* The same for a list, in which no axis may stand twice. `resolved` has room for `rank`. */
bool axes_resolve(const char *who, rst_dims axes, int rank, int *resolved, rst_error *error);

static inline uint64_t axes_mask(const int *axes, int64_t count) {
    uint64_t mask = 0;
    for (int64_t i = 0; i < count; i++)
        mask |= UINT64_C(1) << axes[i];
    return mask;
}
