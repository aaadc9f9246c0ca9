/* A launch plan, for people. */
#include "shader/writer.h"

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

static void explain_launch(const LaunchPlan *plan, const Launch *launch, Text *text) {
    const Batch *batch = &launch->batch;
    int64_t bytes = 0;
    for (int i = 0; i < batch->piece_count; i++)
        bytes += piece_bytes(&batch->pieces[i]);
    text_add(text, "  shader %d, %s: %s to %s in %d region%s, ", launch->shader + 1, launch->method,
             bytes_text(bytes).text, device_tensor_text(plan, batch->bindings[0].tensor).text,
             batch->piece_count, plural(batch->piece_count));
    if (plan->compute)
        text_add(text, "%" PRId64 " work group%s\n", launch->groups, plural(launch->groups));
    else
        text_add(text, "%" PRId64 " x %" PRId64 " texels\n", launch->right - launch->left,
                 launch->bottom - launch->top);
    for (int i = 1; i < batch->binding_count; i++) {
        const Binding *binding = &batch->bindings[i];
        text_add(text, "%s%s%d is %s", i > 1 ? ", " : "    ",
                 tensor_is_buffer(&plan->tensors[binding->tensor]) ? "buffer" : "texture",
                 binding->slot, device_tensor_text(plan, binding->tensor).text);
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
    if (!plan->compute && plan->shader_count)
        text_add(text, "\n// ---- the vertex shader\n%s// ---- end\n", vertex_shader);
    if (plan->shader_count > MAX_SHOWN)
        text_add(text, "\nand %d more shaders\n", plan->shader_count - MAX_SHOWN);
}
