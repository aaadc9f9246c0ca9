/* Choosing the tiles and rows of a pipeline, and the kernels of its steps. */
#include <string.h>

#include "base/dtype.h"

#include "cpu/pipeline.h"

enum {
    ENOUGH_BYTES = 6 << 10, /* in a tile, if it reads and writes runs of the next many */
    ENOUGH_RUN = 1024,
    SHORTEST_PREFETCHED = 2 * CACHE_LINE,
    LONG_ROW = 32,  /* elements that are worth a call to each step */
    SHORT_ROW = 24, /* and fewer than this cost more than moving each element */

};

/* Of a nest, or of a tile as a nest of its own. */
static void box_of(Box *box, Dim *dims, const Nest *nest) {
    nest_dims(dims, nest);
    box_init(box, dims, nest->rank);
}

/* The extent of a tile on each axis, for at most `most` elements. Two axes at most are cut. */
static void choose_tile(int64_t *extents, const Nest *nest, int64_t most) {
    Dim dims[MAX_DIMS];
    Box box;
    box_of(&box, dims, nest);
    int64_t size = route_source_size(&nest->route);
    box_cover(&box, DST, nest->plane_count);
    box_grow(&box, min64(most, TILE_BYTES / size), ENOUGH_BYTES / size, ENOUGH_RUN / size);
    memcpy(extents, box.extents, (size_t)nest->rank * sizeof *extents);
}

/* How many of a tile's axes make a row. A long row stops where going on would cost a fetch or make
 * a constant vary. */
static int row_rank(const Axis *axes, int rank, const Route *route) {
    int64_t length = rank ? axes->dim.count : 1;
    int kept = rank ? 1 : 0;
    for (; kept < rank; length *= axes[kept++].dim.count) {
        Axis next = axes[kept], last = axes[kept - 1];
        if (next.dim.stride[DST] != last.dim.stride[DST] * last.dim.count)
            break;
        if (route->lookups || axes->dim.stride[SRC] != route_source_size(route))
            next.dim.stride[SRC] = last.dim.stride[SRC] = 0;
        bool is_cheap = length < LONG_ROW || axis_continues(&next, &last);
        /* Once a constant is spread, the row may as well be as long as its pattern goes on. */
        if (!is_cheap &&
            !(axes->dim.count < LONG_ROW && !memcmp(next.table, last.table, sizeof next.table)))
            break;
    }
    return kept;
}

/* Whether a form steps by `step` all along a row. */
static bool steps_evenly(const Axis *axes, int rank, int form, int64_t step) {
    for (int i = 0; i < rank; step *= axes[i++].dim.count)
        if ((form < 0 ? axes[i].dim.stride[SRC] : axes[i].table[form]) != step)
            return false;
    return true;
}

static Variation variation_of(const Visit *visit, const Axis *row, int rank) {
    return steps_evenly(row, rank, visit->form, 0)                                ? SAME
           : steps_evenly(row, rank, visit->form, dtype_size(visit->node->dtype)) ? IN_ORDER
                                                                                  : SPREAD;
}

/* Divides a nest's axes into those of a tile and those that go from tile to tile. */
typedef struct {
    Nest tile;
    Axis outer[MAX_DIMS];
    int outer_rank;
} Tiling;

static void tiling_init(Tiling *tiling, const Nest *nest, const int64_t *counts,
                        const int64_t *extents) {
    Nest *tile = &tiling->tile;
    *tile = *nest;
    tile->base = (Axis){0};
    tile->rank = tiling->outer_rank = 0;
    for (int i = 0; i < nest->rank; i++) {
        Axis axis = nest->axes[i];
        axis.dim.count = min64(extents[i], counts[i]);
        if (axis.dim.count > 1)
            tile->axes[tile->rank++] = axis;
        if (counts[i] == axis.dim.count)
            continue;
        axis = axis_scaled(&axis, counts[i] / extents[i], extents[i]);
        /* By the smaller stride, so that neighbouring tiles follow each other. */
        int at = tiling->outer_rank++;
        for (; at && dim_least_stride(tiling->outer[at - 1].dim) > dim_least_stride(axis.dim); at--)
            tiling->outer[at] = tiling->outer[at - 1];
        tiling->outer[at] = axis;
    }
}

static bool plan_prefetch(Pipeline *plan, const Nest *tile, Arena *arena) {
    Dim dims[MAX_DIMS];
    Box box;
    box_of(&box, dims, tile);
    box_cover(&box, DST, dims_items(dims, tile->rank));
    if (!runs_init(&plan->runs, &box, SRC, plan->source_size, CACHE_LINE, arena))
        return false;
    if (plan->runs.count && plan->runs.spans->stop - plan->runs.spans->first < SHORTEST_PREFETCHED)
        plan->runs.count = 0;
    return true;
}

/* Afterwards the tile's source strides are those of the buffer. */
/* NOLINTNEXTLINE(misc-no-recursion): the fetch has no steps */
static bool plan_fetch(Pipeline *plan, Nest *tile, const TaskList *list) {
    Nest fetch = *tile;
    fetch.route.dst = 0;
    fetch.route.size = plan->source_size;
    fetch.route.steps = NULL;
    fetch.route.step_count = 0;
    for (int64_t i = 0, stride = plan->source_size; i < tile->rank;
         stride *= tile->axes[i++].dim.count) {
        fetch.axes[i].dim.stride[DST] = tile->axes[i].dim.stride[SRC] = stride;
        for (const Visit *visit = tile->route.steps; visit; visit = visit->next)
            fetch.axes[i].table[visit->form] = 0;
    }
    TaskList tasks = {.kernels = list->kernels, .distance = IN_NEAR_CACHE, .arena = list->arena};
    if (fetch.plane_count)
        memmove(fetch.axes, fetch.axes + 1, (size_t)--fetch.rank * sizeof(Axis));
    fetch.plane_count = 0;
    for (int p = 0; p < plan->copy_count; p++) {
        Nest plane = fetch;
        plane.route.src = p;
        plane.base.dim.stride[DST] = p * plan->source_size;
        if (!tasks_add_nest(&tasks, &plane))
            return false;
    }
    if (!tasks_finish(&tasks))
        return false;
    plan->fetch = tasks.tasks;
    plan->fetch_count = tasks.count;
    return true;
}

static bool plan_steps(Pipeline *plan, const Nest *tile, int rank, const TaskList *list) {
    Variation variations[MAX_STEPS];
    int count = 0;
    for (const Visit *visit = tile->route.steps; visit; visit = visit->next)
        variations[count++] = variation_of(visit, tile->axes, rank);
    return steps_init(&plan->steps, &tile->route, variations, list->kernels, list->arena);
}

static void explain(const Task *task, Text *text) {
    const Pipeline *plan = task->detail;
    for (int64_t i = 0; i < plan->fetch_count && i < MAX_PLANES; i++) {
        plan->fetch[i].strategy->explain(&plan->fetch[i], text);
        text_add(text, ", ");
    }
    text_add(text, "%s", plan->fetch ? "then " : "");
    steps_explain(&plan->steps, text);
    text_add(text, ", in rows of %" PRId64 "%s", plan->row_length,
             plan->streams ? ", streamed" : "");
}

static const Strategy pipeline_strategy = {.run = pipeline_run, .explain = explain};

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_task(TaskList *list, const Nest *nest, Axis base, Tiling *tiling) {
    Nest *tile = &tiling->tile;
    const Route *route = &nest->route;
    Pipeline *plan = ARENA_NEW(list->arena, Pipeline, 1);
    if (!plan)
        return false;
    plan->copy_count = nest->plane_count ? nest->plane_count : 1;
    for (int p = 0; p < plan->copy_count; p++) {
        Plane plane = nest->plane_count ? nest->planes[p] : (Plane){route->src, 0};
        plan->copies[p] =
            (Copy){.buffer = {route->dst, plane.buffer},
                   .offset = {base.dim.stride[DST], base.dim.stride[SRC] + plane.offset},
                   .size = route->size};
    }
    memcpy(plan->table_base, base.table, sizeof plan->table_base);
    plan->source_size = route_source_size(route);
    plan->has_tables = route->tables;
    plan->looks_up = route->lookups;

    int rank = row_rank(tile->axes, tile->rank, route);
    bool is_broadcast = steps_evenly(tile->axes, tile->rank, -1, 0) &&
                        steps_evenly(tiling->outer, tiling->outer_rank, -1, 0);
    bool in_place = !route->lookups && steps_evenly(tile->axes, rank, -1, plan->source_size);
    bool prefetches =
        STEERS_CACHE && list->distance != IN_NEAR_CACHE && !route->lookups && !nest->plane_count;
    if ((prefetches && !plan_prefetch(plan, tile, list->arena)) ||
        !plan_steps(plan, tile, rank, list) || (!in_place && !plan_fetch(plan, tile, list)) ||
        !walk_init(&plan->tiles, tiling->outer, tiling->outer_rank, list->arena) ||
        !walk_init(&plan->rows, tile->axes + rank, tile->rank - rank, list->arena) ||
        !walk_init(&plan->row, tile->axes, rank, list->arena))
        return false;
    plan->is_uniform = !route->lookups && !route->tables && !nest->plane_count && is_broadcast;
    plan->row_length = dims_items(plan->row.dims, plan->row.rank);

    int64_t chunks = ceil_div(plan->row_length, plan->steps.chunk);
    plan->chunk = ceil_div(plan->row_length, chunks * CHAIN_ELEMENTS) * CHAIN_ELEMENTS;

    Task *task = tasks_add(list, &pipeline_strategy);
    if (!task)
        return false;
    bool dense = plan->row.dims->stride[DST] == route->size;
    plan->streams =
        task_may_stream(task) && dense && plan->row_length * route->size >= SHORTEST_STREAMED;
    plan->steps.chain.prefetches =
        STEERS_CACHE && !plan->streams && task->distance >= IN_LAST_CACHE && dense;
    task->detail = plan;
    task->tiles = dims_items(plan->tiles.dims, plan->tiles.rank);
    task->bytes =
        task->tiles * dims_items(plan->rows.dims, plan->rows.rank) * plan->row_length * route->size;
    return true;
}

static bool spreads_a_constant(const Nest *tile) {
    int rank = row_rank(tile->axes, tile->rank, &tile->route);
    for (const Visit *visit = tile->route.steps; visit; visit = visit->next)
        if (variation_of(visit, tile->axes, rank) == SPREAD)
            return true;
    return false;
}

/* Each cut axis may leave a ragged end, so there are up to four pieces, each of equal tiles. With
 * `check`, this only says whether none of them would spread a constant. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool add_pieces(TaskList *list, const Nest *nest, const int64_t *extents, bool check) {
    uint64_t ragged = 0;
    for (int i = 0; i < nest->rank; i++)
        ragged |= (uint64_t)(nest->axes[i].dim.count % extents[i] != 0) << i;
    uint64_t ends = 0; /* goes through the subsets of `ragged` */
    do {
        int64_t counts[MAX_DIMS];
        Axis base = nest->base;
        for (int i = 0; i < nest->rank; i++) {
            const Axis *axis = &nest->axes[i];
            int64_t rest = axis->dim.count % extents[i],
                    skipped = ends >> i & 1 ? axis->dim.count - rest : 0;
            counts[i] = skipped ? rest : axis->dim.count - rest;
            axis_add(&base, axis, skipped);
        }
        Tiling tiling;
        tiling_init(&tiling, nest, counts, extents);
        if (check ? spreads_a_constant(&tiling.tile) : !add_task(list, nest, base, &tiling))
            return false;
    } while ((ends = (ends - ragged) & ragged));
    return true;
}

/* Where the destination is even for only a few elements, a long axis makes the better row, though
 * its elements must be stored one by one. */
static void avoid_short_rows(Nest *nest) {
    Axis *axes = nest->axes;
    int64_t length = nest->rank ? axes->dim.count : 1;
    int i = 1;
    for (; i < nest->rank && length < SHORT_ROW &&
           axes[i].dim.stride[DST] == length * axes->dim.stride[DST];
         i++)
        length *= axes[i].dim.count;
    while (i < nest->rank && axes[i].dim.count < LONG_ROW)
        i++;
    if (length >= SHORT_ROW || i >= nest->rank || nest->plane_count)
        return;
    Axis row = axes[i];
    memmove(axes + 1, axes, (size_t)i * sizeof(Axis));
    *axes = row;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool pipeline_add(TaskList *list, Nest *nest) {
    avoid_short_rows(nest);
    int64_t extents[MAX_DIMS];
    choose_tile(extents, nest, TILE_BYTES);
    if (nest->route.tables && !add_pieces(list, nest, extents, true))
        choose_tile(extents, nest, steps_chunk(&nest->route));
    return add_pieces(list, nest, extents, false);
}
