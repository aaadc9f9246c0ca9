/* A launch plan, for people. */
#include "gpu/plan/launch_plan.h"

enum { MAX_LISTED = 8, MAX_SHOWN = 4 };

static Phrase device_tensor_text(const LaunchPlan *plan, int tensor) {
    const Job *job = plan->job;
    if (tensor >= constants_tensor(plan))
        return phrase(tensor == constants_tensor(plan) ? "constants" : "indices");
    bool is_input = tensor < job->input_count;
    return buffer_text(job,
                       is_input                           ? tensor
                       : tensor < scratch_tensor(plan, 0) ? tensor - job->input_count
                                                          : SCRATCH,
                       is_input);
}

static const char *method_text(const LaunchPlan *plan, const Launch *launch) {
    if (!MAY_COMPUTE || launch->kind == LAUNCH_DRAW)
        return launch->draw.by_channel ? "packed texels, channel by channel"
               : plan->tensors[launch->batch.pieces->dst].grid.packed ? "packed texels"
                                                                      : "unpacked texels";
    if (launch->kind == LAUNCH_TILES)
        return tile_shared_bytes(launch->tile) ? "tiles in shared memory" : "tiles in registers";
    return launch->fetch.grain == VECTOR ? "gather of 16 B"
           : launch->fetch.grain == WORD ? "gather of words"
                                         : "gather of parts of words";
}

static void explain_tile(const GroupTile *tile, Text *text) {
    text_add(text, "    loops %s, tiles %s, blocks %s, %" PRId64 " invocations\n",
             tuple_text(tile->count, tile->loops).text, tuple_text(tile->extent, tile->loops).text,
             tuple_text(tile->block, tile->loops).text, tile->invocations);
    for (const TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++)
        text_add(text, "    %s %s runs of %" PRId64 " B, by %d B%s\n",
                 side->is_dst ? "writes" : "reads", side->is_unaligned ? "unaligned" : "aligned",
                 side->run, side->unit, side->is_staged ? ", staged" : "");
}

static void explain_launch(const LaunchPlan *plan, const Launch *launch, Text *text) {
    const PieceBatch *batch = &launch->batch;
    text_add(text, "  shader %d, %s: %s in %d region%s, ", launch->shader + 1,
             method_text(plan, launch),
             bytes_text(pieces_bytes(batch->pieces, batch->piece_count)).text, batch->piece_count,
             plural(batch->piece_count));
    if (plan->compute)
        text_add(text, "%" PRId64 " work group%s\n", launch->extent, plural(launch->extent));
    else
        text_add(text, "%" PRId64 " x %" PRId64 " texels\n", launch->draw.right - launch->draw.left,
                 launch->extent);
    if (MAY_COMPUTE && launch->kind == LAUNCH_TILES)
        explain_tile(launch->tile, text);
    for (int i = 0; i < batch->binding_count; i++) {
        const Binding *binding = &batch->bindings[i];
        bool is_buffer = tensor_is_buffer(&plan->tensors[binding->tensor]);
        text_add(text, "%s%s is %s", i ? ", " : "    ",
                 !is_buffer && binding->is_written
                     ? "result"
                     : phrase("%s%d", is_buffer ? "buffer" : "texture", binding->slot).text,
                 device_tensor_text(plan, binding->tensor).text);
    }
    text_add(text, "\n    args:");
    for (int i = 0; i < launch->arg_count; i++)
        text_add(text, "%s%" PRId32,
                 i % 4 ? ", "
                 : i   ? ") ("
                       : " (",
                 (int32_t)launch->args[i].value);
    text_add(text, ")\n");
}

void launch_plan_explain(const LaunchPlan *plan, Text *text) {
    text_add(text, "%d pass%s, %d shader%s", plan->pass_count, plan->pass_count == 1 ? "" : "es",
             plan->shader_count, plural(plan->shader_count));
    if (plan->scratch_bytes)
        text_add(text, ", staged through %s of scratch", bytes_text(plan->scratch_bytes).text);
    text_add(text, "\n");
    for (int i = 0; i < plan->pass_count; i++) {
        const LaunchPass *pass = &plan->passes[i];
        text_add(text, "pass %d: %" PRId64 " launch%s", i + 1, pass->launch_count,
                 pass->launch_count == 1 ? "" : "es");
        explain_staging(pass->lowered.staged, pass->lowered.reason, text);
        for (int j = 0; j < pass->launch_count && j < MAX_LISTED; j++)
            explain_launch(plan, &pass->launches[j], text);
        if (pass->launch_count > MAX_LISTED)
            text_add(text, "  and %" PRId64 " more\n", pass->launch_count - MAX_LISTED);
    }
    for (int i = 0; i < plan->shader_count && i < MAX_SHOWN; i++)
        text_add(text, "\n// ---- shader %d\n%s// ---- end\n", i + 1, plan->shaders[i].source);
    if (plan->vertex_shader)
        text_add(text, "\n// ---- the vertex shader\n%s// ---- end\n", plan->vertex_shader);
    if (plan->shader_count > MAX_SHOWN)
        text_add(text, "\nand %d more shaders\n", plan->shader_count - MAX_SHOWN);
}
