/* A box is the first few indices of each of some loops. It grows along one end at a time, from the
 * loop that is nearest there, so it cuts at most one loop for each end. */
#pragma once

#include "cpu/plan/loops/nest.h"

typedef struct {
    const Dim *dims;
    int rank;
    uint8_t order[2][MAX_DIMS]; /* as dims_order gives */
    int64_t extents[MAX_DIMS];
} LoopBox;

/* A multiple of `grain` that cuts `count` into nearly equal blocks of about `wanted`. */
static inline int64_t equal_block(int64_t count, int64_t wanted, int64_t grain) {
    int64_t grains = ceil_div(count, grain);
    return ceil_div(grains, ceil_div(grains, max64(wanted / grain, 1))) * grain;
}

/* Of one element. */
void box_init(LoopBox *box, const Dim *dims, int rank);

int64_t box_elements(const LoopBox *box);

/* The place in one end's order of the first loop that it does not have whole, or the rank. */
int box_edge(const LoopBox *box, End end);

/* How many of the nearest elements at one end it covers. */
int64_t box_reach(const LoopBox *box, End end);

/* Covers about the nearest `wanted` elements at one end, while it has no more than `most` in all.
 * A loop is cut into nearly equal blocks. If they can, those make the reach a multiple of `grain`,
 * which is a power of two. */
void box_extend(LoopBox *box, End end, int64_t wanted, int64_t most, int64_t grain);

/* The same, but it covers no more than `most` there. It may cover more already. */
void box_extend_within(LoopBox *box, End end, int64_t most, int64_t grain);
