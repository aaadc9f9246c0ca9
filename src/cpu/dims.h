/* Loops over two buffers, innermost first, and an index that walks them. */
#pragma once

#include <stddef.h>

#include "base/arith.h"
#include "restride.h"

typedef enum { DST, SRC } End;

static inline End other_end(End end) {
    return end == DST ? SRC : DST;
}

typedef struct {
    int64_t count;
    int64_t stride[2]; /* in bytes, at each end */
} Dim;

/* Fewer than 63 loops can count 2 or more; a few that count 1 may join them. */
enum { MAX_DIMS = RST_MAX_RANK + 4 };

static inline int64_t dims_items(const Dim *dims, int rank) {
    int64_t items = 1;
    for (int i = 0; i < rank; i++)
        items *= dims[i].count;
    return items;
}

/* A source that does not move is near enough in any order. */
static inline int64_t dim_least_stride(Dim dim) {
    return dim.stride[SRC] ? min64(dim.stride[DST], abs64(dim.stride[SRC])) : dim.stride[DST];
}

/* Adds a loop to `count` that are in that order, and returns its place. */
static inline int dims_insert_by_least_stride(Dim *dims, int count, Dim dim) {
    for (; count && dim_least_stride(dims[count - 1]) > dim_least_stride(dim); count--)
        dims[count] = dims[count - 1];
    dims[count] = dim;
    return count;
}

/* The loop outside the set `taken` with the least stride in the source, or -1. */
int nearest_in_source(const Dim *dims, int rank, uint64_t taken);

/* All the loops, from that one. */
void dims_source_order(int *order, const Dim *dims, int rank);

/* Where the first `count` items lie at one end. The last loop goes on for as long as that takes. */
void dims_offsets(ptrdiff_t *offsets, int64_t count, const Dim *dims, int rank, End end);

/* Walks a loop backwards, from what was its last index. */
static inline void dim_reverse(Dim *dim, int64_t offset[2]) {
    for (End end = DST; end <= SRC; end++) {
        offset[end] += (dim->count - 1) * dim->stride[end];
        dim->stride[end] = -dim->stride[end];
    }
}

/* There is at least one loop in these three. */

static inline void index_seek(int64_t *index, const Dim *dims, int rank, int64_t item) {
    int i = 0;
    do {
        int64_t carry = item < dims[i].count ? 0 : item / dims[i].count;
        index[i] = item - carry * dims[i].count;
        item = carry;
    } while (++i < rank);
}

/* By `items` that reach no further than the end of the innermost loop. */
static inline void index_advance(int64_t *index, const Dim *dims, int rank, int64_t items) {
    index[0] += items;
    for (int i = 0; i + 1 < rank && index[i] == dims[i].count; i++) {
        index[i] = 0;
        index[i + 1]++;
    }
}

static inline int64_t index_offset(const int64_t *index, const Dim *dims, int rank, End end) {
    int64_t offset = index[0] * dims[0].stride[end];
    for (int i = 1; i < rank; i++)
        offset += index[i] * dims[i].stride[end];
    return offset;
}

/* An index that keeps its offsets, for items too small to be worth a sum over all the loops. */
typedef struct {
    int64_t offset[2], index[MAX_DIMS];
} Cursor;

static inline void cursor_seek(Cursor *cursor, const Dim *dims, int rank, int64_t item) {
    index_seek(cursor->index, dims, rank, item);
    for (End end = DST; end <= SRC; end++)
        cursor->offset[end] = index_offset(cursor->index, dims, rank, end);
}

/* After the last item comes the first. */
static inline void cursor_step(Cursor *cursor, const Dim *dims, int rank) {
    for (int i = 0; i < rank; i++) {
        bool wraps = ++cursor->index[i] == dims[i].count;
        for (End end = DST; end <= SRC; end++)
            cursor->offset[end] += dims[i].stride[end] * (wraps ? 1 - dims[i].count : 1);
        if (!wraps)
            return;
        cursor->index[i] = 0;
    }
}
