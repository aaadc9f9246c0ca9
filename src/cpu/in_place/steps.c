/* The pass that applies a chain's steps to elements that have been moved to the output already. */
#include "cpu/in_place/in_place.h"

static bool has_one_constant(const Node *step) {
    for (int i = 0; step->table.strides && i < step->rank; i++)
        if (step->table.strides[i] && step->shape[i] > 1)
            return false;
    return true;
}

/* Where no constant varies, the moves do not matter, however many passes they would take. False
 * without an error if one varies, or if the steps are too many. */
static bool cover_output(RegionList *regions, const Layout *output, const Node *const *chain,
                         int length, Arena *arena) {
    Route route = {.size = dtype_size(output->dtype)};
    for (const Node *const *node = chain; node < chain + length; node++) {
        if (!node_applies_step(*node))
            continue;
        if (!has_one_constant(*node) || route.step_count++ == MAX_STEPS ||
            !(route.steps =
                  arena_copy(arena, &(Visit){route.steps, .node = *node}, 1, sizeof(Visit))))
            return false;
    }
    Region *region =
        region_new(&(RegionPool){.arena = arena}, route, output->rank, FORM_TABLES + 1);
    if (!region)
        return false;
    for (int i = 0; i < output->rank; i++) {
        region_loop(region, i)->count = output->shape[i];
        region_loop(region, i)->stride[FORM_DST] = output->strides[i];
    }
    region_simplify(region);
    region_push(regions, region);
    return true;
}

const Program *in_place_steps(const CpuProgram *program, const Node *const *chain, int length,
                              Arena *arena) {
    const Job *job = program->base.job;
    Pass pass = {0};
    Schedule schedule = {&pass, 1, 0};
    if (!cover_output(&pass.regions, &job->outputs->layout, chain, length, arena) &&
        (arena->error->status != RST_OK || !lower(&schedule, job, 0, arena) ||
         schedule.pass_count > 1))
        return NULL;
    for (Region *region = schedule.passes->regions.top; region; region = region->next) {
        region->route.src = 0;
        for (int i = -1; i < region->loops; i++) {
            int64_t *strides = region_loop(region, i)->stride;
            strides[region_source_form(region)] = strides[FORM_DST];
        }
    }
    return program_plan_in_place(&schedule, program, arena);
}
