/* Cutting a stack of matrices into blocks. */
#include <assert.h>

#include "base/bits.h"
#include "cpu/plan/bodies/body.h"
#include "cpu/plan/bodies/sides.h"
#include "cpu/plan/loops/box.h"

enum {
    BLOCK_SIDE = 1024, /* bytes */
    FRUGAL_SIDE = 64,  /* elements */
    FEW_ROWS = 32,     /* are better walked than lined up */
    LONG_RUN = 256,
    CACHE_WAY = 4096, /* in the usual L1 cache, lines this far apart compete for a few places */
    CACHE_WAYS = 8,
};

/* The elements that a kernel likes to take at a time: whole lines, or whole tiles of pixels. */
static int64_t granule(int64_t size) {
    return size > MAX_SIZED ? 1 : max64(CACHE_LINE / (size & -size) / (size % 3 ? 1 : 4), 4);
}

/* Wide elements need no register tile to fill a vector, so a kernel can walk down a few columns at
 * a time. But the rows' lines must not conflict in the cache meanwhile. */
static bool can_walk(const Sides *sides, const Kernels *kernels) {
    int64_t rows = sides->sides[DST].count;
    int64_t sets = CACHE_WAY / clamp64(side_aliasing(sides, DST), CACHE_LINE, CACHE_WAY);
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
static const Dim *other_loops(int *rank, const LoopNest *nest, uint64_t taken, Arena *arena) {
    Dim *loops = ARENA_NEW(arena, Dim, nest->rank - count_ones(taken));
    for (int i = 0; loops && i < nest->rank; i++) {
        if (taken >> i & 1)
            continue;
        int at = (*rank)++;
        for (; at && dim_least_stride(&loops[at - 1]) > dim_least_stride(&nest->dims[i]); at--)
            loops[at] = loops[at - 1];
        loops[at] = nest->dims[i];
    }
    return loops;
}

const Transpose *transpose_plan(Group group, const Planner *planner) {
    const Kernels *kernels = &planner->machine->kernels;
    Transpose *plan = ARENA_NEW(planner->arena, Transpose, 1);
    if (!plan)
        return NULL;
    Sides sides;
    if (planner->is_frugal)
        sides_choose_within(&sides, group, (int64_t[]){FRUGAL_SIDE, FRUGAL_SIDE});
    else
        sides_choose(&sides, group, kernels);
    int64_t size = sides.size;
    bool is_staged = group.members->anchor[DST] == STAGING;
    bool lines_up = !is_staged && is_lined_up(&sides, DST);
    bool walks = (!lines_up || sides.sides[DST].count <= FEW_ROWS) && can_walk(&sides, kernels);
    lines_up &= !walks;

    /* Blocks are square, unless one side is short. */
    plan->is_small = group.count == 1 && !lines_up;
    for (End end = DST; end <= SRC; end++) {
        const Side *side = &sides.sides[end];
        int64_t bytes = BLOCK_SIDE * max64(16 / sides.sides[other_end(end)].count, 1);
        int64_t wanted = walks || is_staged ? MAX_BLOCK : max64(bytes / size, 32);
        wanted = min64(wanted, planner->is_frugal ? FRUGAL_SIDE : MAX_BLOCK);
        plan->sides[end] =
            (BlockedSide){side->count, side->step, equal_block(side->count, wanted, granule(size)),
                          .is_lined_up = lines_up && is_lined_up(&sides, end)};
        plan->origin[end] = sides.origin[end];
        plan->is_small &= side->count <= plan->sides[end].block;
        if (!make_table(&plan->sides[end], side, other_end(end), planner->arena))
            return NULL;
    }
    /* Unless columns are lined up, a line of each must stay until the next rows finish it. */
    plan->strip_columns = lines_up || walks || is_staged ? MAX_BLOCK : max64(2 * granule(size), 8);
    /* At a critical stride, stores are slow even in the core's own cache, and loads only beyond it.
     */
    bool loads_conflict = plan->sides[SRC].is_lined_up && planner->distance != IN_NEAR_CACHE &&
                          side_aliasing(&sides, DST) >= CRITICAL_STRIDE;
    plan->diagonal = STEERS_CACHE && lines_up &&
                     (side_aliasing(&sides, SRC) >= CRITICAL_STRIDE || loads_conflict);
    plan->kernel = walks                     ? kernels->walk[size]
                   : sides_are_dense(&sides) ? kernels->transpose[size_slot(size)]
                                             : kernels->transpose_strided;
    plan->loops = other_loops(&plan->rank, group.members, sides.taken, planner->arena);
    return plan->loops ? plan : NULL;
}

/* Whether the sides suit the kernel, but for their greatest lengths. */
static bool can_stream(const Sides *sides, const LoopNest *nest, const Kernels *kernels) {
    for (int i = 0; nest->size >= 4 && i < nest->rank; i++)
        if (nest->dims[i].stride[DST] % 4)
            return false;
    return kernels->stream_transpose[size_slot(nest->size)] && sides_are_dense(sides) &&
           min64(sides->sides[DST].count, sides->sides[SRC].count) * nest->size >= CACHE_LINE;
}

int64_t streamed_column(LoopNest *nest, const Kernels *kernels) {
    Sides sides;
    sides_choose_within(&sides, group_of_one(nest), (int64_t[]){INT64_MAX, INT64_MAX});
    return can_stream(&sides, nest, kernels) ? sides.sides[DST].count * nest->size : 0;
}

static bool choose_streamed_sides(Sides *sides, LoopNest *tile, const Kernels *kernels) {
    static const int64_t most[] = {MAX_STREAMED_ROWS, MAX_STREAMED_COLUMNS};
    sides_choose_within(sides, group_of_one(tile), most);
    return can_stream(sides, tile, kernels) && sides->sides[DST].count <= most[DST] &&
           sides->sides[SRC].count <= most[SRC];
}

bool streamed_transpose_fits(LoopNest *tile, const Kernels *kernels) {
    Sides sides;
    return choose_streamed_sides(&sides, tile, kernels);
}

/* Short rows that touch are prefetched as one. Others are each a stream, and where they are shorter
 * than the distance, prefetches skip whole bands. */
static void aim_ahead(StreamedTranspose *plan, int64_t size, const Tuning *tuning) {
    int64_t side = CACHE_LINE / size, height = plan->bands * side;
    int64_t width = plan->columns * size, row_lines = ceil_div(width, CACHE_LINE);
    plan->rows_touch = plan->sides[DST]->stride[SRC] == width && width <= tuning->band_row;
    int64_t lines = plan->rows_touch ? row_lines * ceil_div(tuning->ahead, 2 * width * height)
                                     : tuning->band_ahead / CACHE_LINE;
    plan->rows_ahead = min64(lines / row_lines, (MAX_LATER_ROWS - side) / height - 1) * height;
    plan->ahead = lines % row_lines * CACHE_LINE;
    plan->later_rows = plan->rows_ahead + height + side;
    assert(plan->rows_ahead >= 0);
}

const StreamedTranspose *streamed_transpose_plan(LoopNest *nest, const Planner *planner) {
    const Tuning *tuning = &planner->machine->tuning;
    StreamedTranspose *plan = ARENA_NEW(planner->arena, StreamedTranspose, 1);
    if (!plan)
        return NULL;
    Sides sides;
    choose_streamed_sides(&sides, nest, &planner->machine->kernels);
    for (End end = DST; end <= SRC; end++) {
        const Side *side = &sides.sides[end];
        plan->origin[end] = sides.origin[end];
        plan->side_ranks[end] = side->rank;
        if (!(plan->sides[end] = arena_copy(planner->arena, side->dims, side->rank, sizeof(Dim))))
            return NULL;
    }
    plan->rows = sides.sides[DST].count;
    plan->columns = sides.sides[SRC].count;
    int64_t piece = side_aliasing(&sides, SRC) >= CRITICAL_STRIDE && nest->size >= 4
                        ? tuning->crowded_piece
                        : tuning->band_rows * nest->size;
    plan->bands = clamp64(piece / CACHE_LINE, 1, MAX_BANDS);
    aim_ahead(plan, nest->size, tuning);
    for (int i = 0; 2 * plan->columns <= MAX_STREAMED_COLUMNS && i < plan->side_ranks[SRC]; i++)
        if (plan->sides[SRC][i].stride[DST] == plan->rows * nest->size)
            plan->neighbour = dims_items(plan->sides[SRC], i);
    plan->is_lined_up = side_alignment(&sides, SRC) >= CACHE_LINE;
    plan->loops = other_loops(&plan->rank, nest, sides.taken, planner->arena);
    return plan->loops ? plan : NULL;
}
