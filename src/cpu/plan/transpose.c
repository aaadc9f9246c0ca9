/* Cutting a stack of matrices into blocks. */
#include "cpu/plan/body.h"
#include "cpu/plan/sides.h"

enum {
    BLOCK_SIDE = 1024, /* bytes */
    LONG_RUN = 4 * CACHE_LINE,
    CACHE_WAY = 4096, /* in the usual first cache, lines this far apart compete for a few places */
    CACHE_WAYS = 8,
};

/* The elements that a kernel likes to take at a time: whole lines, or whole tiles of pixels. */
static int64_t granule(int64_t size) {
    return size > MAX_SIZED ? 1 : max64(CACHE_LINE / (size & -size) / (size % 3 ? 1 : 4), 4);
}

/* For equal blocks of about `wanted` of `count` elements. */
static int64_t equal_block(int64_t count, int64_t size, int64_t wanted) {
    int64_t grain = granule(size), grains = ceil_div(count, grain);
    return ceil_div(grains, ceil_div(grains, clamp64(wanted, grain, MAX_BLOCK) / grain)) * grain;
}

/* Wide elements need no register tile to fill a vector, so a kernel can walk down a few columns at
 * a time. But the rows' lines must not crowd the cache meanwhile. */
static bool can_walk(const Sides *sides, const Kernels *kernels) {
    int64_t rows = sides->sides[DST].count;
    int64_t sets = CACHE_WAY / clamp64(side_crowding(sides, DST), CACHE_LINE, CACHE_WAY);
    return sides_are_dense(sides) && kernels->walk[size_slot(sides->size)] &&
           min64(rows, MAX_BLOCK) <= sets * CACHE_WAYS &&
           (rows <= MAX_BLOCK || sides->size == MAX_SIZED);
}

static bool is_lined_up(const Sides *sides, End end) {
    const Side *side = &sides->sides[end];
    return side->step == sides->size && side->count * side->step >= LONG_RUN &&
           MAX_SIZED % sides->size == 0 && side_alignment(sides, other_end(end)) >= CACHE_LINE;
}

static bool make_table(BlockedSide *blocked, const Side *side, End far, Arena *arena) {
    if (!side->rank)
        return true;
    blocked->period = dims_items(side->dims, side->rank - 1);
    blocked->stride = side->dims[side->rank - 1].stride[far];
    int64_t shift = blocked->is_lined_up ? CACHE_LINE / side->step : 0;
    int64_t count = min64(blocked->period + blocked->block + shift, side->count);
    ptrdiff_t *offsets = ARENA_NEW(arena, ptrdiff_t, count);
    if (offsets)
        dims_offsets(offsets, count, side->dims, side->rank, far);
    blocked->offsets = offsets;
    return offsets != NULL;
}

/* The other loops go by the smaller of their strides, so that neighbours follow each other. */
static bool keep_loops(Transpose *plan, const LoopNest *nest, uint64_t taken, Arena *arena) {
    Dim *loops = ARENA_NEW(arena, Dim, nest->rank - __builtin_popcountll(taken));
    plan->loops = loops;
    for (int i = 0; loops && i < nest->rank; i++) {
        if (taken >> i & 1)
            continue;
        int at = plan->rank++;
        for (; at && dim_least_stride(&loops[at - 1]) > dim_least_stride(&nest->dims[i]); at--)
            loops[at] = loops[at - 1];
        loops[at] = nest->dims[i];
    }
    return loops != NULL;
}

const Transpose *transpose_plan(Group group, const Planner *planner) {
    const Kernels *kernels = &planner->machine->kernels;
    Transpose *plan = ARENA_NEW(planner->arena, Transpose, 1);
    if (!plan)
        return NULL;
    Sides sides;
    sides_choose(&sides, group, kernels);
    int64_t size = sides.size;
    bool is_staged = group.members->anchor[DST] == STAGING;
    bool lines_up = !is_staged && is_lined_up(&sides, DST);
    bool walks = !lines_up && can_walk(&sides, kernels);

    /* Blocks are square, unless one side is short. */
    plan->is_small = group.count == 1 && !lines_up;
    for (End end = DST; end <= SRC; end++) {
        const Side *side = &sides.sides[end];
        int64_t bytes = BLOCK_SIDE * max64(16 / sides.sides[other_end(end)].count, 1);
        int64_t wanted = walks || is_staged ? MAX_BLOCK : max64(bytes / size, 32);
        plan->sides[end] =
            (BlockedSide){side->count, side->step, equal_block(side->count, size, wanted),
                          .is_lined_up = lines_up && is_lined_up(&sides, end)};
        plan->origin[end] = sides.origin[end];
        plan->is_small &= side->count <= plan->sides[end].block;
        if (!make_table(&plan->sides[end], side, other_end(end), planner->arena))
            return NULL;
    }
    /* Unless columns are lined up, a line of each must stay until the next rows finish it. */
    plan->strip = lines_up || walks || is_staged ? MAX_BLOCK : max64(2 * granule(size), 8);
    plan->diagonal = STEERS_CACHE && plan->sides[SRC].is_lined_up &&
                     planner->distance != IN_NEAR_CACHE &&
                     max64(side_crowding(&sides, DST), side_crowding(&sides, SRC)) >= CROWDED;
    plan->reach =
        is_staged && planner->distance != IN_NEAR_CACHE ? planner->machine->tuning.reach : 0;
    plan->kernel = walks                     ? kernels->walk[size]
                   : sides_are_dense(&sides) ? kernels->transpose[size_slot(size)]
                                             : kernels->transpose_strided;
    return keep_loops(plan, group.members, sides.taken, planner->arena) ? plan : NULL;
}
