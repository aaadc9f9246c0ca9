/* What a run would do if its output overlapped an input. */
#include "cpu/in_place/in_place.h"

static void explain_plan(const InPlacePlan *plan, Text *text) {
    static const char *const names[PHASE_KINDS] = {
        "reorder slabs", "swap halves",     "swap blocks",    "roll",
        "follow cycles", "cut columns off", "join columns on"};
    text_add(text, "in place: ");
    for (int i = 0; i < plan->phases.count; i++)
        if (!i || plan->phases.items[i].kind != plan->phases.items[i - 1].kind)
            text_add(text, "%s, ", names[plan->phases.items[i].kind]);
    int64_t scratch = in_place_scratch(plan);
    text_add(text, "%swith %s scratch; any other overlap takes a temporary of",
             plan->steps          ? "apply the steps, "
             : plan->phases.count ? ""
                                  : "nothing to do, ",
             scratch ? phrase("%s of", bytes_text(scratch).text).text : "no");
}

void in_place_explain(const CpuProgram *program, const Resources *resources, Text *text) {
    const Job *job = program->base.job;
    int64_t bytes = program->passes[program->pass_count - 1].written;
    if (!bytes || !job->input_count)
        return;
    rst_error error = {0};
    Arena arena = arena_new(&resources->allocator, &error);
    InPlacePlan plan;
    int updated;
    if (in_place_plan(&plan, program, resources, &arena)) {
        explain_plan(&plan, text);
        text_add(text, " %s\n", bytes_text(bytes).text);
    } else if (error.status == RST_OK && (updated = update_input(program, &arena)) >= 0) {
        text_add(text,
                 "in place: update %s where it lies; any other overlap takes a temporary of %s\n",
                 buffer_text(job, updated, true).text, bytes_text(bytes).text);
    } else if (error.status == RST_OK) {
        text_add(text, "in place: takes a temporary of %s, because %s\n", bytes_text(bytes).text,
                 plan.obstacle);
    }
    arena_free(&arena);
}
