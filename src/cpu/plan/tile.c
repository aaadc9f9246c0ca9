/* Laying a tile out in the staging area, and planning what fills it and what empties it. */
#include "cpu/plan/task.h"

/* Rounds a long run up to whole lines. A multiple of eight would crowd the cache's sets. */
static int64_t pitch_for(int64_t run) {
    int64_t lines = ceil_div(run, CACHE_LINE);
    return run < 4 * (int64_t)CACHE_LINE ? run : (lines + (lines % 8 == 0)) * CACHE_LINE;
}

/* A packed copy of one of the destination's areas. */
typedef struct {
    int64_t offset, strides[MAX_DIMS];
} Staging;

/* Takes room from `*used` on, for elements of `size`. The loop `row` lies innermost, unless it is
 * -1. Only a tile without steps has gaps, since an epilogue's rows may span many runs. */
static void stage(Staging *staging, const LoopNest *area, int64_t size, int row, int64_t *used) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, DST);
    int64_t packed = size;
    if (row >= 0) {
        staging->strides[row] = packed;
        packed *= area->dims[row].count;
    }
    bool may_pad = !area->steps;
    for (int place = 0; place < area->rank; place++) {
        const Dim *dim = &area->dims[order[place]];
        if (order[place] == row)
            continue;
        if (may_pad && dim->count > 1 && dim->stride[DST] != packed) {
            packed = pitch_for(packed);
            may_pad = false;
        }
        staging->strides[order[place]] = packed;
        packed *= dim->count;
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

/* Makes a member write to the copy of the hull that it is part of, in the source's type. */
static void redirect_into_hull(LoopNest *member, const LoopNest *hull, const Staging *staging) {
    int own = member->rank - (hull->rank - 1);
    int64_t to = hull->size, from = nest_element_size(hull, SRC);
    member->anchor[DST] = STAGING;
    member->offset[DST] = staging->offset + (member->offset[DST] - hull->offset[DST]) / to * from;
    for (int i = 0; i < member->rank; i++) {
        int64_t *stride = &member->dims[i].stride[DST];
        *stride = i < own ? *stride / to * from : staging->strides[1 + i - own];
    }
}

static void drop_steps(LoopNest *nest) {
    nest->size = nest_element_size(nest, SRC);
    for (; nest->steps; nest->steps = nest->steps->next)
        for (int i = 0; nest->steps->form && i < nest->rank; i++)
            nest->dims[i].stride[visit_operand(nest->steps)] = 0;
}

static LoopNest *crop_all(const LoopNest *nests, int count, const int64_t *extents, int rank,
                          Arena *arena) {
    LoopNest *parts = ARENA_NEW(arena, LoopNest, count);
    for (int i = 0; parts && i < count; i++)
        if (!nest_crop(&parts[i], &nests[i], extents, rank, arena))
            return NULL;
    return parts;
}

/* Makes the members write to a copy of their area, and `area` read from it. */
static void stage_members(LoopNest *members, int count, LoopNest *area, int row, int64_t *used) {
    Staging staging;
    stage(&staging, area, nest_element_size(area, SRC), row, used);
    for (int m = 0; m < count; m++) {
        if (count == 1)
            redirect(&members[m], DST, &staging);
        else
            redirect_into_hull(&members[m], area, &staging);
    }
    redirect(area, SRC, &staging);
}

/* The epilogue reads what the bodies stage, or the source. If the tile is to be drained, it stages
 * its results too, and `area` is left reading those. */
static bool plan_epilogue(TilePlan *plan, const Task *task, LoopNest *members, LoopNest *area,
                          int64_t *used, const Planner *planner) {
    if (!task_is_only_epilogue(task)) {
        bool may_reorder = task->group.count == 1 && task->store == STORE_PLAIN;
        stage_members(members, task->group.count, area, may_reorder ? epilogue_row_loop(area) : -1,
                      used);
    }
    LoopNest stepped;
    if (!nest_crop(&stepped, area, NULL, 0, planner->arena))
        return false;
    if (task_drains(task)) {
        Staging staging;
        stage(&staging, area, area->size, -1, used);
        redirect(&stepped, DST, &staging);
        redirect(area, SRC, &staging);
    }
    return (plan->epilogue = epilogue_plan(&stepped, planner)) != NULL;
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

bool tile_plan(TilePlan *plan, const Task *task, const int64_t *extents, int64_t *staged,
               const Planner *planner) {
    Group group = task->group;
    LoopNest *members = crop_all(group.members, group.count, extents, group.rank, planner->arena);
    if (!members)
        return false;
    bool has_steps = members->steps != NULL;
    if (has_steps || task_drains(task)) {
        int count = task->area_count[DST], each = group.count / count;
        LoopNest *areas = crop_all(task->areas[DST], count, extents, group.rank, planner->arena);
        int64_t used = CACHE_LINE;
        if (!areas || (has_steps && !plan_epilogue(plan, task, members, areas, &used, planner)))
            return false;
        for (int a = 0; a < count && task_drains(task); a++) {
            if (!has_steps)
                stage_members(members + a, each, &areas[a], -1, &used);
            make_drain(&areas[a]);
            plan->drains = areas;
        }
        *staged = max64(*staged, used);
    }
    if (task_is_only_epilogue(task))
        return true;
    for (int m = 0; m < group.count; m++)
        drop_steps(&members[m]);
    Streaming streaming = has_steps || task->store != STORE_DIRECT ? NO_STREAMING
                          : task->streams_columns                  ? STREAMING_COLUMNS
                                                                   : STREAMING_ROWS;
    return bodies_plan(&plan->bodies, members, group.count, streaming, planner);
}
