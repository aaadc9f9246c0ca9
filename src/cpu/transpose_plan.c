/* The strategy for transposes: its tables and its loops. */
#include <string.h>

#include "cpu/tasks.h"
#include "cpu/transpose_tiles.h"

static bool make_table(TiledSide *tiled, const Side *side, End far, int64_t halo, Arena *arena) {
    int nearest = 0;
    for (int i = 1; i < side->rank; i++)
        nearest =
            abs64(side->dims[i].stride[far]) < abs64(side->dims[nearest].stride[far]) ? i : nearest;
    tiled->neighbour = dims_items(side->dims, nearest);
    if (!side->rank)
        return true;
    tiled->period = dims_items(side->dims, side->rank - 1);
    tiled->stride = side->dims[side->rank - 1].stride[far];
    int64_t count = min64(tiled->period + tiled->tile + CACHE_LINE + halo, side->count);
    ptrdiff_t *offsets = ARENA_NEW(arena, ptrdiff_t, count);
    if (offsets)
        dims_offsets(offsets, count, side->dims, side->rank, far);
    tiled->offsets = offsets;
    return offsets != NULL;
}

/* Any loop that takes smaller steps than a line goes inside the tiles. Streamed tiles then go down
 * the same columns. Where the source is prefetched, the other loops follow it. */
static void order_loops(Transpose *plan, Dim *loops, const Copy *copy, uint64_t taken) {
    plan->loops = loops;
    for (int i; (i = nearest_in_source(copy->dims, copy->rank, taken)) >= 0;
         taken |= UINT64_C(1) << i) {
        if (plan->prefetching)
            loops[plan->rank++] = copy->dims[i];
        else
            dims_insert_by_least_stride(loops, plan->rank++, copy->dims[i]);
    }
    if (plan->delivery == UNTILED)
        return;
    int inside = 0;
    while (inside < plan->rank && dim_least_stride(loops[inside]) < CACHE_LINE)
        inside++;
    memmove(loops + inside + 2, loops + inside, (size_t)(plan->rank - inside) * sizeof(Dim));
    for (End end = DST; end <= SRC; end++) {
        TiledSide *side = &plan->sides[end];
        side->loop = inside + (end == (plan->delivery > DIRECT ? SRC : DST));
        loops[side->loop] = (Dim){ceil_div(side->count, side->tile), {0, 0}};
    }
    plan->rank += 2;
}

static bool prepare(Task *task, Arena *arena) {
    const Copy *copy = task->group.members;
    Transpose *plan = ARENA_NEW(arena, Transpose, 1);
    Dim *loops = plan ? ARENA_NEW(arena, Dim, copy->rank + 2) : NULL;
    if (!loops)
        return false;
    Sides sides;
    sides_choose(&sides, task->group, task->kernels);
    if (task->steps)
        sides.dst_size = task->steps->size[DST];
    plan->size = copy->size;
    for (End end = DST; end <= SRC; end++) {
        plan->sides[end] =
            (TiledSide){.count = sides.sides[end].count, .step = sides.sides[end].step};
        plan->origin[end] = sides.origin[end];
    }
    transpose_choose_tiles(plan, &sides, task);
    order_loops(plan, loops, copy, sides.taken);

    plan->kernel = plan->walks               ? task->kernels->walk[plan->size]
                   : sides_are_dense(&sides) ? task->kernels->transpose[size_slot(plan->size)]
                                             : task->kernels->transpose_strided;
    task->tiles = dims_items(plan->loops, plan->rank);
    task->detail = plan;
    return make_table(&plan->sides[DST], &sides.sides[DST], SRC, plan->halo, arena) &&
           make_table(&plan->sides[SRC], &sides.sides[SRC], DST, 0, arena);
}

static bool fits(const Task *task) {
    Group group = task->group;
    if (group.count == 1)
        return group.members->way != BY_ROWS;
    /* Too many planes to interleave, as from a stack along the last axis. */
    const Copy *first = group.members;
    if (group.count <= MAX_PLANES || first->size > MAX_SIZED || !group_is_planes(group) ||
        abs64(first->dims->stride[other_end(group.shared)]) != first->size)
        return false;
    for (int m = 1; m < group.count; m++)
        if (!copies_have_same_strides(first, &group.members[m]))
            return false;
    return true;
}

static void explain(const Task *task, Text *text) {
    static const char *const deliveries[] = {"", "", ", streamed", ", buffered and streamed",
                                             ", joined and streamed"};
    const Transpose *plan = task->detail;
    const TiledSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    text_add(
        text, "%stranspose of %" PRId64 " x %" PRId64 " in tiles of %" PRId64 " x %" PRId64 "%s",
        task->steps || (rows->step == plan->size && columns->step == plan->size) ? "" : "strided ",
        rows->count, columns->count, min64(rows->tile, rows->count),
        min64(min64(columns->tile, plan->slab), columns->count),
        plan->walks      ? ", down the columns"
        : plan->diagonal ? ", along diagonals"
                         : deliveries[plan->delivery]);
    if (task->steps) {
        text_add(text, " through ");
        steps_explain(task->steps, text);
    }
}

const Strategy transpose_strategy = {fits, prepare, transpose_run, explain};

/* ---- With steps ---- */

static Copy copy_before_steps(Dim *dims, const Nest *nest) {
    Copy copy = copy_of(nest);
    nest_dims(dims, nest);
    copy.size = route_source_size(&nest->route);
    copy.dims = dims;
    copy.rank = nest->rank;
    copy.way = BY_TILES;
    return copy;
}

/* A pipeline's tiles are too small for memory to give both sides at speed. */
bool transpose_takes_steps(const TaskList *list, const Nest *nest) {
    const Route *route = &nest->route;
    if (list->distance != IN_MEMORY || !kernels_can_stream(list->kernels) || route->lookups ||
        route->tables || nest->plane_count || nest->rank < 2)
        return false;
    Dim dims[MAX_DIMS];
    Copy copy = copy_before_steps(dims, nest);
    Sides sides;
    sides_choose(&sides, (Group){&copy, 1, DST}, list->kernels);
    const Side *rows = &sides.sides[DST], *columns = &sides.sides[SRC];
    return rows->step == route->size && rows->count >= SHORTEST_STREAMED &&
           columns->step == copy.size && columns->count * copy.size >= PREFETCH_STEP &&
           abs64(dims->stride[SRC]) > copy.size;
}

bool transpose_add(TaskList *list, const Nest *nest) {
    Dim *dims = ARENA_NEW(list->arena, Dim, nest->rank);
    Copy *copy = dims ? ARENA_NEW(list->arena, Copy, 1) : NULL;
    Steps *steps = copy ? ARENA_NEW(list->arena, Steps, 1) : NULL;
    Task *task = steps && steps_init(steps, &nest->route, NULL, list->kernels, list->arena)
                     ? tasks_add(list, &transpose_strategy)
                     : NULL;
    if (!task)
        return false;
    *copy = copy_before_steps(dims, nest);
    task->group = (Group){copy, 1, DST};
    task->steps = steps;
    task->bytes = group_items(task->group) * nest->route.size;
    return prepare(task, list->arena);
}
