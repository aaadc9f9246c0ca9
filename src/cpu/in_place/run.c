/* Sharing the units of each phase among threads. */
#include "cpu/exec/run.h"

#include "cpu/in_place/in_place.h"

typedef struct {
    const Phase *phase;
    UnitCopier *copiers;
    int copier_count;
    atomic_int copiers_taken;
    _Atomic int64_t units_taken;
} PhaseWork;

static void take_units(void *argument) {
    PhaseWork *work = argument;
    const Phase *phase = work->phase;
    int copier = atomic_fetch_add(&work->copiers_taken, 1);
    int64_t count = copier < work->copier_count ? partition_count(phase->units, &phase->nest) : 0;
    for (int64_t unit; count && (unit = atomic_fetch_add(&work->units_taken, 1)) < count;)
        phase_run_unit(phase, unit, &work->copiers[copier]);
}

static UnitCopier *copiers_new(const InPlacePlan *plan, uint8_t *data, const Machine *machine,
                               Arena *arena) {
    UnitCopier *copiers =
        (UnitCopier *)(void *)arena_buffer(arena, plan->threads * (int64_t)sizeof(UnitCopier));
    int64_t each = ceil_div(plan->phases.buffer, CACHE_LINE) * CACHE_LINE;
    uint8_t *buffers = copiers ? arena_buffer(arena, plan->threads * each) : NULL;
    for (int i = 0; buffers && i < plan->threads; i++)
        copier_init(&copiers[i], data, buffers + i * each, machine);
    return buffers ? copiers : NULL;
}

bool cpu_run_in_place(const Program *base, const Resources *resources, const Operands *operands,
                      Arena *arena) {
    const CpuProgram *program = (const CpuProgram *)base;
    const rst_tensor *output = operands->outputs;
    InPlacePlan plan;
    if (!in_place_plan(&plan, program, resources, arena))
        return arena->error->status == RST_OK && update_run(program, resources, operands, arena);
    uint8_t *data = operands->inputs[plan.input].data;
    UnitCopier *copiers = NULL;
    if ((uintptr_t)data + (uintptr_t)plan.origin != (uintptr_t)output->data ||
        (plan.phases.count && !(copiers = copiers_new(&plan, data, program->machine, arena))))
        return false;

    for (const Phase *phase = plan.phases.items; plan.phases.count--; phase++) {
        int threads = (int)min64(plan.threads, partition_count(phase->units, &phase->nest));
        run_on_threads(resources, threads, take_units, &(PhaseWork){phase, copiers, threads, 0, 0});
    }
    return !plan.steps || program_run((const CpuProgram *)plan.steps, resources, output, output,
                                      NULL, arena->error);
}
