/* A script, for people. */
#include "shader/writer.h"

enum { MOST_LISTED = 8, MOST_SHOWN = 4 };

static Phrase store_text(const Script *script, int store) {
    const Job *job = script->job;
    if (store >= constants_store(script))
        return phrase(store == constants_store(script) ? "constants" : "indices");
    bool is_input = store < job->input_count;
    return buffer_text(job,
                       is_input                           ? store
                       : store < scratch_store(script, 0) ? store - job->input_count
                                                          : SCRATCH,
                       is_input);
}

static void explain_launch(const Script *script, const Launch *launch, Text *text) {
    const Batch *batch = &launch->batch;
    int64_t bytes = 0;
    for (int i = 0; i < batch->piece_count; i++)
        bytes += piece_bytes(&batch->pieces[i]);
    text_add(text, "  shader %d, %s: %s to %s in %d region%s, ", launch->shader + 1, launch->method,
             bytes_text(bytes).text, store_text(script, batch->bindings[0].store).text,
             batch->piece_count, plural(batch->piece_count));
    if (script->compute)
        text_add(text, "%" PRId64 " work group%s\n", launch->groups, plural(launch->groups));
    else
        text_add(text, "%" PRId64 " x %" PRId64 " texels\n", launch->right - launch->left,
                 launch->bottom - launch->top);
    for (int i = 1; i < batch->binding_count; i++) {
        const Binding *binding = &batch->bindings[i];
        text_add(text, "%s%s%d is %s", i > 1 ? ", " : "    ",
                 store_is_buffer(&script->stores[binding->store]) ? "buffer" : "texture",
                 binding->slot, store_text(script, binding->store).text);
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

void script_explain(const Script *script, Text *text) {
    text_add(text, "%d pass%s, %d shader%s", script->pass_count,
             script->pass_count == 1 ? "" : "es", script->shader_count,
             plural(script->shader_count));
    if (script->scratch_bytes)
        text_add(text, ", staged through %s of scratch", bytes_text(script->scratch_bytes).text);
    text_add(text, "\n");
    for (int i = 0; i < script->pass_count; i++) {
        const ScriptPass *pass = &script->passes[i];
        text_add(text, "pass %d: %" PRId64 " launch%s", i + 1, pass->launch_count,
                 pass->launch_count == 1 ? "" : "es");
        explain_staging(pass->lowered.staged, pass->lowered.reason, text);
        for (int j = 0; j < pass->launch_count && j < MOST_LISTED; j++)
            explain_launch(script, &pass->launches[j], text);
        if (pass->launch_count > MOST_LISTED)
            text_add(text, "  and %" PRId64 " more\n", pass->launch_count - MOST_LISTED);
    }
    for (int i = 0; i < script->shader_count && i < MOST_SHOWN; i++)
        text_add(text, "\n// ---- shader %d\n%s// ---- end\n", i + 1, script->shaders[i].source);
    if (!script->compute && script->shader_count)
        text_add(text, "\n// ---- the vertex shader\n%s// ---- end\n", vertex_shader);
    if (script->shader_count > MOST_SHOWN)
        text_add(text, "\nand %d more shaders\n", script->shader_count - MOST_SHOWN);
}
