#include "cpu/tasks.h"

/* For groups. The first that fits wins, and the last fits everything. */
static const Strategy *const strategies[] = {&blocks_strategy, &relay_strategy, &transpose_strategy,
                                             &crowd_strategy, &sweep_strategy};

static const Strategy *choose_strategy(const Task *task) {
    int i = 0;
    while (i < COUNT_OF(strategies) - 1 && !strategies[i]->fits(task))
        i++;
    return strategies[i];
}

Task *tasks_add(TaskList *list, const Strategy *strategy) {
    if (!(list->tasks = arena_grow(list->arena, list->tasks, list->count, sizeof(Task))))
        return NULL;
    Task *task = &list->tasks[list->count++];
    *task = (Task){.strategy = strategy,
                   .kernels = list->kernels,
                   .distance = list->distance,
                   .tile_bytes = list->tile_bytes};
    return task;
}

/* NOLINTNEXTLINE(misc-no-recursion): a pipeline's fetch has no steps */
bool tasks_add_nest(TaskList *list, Nest *nest) {
    const Route *route = &nest->route;
    bool only_swaps = route->step_count == 1 && route->steps->node->step == STEP_SWAP_BYTES &&
                      !route->lookups && !nest->plane_count;
    if (route->steps && !only_swaps)
        return transpose_takes_steps(list, nest) ? transpose_add(list, nest)
                                                 : pipeline_add(list, nest);
    return route->lookups ? gather_add(list, nest) : copies_add(list, nest);
}

bool tasks_finish(TaskList *list) {
    GroupList groups = {0};
    if (!groups_find(&groups, &list->copies, list->arena))
        return false;
    for (int64_t i = 0; i < groups.count; i++) {
        Task *task = tasks_add(list, NULL);
        if (!task)
            return false;
        task->group = groups.items[i];
        task->bytes = group_items(task->group) * group_width(task->group);
        task->strategy = choose_strategy(task);
        if (!task->strategy->prepare(task, list->arena))
            return false;
    }
    return true;
}
