/* The runs of bytes in which a box of a tensor lies, in ascending order:
 *
 *     for (Runs runs = runs_of(...); runs.left; runs_next(&runs))
 *         use(runs.offset, runs.bytes);   */
#pragma once

#include "restride.h"

typedef struct {
    int64_t offset, bytes;
    int64_t left; /* this one included */
    int rank;     /* of the loops around a run, which go from the innermost */
    int64_t index[RST_MAX_RANK], count[RST_MAX_RANK], stride[RST_MAX_RANK];
} Runs;

/* `whole` has no gaps: it is in C order, or with strides in any order of its axes. */
static inline Runs runs_of(const rst_tensor *whole, const int64_t *start, const int64_t *extent) {
    Runs runs = {.bytes = rst_dtype_size(whole->dtype), .left = 1};
    int order[RST_MAX_RANK]; /* from the innermost */
    for (int done = 0; done < whole->rank; done++) {
        int i = done, axis = whole->rank - 1 - done;
        for (; i && whole->strides && whole->strides[order[i - 1]] > whole->strides[axis]; i--)
            order[i] = order[i - 1];
        order[i] = axis;
    }
    int64_t stride = runs.bytes;
    for (int i = 0; i < whole->rank; i++) {
        int axis = order[i];
        runs.offset += start[axis] * stride;
        if (runs.bytes == stride) {
            runs.bytes *= extent[axis];
        } else {
            runs.left *= runs.count[runs.rank] = extent[axis];
            runs.stride[runs.rank++] = stride;
        }
        stride *= whole->shape[axis];
    }
    return runs;
}

static inline void runs_next(Runs *runs) {
    runs->left--;
    for (int i = 0; i < runs->rank; runs->index[i++] = 0) {
        runs->offset += runs->stride[i];
        if (++runs->index[i] < runs->count[i])
            return;
        runs->offset -= runs->count[i] * runs->stride[i];
    }
}
