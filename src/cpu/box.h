/* A box is some indices of each of a copy's loops, chosen so that it has long runs at both ends. */
#pragma once

#include "base/arena.h"
#include "cpu/dims.h"
#include "kernels/lookahead.h"

typedef struct {
    const Dim *dims; /* in the destination's order */
    int rank;
    int source_order[MAX_DIMS];
    int64_t extents[MAX_DIMS];
} Box;

/* Of one element. */
void box_init(Box *box, const Dim *dims, int rank);

/* Covers at least the nearest `elements` at one end. A loop that is cut gets equal blocks that
 * nearly divide it. */
void box_cover(Box *box, End end, int64_t elements);

int64_t box_elements(const Box *box);

/* Lengthens the end that covers fewer of its nearest elements, for as long as `most` elements
 * allow, or until it has `enough` of them and both ends cover `far`. */
void box_grow(Box *box, int64_t most, int64_t enough, int64_t far);

/* A box at one end, as runs of equal length, from its first element. */
typedef struct {
    const Span *spans;
    int64_t count; /* 0 if there are too many to be worth a list */
} Runs;

/* Gaps of less than `gap` bytes count as part of a run. */
bool runs_init(Runs *runs, const Box *box, End end, int64_t size, int64_t gap, Arena *arena);

/* For a Lookahead that is to finish them while `bytes` are moved. */
static inline int64_t runs_pace(Runs runs, int64_t bytes) {
    return runs.spans && runs.count ? bytes / (runs.count * lookahead_steps(*runs.spans)) : 0;
}

/* The loops from box to box. Where a block does not divide its loop, the last moves back to fit. */
typedef struct {
    Dim *dims;
    int64_t (*back)[2]; /* by how many bytes, at each end */
    int rank;           /* at least 1 */
} Grid;

bool grid_init(Grid *grid, const Box *box, Arena *arena);

/* As cursor_step. */
static inline void grid_step(const Grid *grid, Cursor *cursor) {
    for (int i = 0; i < grid->rank; i++) {
        const Dim *dim = &grid->dims[i];
        int64_t index = ++cursor->index[i];
        bool wraps = index == dim->count;
        for (End end = DST; end <= SRC; end++)
            cursor->offset[end] +=
                wraps ? grid->back[i][end] - (index - 1) * dim->stride[end]
                      : dim->stride[end] - (index + 1 == dim->count ? grid->back[i][end] : 0);
        if (!wraps)
            return;
        cursor->index[i] = 0;
    }
}
