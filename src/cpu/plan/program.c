/* From a job to passes of tasks. */
#include "cpu/plan/program.h"

#include "cpu/cpu.h"

/* A longer run stays a loop over bytes, which tiles can cut. */
enum { LONGEST_ELEMENT = 2048 };

/* Half the range leaves room for rounding, and for adding both ends. */
static bool add_bytes(int64_t *total, int64_t elements, int64_t size, rst_error *error) {
    int64_t bytes;
    if (!checked_mul(elements, size, &bytes) || !checked_add(*total, bytes, total) ||
        *total > INT64_MAX / 2)
        return fail(error, RST_ERROR_LIMIT,
                    "plan: the bytes of one pass overflow the limit of 2^62");
    return true;
}

/* An element that is repeated or picked again comes from the cache, so it counts once. */
static int64_t elements_read(const Region *region) {
    int64_t elements = 1;
    for (int i = region->loops; i--;) {
        const Loop *loop = region_loop(region, i);
        if (loop->stride[region_source_form(region)] &&
            !checked_mul(elements, loop->count, &elements))
            return region_elements(region);
    }
    return min64(elements, region_elements(region));
}

static bool add_reads(int64_t *total, const Region *region, rst_error *error) {
    const Formula *formula = region->route.formula;
    for (int i = 0; formula && i < formula->count; i++) {
        const Region *read = formula->terms[i].read;
        if (read && !add_bytes(total, elements_read(read), read->route.size, error))
            return false;
    }
    return formula ||
           add_bytes(total, elements_read(region), route_source_size(&region->route), error);
}

typedef struct {
    Planner planner;
    Task *tasks;
    int64_t count;
} TaskList;

static bool add_task(void *context, Group group) {
    TaskList *list = context;
    list->tasks = arena_grow(list->planner.arena, list->tasks, list->count, sizeof(Task));
    return list->tasks && task_plan(&list->tasks[list->count++], group, &list->planner);
}

static bool prepare_pass(CpuPass *pass, const Pass *lowered, bool is_in_place,
                         const Machine *machine, Arena *arena) {
    *pass = (CpuPass){.region_count = lowered->regions.count,
                      .staged = lowered->staged,
                      .reason = lowered->reason};
    for (const Region *region = lowered->regions.top; region; region = region->next)
        if (!add_bytes(&pass->written, region_elements(region), region->route.size, arena->error) ||
            !add_reads(&pass->read, region, arena->error))
            return false;

    int64_t traffic = pass->read + pass->written, count = pass->region_count;
    CacheLevel distance = traffic > machine->stream_traffic ? IN_MEMORY
                          : traffic > machine->far_traffic  ? IN_LAST_CACHE
                                                            : IN_NEAR_CACHE;
    TaskList list = {{machine, arena, traffic, distance, is_in_place, false}, NULL, 0};
    LoopNest *nests = ARENA_NEW(arena, LoopNest, count), *nest = nests;
    if (!nests)
        return false;
    for (const Region *region = lowered->regions.top; region; region = region->next, nest++) {
        if (!nest_init(nest, region, !is_in_place, arena))
            return false;
        if (!nest->steps)
            nest_fold(nest, LONGEST_ELEMENT);
    }
    if (!groups_find(nests, count, false, arena, add_task, &list))
        return false;

    int64_t *starts = ARENA_NEW(arena, int64_t, list.count + 1);
    for (int64_t i = 0; starts && i < list.count; i++) {
        const Task *task = &list.tasks[i];
        starts[i + 1] =
            starts[i] + ceil_div(task->bytes, task->tiling.panels) * task->tiling.panels;
        pass->streams |= task_streams(task);
    }
    pass->tasks = list.tasks;
    pass->starts = starts;
    pass->task_count = list.count;
    return starts != NULL;
}

static CpuProgram *prepare_schedule(const Schedule *schedule, const Job *job, bool is_in_place,
                                    const Machine *machine, Arena *arena) {
    CpuPass *passes = ARENA_NEW(arena, CpuPass, schedule->pass_count);
    CpuProgram *program = passes ? ARENA_NEW(arena, CpuProgram, 1) : NULL;
    if (!program)
        return NULL;
    for (int i = 0; i < schedule->pass_count; i++)
        if (!prepare_pass(&passes[i], &schedule->passes[i], is_in_place, machine, arena))
            return NULL;
    *program = (CpuProgram){.base = {&cpu_backend, job, schedule->scratch_bytes, NULL},
                            .machine = machine,
                            .passes = passes,
                            .pass_count = schedule->pass_count};
    return program;
}

/* A last `view` to another size needs no pass, if its operand can be written in the output's place.
 * `target` and `stride` are for that. */
static Job without_last_view(const Job *job, Target *target, int64_t *stride) {
    Job direct = *job;
    const Target *output = job->outputs;
    if (job->output_count > 1 || output->node->kind != NODE_REINTERPRET || output->start ||
        output->origin || !output->layout.c_order || output->node->operands[0]->rank != 1)
        return direct;
    const Node *flat = output->node->operands[0];
    *stride = dtype_size(flat->dtype);
    *target =
        (Target){.node = flat, .layout = {.rank = 1, .shape = flat->shape, .strides = stride}};
    direct.outputs = target;
    return direct;
}

/* NOLINTNEXTLINE(misc-no-recursion): computed indices are one more program deep */
const Program *program_plan(const Job *job, const Machine *machine, Arena *arena) {
    Schedule schedule;
    Target target;
    int64_t stride;
    const Job direct = without_last_view(job, &target, &stride);
    CpuProgram *program = lower(&schedule, &direct, job->reader ? 0 : MAX_REUSED, arena)
                              ? prepare_schedule(&schedule, job, false, machine, arena)
                              : NULL;
    return program && index_sources_plan(&program->index_sources, job, machine, arena)
               ? &program->base
               : NULL;
}

const Program *program_plan_region(Region *region, const Job *job, Arena *arena) {
    Pass pass = {0};
    region_push(&pass.regions, region);
    const Machine *machine = machine_get(arena->error);
    CpuProgram *program =
        machine ? prepare_schedule(&(Schedule){&pass, 1, 0}, job, false, machine, arena) : NULL;
    return program ? &program->base : NULL;
}

const Program *program_plan_in_place(const Schedule *schedule, const CpuProgram *usual,
                                     Arena *arena) {
    CpuProgram *program = prepare_schedule(schedule, usual->base.job, true, usual->machine, arena);
    if (!program)
        return NULL;
    program->index_sources = usual->index_sources;
    return &program->base;
}
