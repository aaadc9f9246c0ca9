/* From regions to tasks. */
#include "cpu/program.h"
#include "lower/lower.h"

/* The first that fits wins. The last fits everything. */
static const Strategy *const strategies[] = {&transpose_strategy, &crowd_strategy, &sweep_strategy};

static const Strategy *choose_strategy(Group group) {
    int i = 0;
    while (i < COUNT_OF(strategies) - 1 && !strategies[i]->fits(group))
        i++;
    return strategies[i];
}

/* Half the range leaves room for rounding, and for counting both ends. */
static bool add_bytes(int64_t *total, int64_t bytes, rst_error *error) {
    if (!checked_add(*total, bytes, total) || *total > INT64_MAX / 2)
        return fail(error, RST_ERROR_LIMIT, "plan: the outputs overflow the limit of 2^62 bytes");
    return true;
}

static bool find_groups(GroupList *groups, CpuPass *pass, const Region *regions, Arena *arena) {
    CopyList copies = {0};
    for (const Region *region = regions; region; region = region->next) {
        int64_t bytes = region->route.size;
        for (int i = 0; i < region->loops; i++)
            bytes *= region_loop(region, i)->count;
        if (!add_bytes(&pass->bytes, bytes, arena->error) || !copies_add(&copies, region, arena))
            return false;
    }
    return groups_find(groups, &copies, arena);
}

static bool prepare_pass(CpuPass *pass, const Pass *lowered, const Machine *machine, Arena *arena) {
    *pass = (CpuPass){.region_count = lowered->regions.count, .staged = lowered->staged};
    GroupList groups = {0};
    if (!find_groups(&groups, pass, lowered->regions.top, arena))
        return false;
    Task *tasks = ARENA_NEW(arena, Task, groups.count);
    int64_t *starts = tasks ? ARENA_NEW(arena, int64_t, groups.count + 1) : NULL;
    if (!starts)
        return false;

    Distance distance = 2 * pass->bytes > machine->stream_traffic ? IN_MEMORY
                        : 2 * pass->bytes > machine->far_traffic  ? IN_LAST_CACHE
                                                                  : IN_NEAR_CACHE;
    for (int64_t i = 0; i < groups.count; i++) {
        Task *task = &tasks[i];
        *task =
            (Task){.kernels = &machine->kernels, .group = groups.items[i], .distance = distance};
        task->strategy = choose_strategy(task->group);
        if (!task->strategy->prepare(task, arena))
            return false;
        starts[i + 1] = starts[i] + ceil_div(task_bytes(task), task->tiles) * task->tiles;
    }
    pass->tasks = tasks;
    pass->starts = starts;
    pass->task_count = groups.count;
    pass->streams = distance == IN_MEMORY;
    return true;
}

const Program *cpu_prepare(const Job *job, Arena *arena) {
    const Machine *machine = machine_get(arena->error);
    Schedule schedule;
    if (!machine || !lower(&schedule, job, arena))
        return NULL;
    CpuPass *passes = ARENA_NEW(arena, CpuPass, schedule.pass_count);
    CpuProgram *program = passes ? ARENA_NEW(arena, CpuProgram, 1) : NULL;
    if (!program)
        return NULL;
    for (int i = 0; i < schedule.pass_count; i++)
        if (!prepare_pass(&passes[i], &schedule.passes[i], machine, arena))
            return NULL;
    *program = (CpuProgram){{job, schedule.scratch_bytes}, machine, passes, schedule.pass_count};
    return &program->base;
}
