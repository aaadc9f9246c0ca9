/* From a group to a task: what it touches, its choices, and what follows from them. */
#include "cpu/plan/task.h"

#include <assert.h>

/* The most of the arena that the plan for a tile of a copy takes. Only the ragged tiles are made
 * frugal, since they are few. */
enum { FULL_SHAPE = 12 << 10, FRUGAL_SHAPE = 4 << 10 };

/* Areas that keep their distance in one buffer share a pointer. Bodies look for that. */
static int assign_anchor(Group group, LoopNest *nest, End end, int anchors) {
    for (const LoopNest *other = nest; other-- > group.members && nest - other <= MAX_PLANES;) {
        bool together = nest_buffer(other, end) == nest_buffer(nest, end);
        for (int i = 0; together && i < group.rank; i++)
            together =
                group_loops(group, other)[i].stride[end] == group_loops(group, nest)[i].stride[end];
        if (together) {
            nest->anchor[end] = other->anchor[end];
            return anchors;
        }
    }
    nest->anchor[end] = (uint16_t)anchors;
    return anchors + 1;
}

static bool find_areas(Task *task, Arena *arena) {
    Group group = task->group;
    int anchors = STAGING + 1;
    for (End end = DST; end <= SRC; end++) {
        for (int m = 0; m < group.count; m++)
            anchors = assign_anchor(group, &group.members[m], end, anchors);
        task->areas[end] = group.members;
        task->area_count[end] = group.count;
    }
    task->anchor_count = anchors;
    if (group.count == 1)
        return true;
    LoopNest *hull = ARENA_NEW(arena, LoopNest, 1);
    task->areas[group.shared] = hull;
    task->area_count[group.shared] = 1;
    return hull && group_hull(hull, group, arena);
}

static bool has_body(const TilePlan *tile, BodyKind kind) {
    for (int i = 0; i < tile->bodies.count; i++)
        if (tile->bodies.items[i].kind == kind)
            return true;
    return false;
}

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
    const LoopNest *first = task->group.members;
    int scratch = first->steps ? 2 * CHUNK_BYTES + CACHE_LINE : 0;
    for (int shape = 0; shape < 1 << task->tiling.ragged_count; shape++)
        scratch = has_body(&task->tiles[shape], BODY_TWO_STAGE) ? TWO_STAGE_BYTES : scratch;
    WorkspaceLayout *layout = &task->workspace;
    layout->scratch = (int)ceil_div(staged + CACHE_LINE, CACHE_LINE) * CACHE_LINE;
    layout->spreads = layout->scratch + scratch;
    layout->write_buffer =
        layout->spreads + (first->steps ? first->region->route.tables * CHUNK_BYTES : 0);
    layout->slots =
        (int)min64(slots_wanted(task), write_buffer_slots(WORKSPACE_BYTES - layout->write_buffer));
    assert(layout->slots >= (first->steps ? 1 : MAX_PLANES));
}

static bool find_anchor_steps(Task *task, Arena *arena) {
    if (!task->tiling.tile_rank)
        return true;
    int loop = *task->tiling.tile_loops;
    int64_t *steps = ARENA_NEW(arena, int64_t, task->anchor_count);
    for (End end = DST; steps && end <= SRC; end++)
        for (const LoopNest *area = task->areas[end];
             area < task->areas[end] + task->area_count[end]; area++)
            steps[area->anchor[end]] =
                group_loops(task->group, area)[loop].stride[end] * task->tiling.cuts[loop].tile;
    task->anchor_steps = steps;
    return steps != NULL;
}

/* Each kernel reports the bytes that it writes, so that prefetching is spread over all of them. */
static int64_t work_of(const Task *task) {
    const TilePlan *tile = task->tiles;
    int moves = has_body(tile, BODY_TWO_STAGE) ? 2 : tile->bodies.count > 0;
    int writes = (tile->epilogue != NULL) + task_drains(task);
    return moves * group_width(task->group, SRC) + writes * group_width(task->group, DST);
}

bool task_plan(Task *task, Group group, const Planner *planner) {
    *task = (Task){.group = group, .is_in_place = planner->is_in_place};
    task->bytes =
        dims_items(group_loops(group, group.members), group.rank) * group_width(group, DST);
    if (!find_areas(task, planner->arena) || !task_choose(task, planner) ||
        !find_anchor_steps(task, planner->arena))
        return false;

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
                    task->store == STORE_PLAIN && !group.members->steps;
    if (task->is_bare)
        return true;
    lay_out_workspace(task, staged);
    task->work = task->prefetch ? work_of(task) : 0;
    return true;
}
