/* From a group to a task: what it touches, its choices, and what follows from them. */
#include "cpu/plan/task.h"

#include <assert.h>

/* The most of the arena that the plan for a tile of a copy takes. Only the ragged tiles are made
 * frugal, since they are few. */
enum { FULL_SHAPE = 12 << 10, FRUGAL_SHAPE = 4 << 10 };

static bool has_body(const TilePlan *tile, BodyKind kind) {
    const BodyList *lists[] = {&tile->bodies, &tile->loads, &tile->rare_loads};
    for (int l = 0; l < COUNT_OF(lists); l++)
        for (int i = 0; i < lists[l]->count; i++)
            if (lists[l]->items[i].kind == kind)
                return true;
    return false;
}

/* ---- Epilogues ---- */

int64_t task_staged_width(const Task *task, End end, bool with_rare) {
    int64_t width = 0;
    for (int e = 0; e < task->epilogue_count; e++) {
        const Epilogue *epilogue = &task->epilogues[e];
        const Port *ports = epilogue->list.ports[end];
        for (int p = 0; p < epilogue->list.port_count[end]; p++)
            if (ports[p].is_staged && (with_rare || !ports[p].is_rare))
                width += ports[p].nest.size * epilogue_items(epilogue, task->group.rank);
    }
    return width;
}

/* A run watches only a few anchors, so any further sources are staged for each tile. */
static void list_rare_anchors(Task *task, const ValueList *list) {
    for (Port *port = list->ports[SRC]; port < list->ports[SRC] + list->port_count[SRC]; port++) {
        port->is_rare &= task->rare_count < MAX_RARE;
        if (port->is_rare)
            task->rare_anchors[task->rare_count++] = port->nest.anchor[SRC];
    }
}

bool task_plan_epilogues(Task *task, const Planner *planner) {
    const Tiling *tiling = &task->tiling;
    bool is_one = task->group.count == 1 || task->shares_steps;
    int64_t extents[MAX_DIMS];
    RowSetting setting = {.extents =
                              tiling->cuts && tiling_extents(tiling, 0, extents) ? extents : NULL,
                          .rank = task->group.rank,
                          .walked = tiling->tile_rank    ? *tiling->tile_loops
                                    : tiling->panel_rank ? *tiling->panel_loops
                                                         : -1,
                          .stages_first = task->shares_steps,
                          .stages_results = !is_one && task->store == STORE_DIRECT,
                          .is_drained = is_one && task_drains(task)};
    task->rare_count = 0;
    for (int e = 0; e < task->epilogue_count; e++) {
        if (!epilogue_plan(&task->epilogues[e], &setting, planner))
            return false;
        list_rare_anchors(task, &task->epilogues[e].list);
    }
    return true;
}

/* ---- The task ---- */

static int64_t slots_wanted(const Task *task) {
    int64_t slots = max64(task->streams_columns ? 0 : task->tiling.runs, MAX_PLANES);
    for (int shape = 0; task->streams_columns && shape < 1 << task->tiling.ragged_count; shape++) {
        const Body *body = task->tiles[shape].bodies.items;
        if (body->kind == BODY_STREAMED_TRANSPOSE)
            slots = max64(slots, body->streamed->columns * (body->streamed->neighbour ? 2 : 1));
    }
    return slots;
}

static void lay_out_workspace(Task *task, int64_t staged) {
    int scratch = task->epilogue_count ? EPILOGUE_BYTES : 0;
    for (int shape = 0; shape < 1 << task->tiling.ragged_count; shape++)
        if (has_body(&task->tiles[shape], BODY_TWO_STAGE))
            scratch = (int)max64(scratch, TWO_STAGE_BYTES);
    WorkspaceLayout *layout = &task->workspace;
    layout->scratch = (int)ceil_div(staged + CACHE_LINE, CACHE_LINE) * CACHE_LINE;
    layout->write_buffer = layout->scratch + scratch;
    layout->slots =
        (int)min64(slots_wanted(task), write_buffer_slots(WORKSPACE_BYTES - layout->write_buffer));
    assert(layout->slots >= MAX_PLANES);
}

static void find_anchor_steps(Task *task) {
    for (int a = STAGING + 1; task->tiling.tile_rank && a < task->anchor_count; a++) {
        Anchor *anchor = &task->anchors[a];
        int loop = *task->tiling.tile_loops;
        anchor->step = group_loops(task->group, anchor->nest)[loop].stride[anchor->operand] *
                       task->tiling.cuts[loop].tile;
    }
}

/* Each kernel reports the bytes that it writes, so that prefetching is spread over all of them. */
static int64_t work_of(const Task *task) {
    const TilePlan *tile = task->tiles;
    int64_t width = group_width(task->group, DST);
    int64_t moved = task_staged_width(task, SRC, false) + (tile->bodies.count ? width : 0);
    int64_t work = moved * (1 + has_body(tile, BODY_TWO_STAGE)) + task_drains(task) * width;
    for (int e = 0; e < task->epilogue_count; e++)
        work += task->epilogues[e].work * epilogue_items(&task->epilogues[e], task->group.rank);
    return work;
}

bool task_plan(Task *task, Group group, const Planner *planner) {
    *task = (Task){.group = group, .is_in_place = planner->is_in_place};
    task->bytes =
        dims_items(group_loops(group, group.members), group.rank) * group_width(group, DST);
    if (!task_find_areas(task, planner) || !task_choose(task, planner))
        return false;
    find_anchor_steps(task);

    TilePlan *tiles = ARENA_NEW(planner->arena, TilePlan, 1 << task->tiling.ragged_count);
    if (!(task->tiles = tiles))
        return false;
    int64_t extents[MAX_DIMS], staged = 0;
    Planner each = *planner;
    for (int shape = 0; tiling_extents(&task->tiling, shape, extents); shape++) {
        int64_t later = (1 << task->tiling.ragged_count) - 1 - shape;
        each.is_frugal = shape && arena_seed_left(each.arena) < FULL_SHAPE + later * FRUGAL_SHAPE;
        if (!tile_plan(&tiles[shape], task, extents, &staged, &each))
            return false;
    }
    task->is_bare = !task->tiling.tile_rank && !task->tiling.panel_rank &&
                    task->store == STORE_PLAIN && !task->epilogue_count;
    if (task->is_bare)
        return true;
    lay_out_workspace(task, staged);
    task->work = task->prefetch ? work_of(task) : 0;
    return true;
}
