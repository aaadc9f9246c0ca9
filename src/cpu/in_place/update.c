/* An output that is one of several operands, as in y = a * x.T + b * y. Each of its elements is
 * read only where it is written, so nothing has to move. */
#include "base/layouts/overlap.h"
#include "cpu/exec/run.h"
#include "cpu/in_place/in_place.h"

/* What the last pass does with one input. */
typedef struct {
    bool is_read, moves;
    int64_t origin; /* of the output's data pointer from the input's, unless it moves */
} InputUse;

static void add_use(InputUse *uses, const Region *read, int64_t size, int64_t written_size) {
    if (read->route.src < 0)
        return;
    InputUse *use = &uses[read->route.src];
    int source = region_source_form(read);
    int64_t origin = region_base(read)[source] - region_base(read)[FORM_DST];
    use->moves |= size != written_size || (use->is_read && origin != use->origin);
    for (int i = 0; i < read->loops; i++)
        use->moves |=
            region_loop(read, i)->stride[source] != region_loop(read, i)->stride[FORM_DST];
    use->is_read = true;
    use->origin = origin;
}

/* Earlier passes only read, and so do the programs that compute indices. NULL for several outputs,
 * or when out of memory. */
static const InputUse *find_uses(Schedule *schedule, const CpuProgram *program, Arena *arena) {
    const Job *job = program->base.job;
    InputUse *uses = job->output_count == 1 ? ARENA_NEW(arena, InputUse, job->input_count) : NULL;
    if (!uses || !lower(schedule, job, MAX_REUSED, arena))
        return NULL;
    const Region *region = schedule->passes[schedule->pass_count - 1].regions.top;
    for (; region; region = region->next) {
        const Formula *formula = region->route.formula;
        if (!formula)
            add_use(uses, region, route_source_size(&region->route), region->route.size);
        for (int t = 0; formula && t < formula->count; t++)
            if (formula->terms[t].read)
                add_use(uses, formula->terms[t].read, formula->terms[t].read->route.size,
                        region->route.size);
    }
    for (int i = 0; program->index_sources && i < job->take_count; i++)
        if (program->index_sources[i].input >= 0)
            uses[program->index_sources[i].input] = (InputUse){true, true, 0};
    return uses;
}

int update_input(const CpuProgram *program, Arena *arena) {
    const Job *job = program->base.job;
    Schedule schedule;
    const InputUse *uses = find_uses(&schedule, program, arena);
    for (int i = 0; uses && i < job->input_count; i++)
        if (uses[i].is_read && !uses[i].moves)
            return i;
    return -1;
}

static NOINLINE bool overlaps_output(const Job *job, const Operands *operands, int input) {
    if (!job->inputs[input].elements)
        return false;
    Footprint ours, theirs;
    footprint_init(&ours, &job->inputs[input], operands->inputs[input].data);
    footprint_init(&theirs, &job->outputs->layout, operands->outputs->data);
    return footprints_overlap(&ours, &theirs);
}

/* As around the part that an assignment writes. */
static void drop_idle_regions(RegionList *regions, const bool *is_output) {
    RegionList all = *regions;
    *regions = (RegionList){0};
    for (Region *region; (region = region_pop(&all));)
        if (region->route.steps || region->route.src < 0 || !is_output[region->route.src])
            region_push(regions, region);
}

bool update_run(const CpuProgram *program, const Resources *resources, const Operands *operands,
                Arena *arena) {
    const Job *job = program->base.job;
    Schedule schedule;
    const InputUse *uses = find_uses(&schedule, program, arena);
    bool *is_output = uses ? ARENA_NEW(arena, bool, job->input_count) : NULL;
    if (!is_output)
        return false;
    for (int i = 0; i < job->input_count; i++) {
        uintptr_t origin = (uintptr_t)operands->inputs[i].data + (uintptr_t)uses[i].origin;
        is_output[i] = uses[i].is_read && overlaps_output(job, operands, i);
        if (is_output[i] && (uses[i].moves || origin != (uintptr_t)operands->outputs->data))
            return false;
    }
    drop_idle_regions(&schedule.passes[schedule.pass_count - 1].regions, is_output);
    const Program *update = program_plan_in_place(&schedule, program, arena);
    return update && cpu_run(update, resources, operands, arena->error);
}
