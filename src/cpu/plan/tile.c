/* Laying a tile out in the staging area, and planning what fills it and what empties it. */
#include "cpu/plan/task.h"

/* Rounds a long run up to whole lines. A multiple of eight would conflict in the cache's sets. */
static int64_t pitch_for(int64_t run) {
    int64_t lines = ceil_div(run, CACHE_LINE);
    return run < 4 * (int64_t)CACHE_LINE ? run : (lines + (lines % 8 == 0)) * CACHE_LINE;
}

/* A packed copy of one of the destination's areas. */
typedef struct {
    int64_t offset, strides[MAX_DIMS];
} Staging;

/* Takes room from `*used` on. Only a tile without steps has gaps, since an epilogue's rows may span
 * many runs. */
static void stage(Staging *staging, const LoopNest *area, bool may_pad, int64_t *used) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, DST);
    int64_t packed = area->size;
    for (int place = 0; place < area->rank; place++) {
        int i = order[place];
        if (may_pad && area->dims[i].count > 1 && area->dims[i].stride[DST] != packed) {
            packed = pitch_for(packed);
            may_pad = false;
        }
        staging->strides[i] = packed;
        packed *= area->dims[i].count;
    }
    staging->offset = *used;
    *used += packed < 4 * (int64_t)CACHE_LINE ? packed : packed + floor_mod(-packed, CACHE_LINE);
}

/* Points one end of an area at its copy. */
static void redirect(LoopNest *area, End end, const Staging *staging) {
    area->anchor[end] = STAGING;
    area->offset[end] = staging->offset;
    for (int i = 0; i < area->rank; i++)
        area->dims[i].stride[end] = staging->strides[i];
}

/* Makes a member write to the copy of the hull that it is part of, whose elements have `size`. */
static void redirect_into_hull(LoopNest *member, const LoopNest *hull, int64_t size,
                               const Staging *staging) {
    int own = member->rank - (hull->rank - 1);
    member->anchor[DST] = STAGING;
    member->offset[DST] =
        staging->offset + (member->offset[DST] - hull->offset[DST]) / hull->size * size;
    for (int i = 0; i < member->rank; i++) {
        int64_t *stride = &member->dims[i].stride[DST];
        *stride = i < own ? *stride / hull->size * size : staging->strides[1 + i - own];
    }
}

/* Each element becomes a whole run, and the first loop has enough of them to be worth a call. */
static void make_drain(LoopNest *area) {
    enum { FEW_PIECES = 8 };
    area->steps = NULL;
    for (int i = 0; i < area->rank; i++)
        area->dims[i] =
            (Dim){area->dims[i].count, {area->dims[i].stride[DST], area->dims[i].stride[SRC]}};
    nest_normalize(area);
    nest_fold(area, INT64_MAX);
    for (int i = 1; i < area->rank && area->dims->count < FEW_PIECES; i++)
        if (area->dims[i].count > area->dims->count)
            dims_promote(area->dims, i, 0);
}

typedef struct {
    LoopNest *items;
    int count;
} NestList;

typedef struct {
    const Task *task;
    const int64_t *extents;
    Arena *arena;
    int64_t used;                      /* of the staging area */
    NestList rare_loads, loads, moves; /* for the bodies */

    const LoopNest *drained; /* the area that is being planned, if it has a copy: */
    Staging copy;
    bool is_hull;
} TileBuilder;

static bool crop(const TileBuilder *tile, LoopNest *part, const LoopNest *nest) {
    return nest_crop(part, nest, tile->extents, tile->task->group.rank, !tile->task->epilogue_count,
                     tile->arena);
}

static LoopNest *add_cropped(const TileBuilder *tile, NestList *list, const LoopNest *nest) {
    return crop(tile, &list->items[list->count], nest) ? &list->items[list->count++] : NULL;
}

/* For a nest that writes the destination. */
static void redirect_if_drained(const TileBuilder *tile, LoopNest *nest) {
    if (tile->drained && tile->is_hull)
        redirect_into_hull(nest, tile->drained, tile->drained->size, &tile->copy);
    else if (tile->drained)
        redirect(nest, DST, &tile->copy);
}

static bool add_move(TileBuilder *tile, const LoopNest *member) {
    LoopNest *nest = add_cropped(tile, &tile->moves, member);
    if (nest)
        redirect_if_drained(tile, nest);
    return nest != NULL;
}

/* ---- Epilogues ---- */

static bool fill_hull(TileBuilder *tile, const Staging *staging) {
    Group group = tile->task->group;
    for (int m = 0; m < group.count; m++) {
        LoopNest *nest = add_cropped(tile, &tile->loads, &group.members[m]);
        if (!nest)
            return false;
        redirect_into_hull(nest, tile->task->areas[DST], nest->source_size, staging);
        nest_drop_steps(nest);
    }
    return true;
}

/* Sets `nest` to where the epilogue finds a port, and has it moved from there or to there. */
static bool plan_port(TileBuilder *tile, LoopNest *nest, const Port *port, End end) {
    if (!crop(tile, nest, &port->nest))
        return false;
    if (!port->is_staged) {
        if (end == DST)
            redirect_if_drained(tile, nest);
        return true;
    }
    Staging staging;
    stage(&staging, nest, false, &tile->used);
    redirect(nest, end, &staging);
    if (tile->task->shares_steps && port == tile->task->epilogues->list.ports[SRC])
        return fill_hull(tile, &staging);
    NestList *list = end == DST ? &tile->moves : port->is_rare ? &tile->rare_loads : &tile->loads;
    LoopNest *moved = add_cropped(tile, list, &port->nest);
    if (!moved)
        return false;
    redirect(moved, other_end(end), &staging);
    if (end == DST)
        redirect_if_drained(tile, moved);
    return true;
}

static bool plan_rows(TileBuilder *tile, EpilogueRows *rows, const Epilogue *epilogue) {
    const ValueList *list = &epilogue->list;
    LoopNest *nests =
        ARENA_NEW(tile->arena, LoopNest, list->port_count[DST] + list->port_count[SRC]);
    int count = 0;
    for (End end = DST; nests && end <= SRC; end++)
        for (int p = 0; p < list->port_count[end]; p++)
            if (!plan_port(tile, &nests[count++], &list->ports[end][p], end))
                return false;
    return nests && epilogue_rows_plan(rows, epilogue, nests, tile->arena);
}

static bool plan_epilogues(TileBuilder *tile, TilePlan *plan) {
    const Task *task = tile->task;
    int sources = task->group.count;
    for (int e = 0; e < task->epilogue_count; e++)
        sources += task->epilogues[e].list.port_count[SRC];
    EpilogueRows *rows = ARENA_NEW(tile->arena, EpilogueRows, task->epilogue_count);
    tile->loads.items = ARENA_NEW(tile->arena, LoopNest, sources + task->rare_count);
    if (!(plan->rows = rows) || !tile->loads.items)
        return false;
    tile->rare_loads.items = tile->loads.items + sources;
    for (int e = 0; e < task->epilogue_count; e++)
        if (!plan_rows(tile, &rows[e], &task->epilogues[e]))
            return false;
    return true;
}

/* ---- The tile ---- */

/* For the members that write one area of the destination. `drain` is NULL if it has no copy. */
static bool plan_area(TileBuilder *tile, TilePlan *plan, int area, LoopNest *drain) {
    const Task *task = tile->task;
    int each = task->group.count / task->area_count[DST];
    if (drain && !crop(tile, drain, &task->areas[DST][area]))
        return false;
    if (drain)
        stage(&tile->copy, drain, !task->epilogue_count, &tile->used);
    tile->drained = drain;
    tile->is_hull = each > 1 && !task->shares_steps;
    for (int m = area * each; m < (area + 1) * each; m++)
        if (!task->group.members[m].steps && !add_move(tile, &task->group.members[m]))
            return false;
    if (task->epilogue_count && !plan_epilogues(tile, plan))
        return false;
    if (drain) {
        redirect(drain, SRC, &tile->copy);
        make_drain(drain);
    }
    return true;
}

static bool plan_bodies(BodyList *bodies, NestList nests, Streaming streaming,
                        const Planner *planner) {
    return !nests.count || bodies_plan(bodies, nests.items, nests.count, streaming, planner);
}

bool tile_plan(TilePlan *plan, const Task *task, const int64_t *extents, int64_t *staged,
               const Planner *planner) {
    TileBuilder tile;
    tile.task = task;
    tile.extents = extents;
    tile.arena = planner->arena;
    tile.used = task_drains(task) || task->epilogue_count ? CACHE_LINE : 0;
    tile.rare_loads = tile.loads = (NestList){0};
    tile.moves = (NestList){ARENA_NEW(tile.arena, LoopNest, task->group.count), 0};
    LoopNest *drains =
        task_drains(task) ? ARENA_NEW(tile.arena, LoopNest, task->area_count[DST]) : NULL;
    if (!tile.moves.items || (task_drains(task) && !drains))
        return false;
    plan->drains = drains;
    for (int a = 0; a < task->area_count[DST]; a++)
        if (!plan_area(&tile, plan, a, drains ? &drains[a] : NULL))
            return false;
    *staged = max64(*staged, tile.used);
    Streaming streaming = task->store != STORE_DIRECT ? NO_STREAMING
                          : task->streams_columns     ? STREAMING_COLUMNS
                                                      : STREAMING_ROWS;
    return plan_bodies(&plan->rare_loads, tile.rare_loads, NO_STREAMING, planner) &&
           plan_bodies(&plan->loads, tile.loads, NO_STREAMING, planner) &&
           plan_bodies(&plan->bodies, tile.moves, streaming, planner);
}
