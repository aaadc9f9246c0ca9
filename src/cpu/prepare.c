/* From a job to passes of tasks. */
#include "cpu/cpu.h"
#include "cpu/planes.h"
#include "cpu/program.h"
#include "cpu/tasks.h"
#include "lower/lower.h"

enum { LARGEST_TILE = 128 << 10 };

/* Half the range leaves room for rounding, and for adding both ends. */
static bool add_bytes(int64_t *total, int64_t elements, int64_t size, rst_error *error) {
    int64_t bytes;
    if (!checked_mul(elements, size, &bytes) || !checked_add(*total, bytes, total) ||
        *total > INT64_MAX / 2)
        return fail(error, RST_ERROR_LIMIT,
                    "plan: the bytes of one pass overflow the limit of 2^62");
    return true;
}

static Distance distance_of(const CpuPass *pass, const Machine *machine) {
    int64_t traffic = pass->read + pass->written;
    return traffic > machine->stream_traffic     ? IN_MEMORY
           : traffic > machine->doubtful_traffic ? PERHAPS_IN_MEMORY
           : traffic > machine->far_traffic      ? IN_LAST_CACHE
                                                 : IN_NEAR_CACHE;
}

static bool prepare_pass(CpuPass *pass, const Pass *lowered, const Machine *machine, Arena *arena) {
    *pass = (CpuPass){.region_count = lowered->regions.count,
                      .staged = lowered->staged,
                      .reason = lowered->reason};
    for (const Region *region = lowered->regions.top; region; region = region->next)
        if (!add_bytes(&pass->written, region_elements(region), region->route.size, arena->error) ||
            !add_bytes(&pass->read, region_elements(region), route_source_size(&region->route),
                       arena->error))
            return false;

    TaskList list = {.kernels = &machine->kernels,
                     .distance = distance_of(pass, machine),
                     .tile_bytes = min64(machine->near_cache / 8, LARGEST_TILE),
                     .arena = arena};
    for (const Region *region = lowered->regions.top; region; region = region->next) {
        Nest nest;
        nest_init(&nest, region);
        region = nest_absorb_planes(&nest, region);
        if (!tasks_add_nest(&list, &nest))
            return false;
    }
    int64_t *starts = tasks_finish(&list) ? ARENA_NEW(arena, int64_t, list.count + 1) : NULL;
    for (int64_t i = 0; starts && i < list.count; i++)
        starts[i + 1] =
            starts[i] + ceil_div(list.tasks[i].bytes, list.tasks[i].tiles) * list.tasks[i].tiles;
    pass->tasks = list.tasks;
    pass->starts = starts;
    pass->task_count = list.count;
    pass->streams = list.distance >= PERHAPS_IN_MEMORY;
    return starts != NULL;
}

const Program *cpu_prepare(const Job *job, const Resources *resources, Arena *arena) {
    (void)resources;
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
    *program = (CpuProgram){
        {&cpu_backend, job, schedule.scratch_bytes, NULL}, machine, passes, schedule.pass_count};
    return &program->base;
}
