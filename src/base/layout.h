/* Where a tensor's elements lie, relative to its data pointer. */
#pragma once

#include "base/arena.h"

typedef struct {
    rst_dtype dtype;
    int rank;
    bool c_order; /* and without gaps */
    const int64_t *shape, *strides;
    int64_t elements;
    int64_t low, high; /* every byte lies in [low, high); both are 0 when there is none */
} Layout;

/* Checks `tensor`, ignoring its data. The layout shares its shape, and copies its strides. */
bool layout_init(Layout *layout, const rst_tensor *tensor, const char *who, Arena *arena);

/* Whether `tensor` has this layout. Strides that are never multiplied by anything may differ. */
bool layout_matches(const Layout *layout, const rst_tensor *tensor);

/* Says how a tensor that does not match differs, and returns false. */
bool layout_mismatch(const Layout *layout, const rst_tensor *tensor, const char *who,
                     rst_error *error);

rst_tensor layout_tensor(const Layout *layout, void *data);

/* Refuses a tensor with elements but no data. */
bool data_check(const Layout *layout, const rst_tensor *tensor, const char *who, rst_error *error);
