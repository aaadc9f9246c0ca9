/* What a task touches: its anchors, and the areas that it prefetches and drains. */
#include "base/sort.h"
#include "cpu/plan/task.h"

static bool keep_distance(Group group, const LoopNest *a, const LoopNest *b, End end) {
    bool together = nest_buffer(a, end) == nest_buffer(b, end);
    for (int i = 0; together && i < group.rank; i++)
        together = group_loops(group, a)[i].stride[end] == group_loops(group, b)[i].stride[end];
    return together;
}

static uint16_t add_anchor(Task *task, const LoopNest *nest, size_t operand) {
    task->anchors[task->anchor_count] = (Anchor){nest, operand, 0};
    return (uint16_t)task->anchor_count++;
}

/* Bodies look for nests that share one, so the last few are tried. */
static void assign_anchor(Task *task, LoopNest *nest, End end) {
    int found = task->anchor_count - 1, first = (int)max64(found - MAX_PLANES, STAGING);
    while (found > first && !(task->anchors[found].operand == end &&
                              keep_distance(task->group, nest, task->anchors[found].nest, end)))
        found--;
    nest->anchor[end] = found > first ? (uint16_t)found : add_anchor(task, nest, end);
    const Route *route = &nest->region->route;
    nest->anchor[TABLE_ANCHORS] = (uint16_t)task->anchor_count;
    for (int t = 0; end == SRC && route->lookups && t < route->tables; t++)
        add_anchor(task, nest, FIRST_TABLE + (size_t)t);
}

/* ---- With steps ---- */

static bool add_to_epilogue(Task *task, const LoopNest *nest, const Planner *planner) {
    Epilogue *epilogue = task->epilogues, *stop = epilogue + task->epilogue_count;
    while (epilogue < stop && !values_can_take(&epilogue->list, nest))
        epilogue++;
    task->epilogue_count += epilogue == stop;
    return values_add(&epilogue->list, nest, planner);
}

static int compare_sources(const void *first, const void *second, const void *context) {
    (void)context;
    const LoopNest *a = *(LoopNest *const *)first, *b = *(LoopNest *const *)second;
    int order = compare64(nest_buffer(a, SRC), nest_buffer(b, SRC));
    return order ? order : compare64(a->offset[SRC], b->offset[SRC]);
}

/* One that is small stays in the cache, and the channels of a pixel come with the first. */
static bool is_worth_prefetching(const LoopNest *nest, const LoopNest *before) {
    enum { SMALL = 8 << 10 };
    return nest_bytes_read(nest) > SMALL &&
           !(before && nest->anchor[SRC] == before->anchor[SRC] &&
             nest->offset[SRC] - before->offset[SRC] < CACHE_LINE / 4 &&
             nest->rank == before->rank);
}

static bool find_sources(Task *task, LoopNest **sources, int count, Arena *arena) {
    sort(sources, count, sizeof(LoopNest *), compare_sources, NULL);
    LoopNest *areas = ARENA_NEW(arena, LoopNest, count);
    int kept = 0;
    for (int i = 0; areas && i < count; i++) {
        assign_anchor(task, sources[i], SRC);
        if (is_worth_prefetching(sources[i], kept ? &areas[kept - 1] : NULL) ||
            (!kept && i + 1 == count))
            areas[kept++] = *sources[i];
    }
    task->areas[SRC] = areas;
    task->area_count[SRC] = kept;
    return areas != NULL;
}

/* The members that bodies read themselves are sources too. */
static bool find_epilogues(Task *task, int max_sources, const Planner *planner) {
    Group group = task->group;
    LoopNest **sources = ARENA_NEW(planner->arena, LoopNest *, max_sources);
    task->epilogues = ARENA_NEW(planner->arena, Epilogue, task->shares_steps ? 1 : group.count);
    if (!sources || !task->epilogues ||
        (task->shares_steps && !add_to_epilogue(task, task->areas[DST], planner)))
        return false;
    int count = 0;
    for (LoopNest *nest = group.members; nest < group.members + group.count; nest++) {
        if (task->shares_steps || !nest->steps)
            sources[count++] = nest;
        else if (!add_to_epilogue(task, nest, planner))
            return false;
    }
    for (int e = 0; e < task->epilogue_count; e++)
        for (int p = task->shares_steps; p < task->epilogues[e].list.port_count[SRC]; p++)
            sources[count++] = &task->epilogues[e].list.ports[SRC][p].nest;
    return find_sources(task, sources, count, planner->arena);
}

bool task_find_areas(Task *task, const Planner *planner) {
    Group group = task->group;
    bool has_steps = group_has_steps(group);
    int sources = has_steps ? 0 : group.count;
    for (int m = 0; has_steps && m < group.count; m++)
        sources += nest_reads(&group.members[m], &(int64_t){0});
    int tables = group.members->region->route.lookups ? sources * MAX_TABLES : 0;
    if (!(task->anchors = ARENA_NEW(planner->arena, Anchor, 1 + group.count + sources + tables)))
        return false;
    task->anchor_count = STAGING + 1;
    for (End end = DST; end <= (has_steps ? DST : SRC); end++) {
        for (int m = 0; m < group.count; m++)
            assign_anchor(task, &group.members[m], end);
        task->areas[end] = group.members;
        task->area_count[end] = group.count;
    }
    if (group.count > 1) {
        LoopNest *hull = ARENA_NEW(planner->arena, LoopNest, 1);
        if (!hull || !group_hull(hull, group, planner->arena))
            return false;
        task->areas[group.shared] = hull;
        task->area_count[group.shared] = 1;
        task->shares_steps = hull->steps != NULL;
    }
    return !has_steps || find_epilogues(task, sources, planner);
}

int64_t task_read_width(const Task *task) {
    if (!task->epilogue_count || task->shares_steps)
        return group_width(task->group, SRC);
    int64_t width = 0;
    for (const LoopNest *area = task->areas[SRC]; area < task->areas[SRC] + task->area_count[SRC];
         area++) {
        int own = area->rank - task->group.rank;
        int64_t size = nest_element_size(area, SRC),
                apart = abs64(area->dims[nearest_in_source(area->dims, area->rank, 0)].stride[SRC]);
        width +=
            dims_items(area->dims, own) * (apart <= MAX_PLANES * size ? max64(apart, size) : size);
    }
    return width;
}
