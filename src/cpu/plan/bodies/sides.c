#include "cpu/plan/bodies/sides.h"

#include <string.h>

#include "cpu/plan/bodies/cost.h"

static void take(Sides *sides, const LoopNest *nest, End end, int index) {
    Side *side = &sides->sides[end];
    Dim dim = nest->dims[index];
    if (dim.stride[end] < 0)
        dim_reverse(&dim, sides->origin);
    if (!side->rank)
        side->step = dim.stride[end];
    side->count *= dim.count;
    side->dims[side->rank++] = dim;
    sides->taken |= UINT64_C(1) << index;
}

/* Takes the loop that carries on where a side stops, if there is one. */
static bool extend(Sides *sides, const LoopNest *nest, End end) {
    const Side *side = &sides->sides[end];
    if (!side->rank || side->count > LONGEST_PERIOD)
        return false;
    for (int i = 0; i < nest->rank; i++) {
        if (!(sides->taken >> i & 1) && nest->dims[i].count <= sides->most[end] / side->count &&
            is_product(abs64(nest->dims[i].stride[end]), side->count, side->step)) {
            take(sides, nest, end, i);
            return true;
        }
    }
    return false;
}

/* The rows take loops until there are `fewest`, before the columns have their first. */
static void share_loops(Sides *sides, Group group, int64_t fewest) {
    const LoopNest *nest = group.members;
    Side *rows = &sides->sides[DST], *columns = &sides->sides[SRC];
    bool is_members[2];
    sides->size = nest->size;
    memset(sides->origin, 0, sizeof sides->origin);
    sides->taken = 0;
    for (End end = DST; end <= SRC; end++) {
        is_members[end] = group.count > 1 && group.shared == end;
        sides->sides[end].rank = 0;
        sides->sides[end].count = is_members[end] ? group.count : 1;
        sides->sides[end].step = nest->size;
    }
    if (!is_members[DST])
        take(sides, nest, DST, 0);
    while (rows->count < fewest && extend(sides, nest, DST))
        continue;
    if (!is_members[SRC]) {
        int nearest = nearest_in_source(nest->dims, nest->rank, sides->taken);
        if (nearest >= 0)
            take(sides, nest, SRC, nearest);
        else
            columns->dims[columns->rank++] = (Dim){1, {0, 0}};
    }
    /* Both sides may want the same loop: the shorter has the first choice. */
    for (bool grew = true; grew;) {
        End shorter = rows->count <= columns->count ? DST : SRC;
        grew = extend(sides, nest, shorter) || extend(sides, nest, other_end(shorter));
    }
}

int64_t sides_cost(const Sides *sides, const Kernels *kernels) {
    return matrix_cost(sides->sides[DST].count, sides->sides[SRC].count, sides->size,
                       sides_are_dense(sides) ? kernels : NULL);
}

/* Where the rows are too few for a register tile, it may be better to do without. */
void sides_choose(Sides *sides, Group group, const Kernels *kernels) {
    enum { ENOUGH_ROWS = 16 };
    sides->most[DST] = sides->most[SRC] = INT64_MAX;
    share_loops(sides, group, 0);
    if (sides->sides[DST].count >= ENOUGH_ROWS)
        return;
    int64_t cost = sides_cost(sides, kernels);
    share_loops(sides, group, ENOUGH_ROWS);
    if (cost <= sides_cost(sides, kernels))
        share_loops(sides, group, 0);
}

void sides_choose_within(Sides *sides, Group group, const int64_t most[2]) {
    sides->most[DST] = most[DST];
    sides->most[SRC] = most[SRC];
    share_loops(sides, group, 0);
}

/* Over the loops that make up the first `elements` of a side. */
static int64_t alignment_of(const Side *side, End far, int64_t elements) {
    uint64_t bits = side->rank ? UINT64_C(1) << 30 : 1;
    for (int i = 0; i < side->rank && dims_items(side->dims, i) < elements; i++)
        bits |= (uint64_t)side->dims[i].stride[far];
    return (int64_t)(bits & -bits);
}

int64_t side_alignment(const Sides *sides, End end) {
    return alignment_of(&sides->sides[end], other_end(end), INT64_MAX);
}

int64_t side_aliasing(const Sides *sides, End end) {
    enum { NEIGHBOURS = 12 };
    return alignment_of(&sides->sides[end], other_end(end), NEIGHBOURS);
}
