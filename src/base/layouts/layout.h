/* Where a tensor's elements lie, relative to its data pointer. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* What a device's programs depend on, besides the layout. */
typedef struct {
    int memory;
    int skew; /* of element 0 in a device's buffer, modulo SKEW_PERIOD */
} Location;

enum { SKEW_PERIOD = 16 };

static inline Location location_of(const rst_tensor *tensor) {
    return (Location){tensor->memory,
                      tensor->memory ? (int)((uintptr_t)tensor->data % SKEW_PERIOD) : 0};
}

/* A set of kinds of memory. */
typedef unsigned Memories;
enum { HOST_ONLY = 1 << RST_MEMORY_HOST };

typedef struct {
    rst_dtype dtype;
    int rank;
    bool c_order; /* and without gaps */
    const int64_t *shape, *strides;
    int64_t elements;
    int64_t low, high; /* every byte lies in [low, high); both are 0 when there is none */
    Location location; /* of the tensor that it was made from; a run's may differ */
} Layout;

/* Checks `tensor`, ignoring its data. The layout shares its shape, and copies its strides. */
bool layout_init(Layout *layout, const rst_tensor *tensor, const char *who, Arena *arena);

/* Strides that are never multiplied by anything may differ. */
bool layout_has_strides(const Layout *layout, const int64_t *strides);

static inline bool layout_has_shape(const Layout *layout, const rst_tensor *tensor) {
    if (tensor->rank != layout->rank || (layout->rank && !tensor->shape))
        return false;
    for (int i = 0; i < layout->rank; i++)
        if (tensor->shape[i] != layout->shape[i])
            return false;
    return true;
}

/* Every run asks this of each tensor, so it is inline. */
static inline bool layout_matches(const Layout *layout, const rst_tensor *tensor) {
    return tensor->dtype == layout->dtype && layout_has_shape(layout, tensor) &&
           (tensor->strides ? layout_has_strides(layout, tensor->strides) : layout->c_order);
}

/* Says how a tensor that does not match differs, and returns false. */
bool layout_mismatch(const Layout *layout, const rst_tensor *tensor, const char *who,
                     rst_error *error);

rst_tensor layout_tensor(const Layout *layout, void *data);

/* "input 2", "output 0". */
static inline Phrase tensor_text(const char *role, int64_t index) {
    return phrase("%s %" PRId64, role, index);
}

/* Refuses a tensor in another kind of memory. */
bool memory_check(const rst_tensor *tensor, Memories allowed, const char *who, rst_error *error);

/* The same, and refuses one with elements but no data. */
bool data_check(const Layout *layout, const rst_tensor *tensor, Memories allowed, const char *who,
                rst_error *error);
