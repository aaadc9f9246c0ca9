/* Making a plan, and asking about it. */
#include "api/plan.h"

#include "api/aliasing.h"
#include "api/options.h"
#include "base/numbers/dtype.h"
#include "cpu/sys/machine.h"

enum { MAX_LISTED = 8 };

static bool check_outputs(const rst_value *outputs, int64_t count, rst_error *error) {
    if (!outputs || count < 1)
        return fail(error, RST_ERROR_VALUE, "plan: needs at least one output");
    if (rst_graph_status(outputs[0] ? outputs[0]->graph : NULL, error) != RST_OK || !outputs[0])
        return false;
    if (count > RST_MAX_TENSORS)
        return fail(error, RST_ERROR_LIMIT, "plan: %" PRId64 " outputs are above the limit of %d",
                    count, RST_MAX_TENSORS);
    for (int i = 1; i < count; i++)
        if (!outputs[i] || outputs[i]->graph != outputs[0]->graph)
            return fail(error, RST_ERROR_VALUE,
                        "plan: output %d is not a value of the same graph as output 0", i);
    return true;
}

/* The layout of a node's tensor: that of tensors[index], or C order if there are no tensors. */
static bool layout_for(Layout *layout, const Node *node, const rst_tensor *tensors,
                       const char *role, int index, Memories allowed, Arena *arena) {
    rst_tensor wanted = rst_value_tensor(node);
    const rst_tensor *given = tensors ? &tensors[index] : &wanted;
    if (given->rank == wanted.rank)
        wanted.strides = given->strides;
    wanted.memory = given->memory;
    wanted.data = given->data;
    Phrase who = tensors ? tensor_text(role, index) : (Phrase){"plan"};
    return memory_check(given, allowed, who.text, arena->error) &&
           layout_init(layout, &wanted, who.text, arena) &&
           (layout_matches(layout, given) ||
            layout_mismatch(layout, given, who.text, arena->error));
}

static bool job_init(Job *job, const rst_value *values, int count, const Settings *settings,
                     Arena *arena) {
    const rst_graph *graph = values[0]->graph;
    Memories allowed = settings->backend->memories;
    Layout *inputs = ARENA_NEW(arena, Layout, graph->input_count);
    const char **names = inputs ? ARENA_NEW(arena, const char *, graph->input_count) : NULL;
    Target *outputs = names ? ARENA_NEW(arena, Target, count) : NULL;
    if (!outputs)
        return false;
    for (int i = 0; i < graph->input_count; i++) {
        names[i] = graph->inputs[i]->input.name;
        if (!layout_for(&inputs[i], graph->inputs[i], settings->inputs, "input", i, allowed, arena))
            return false;
    }
    for (int i = 0; i < count; i++) {
        outputs[i].node = values[i];
        if (!layout_for(&outputs[i].layout, values[i], settings->outputs, "output", i, allowed,
                        arena) ||
            !output_layout_check(&outputs[i].layout, i, arena->error))
            return false;
    }
    *job = (Job){.inputs = inputs,
                 .input_names = names,
                 .outputs = outputs,
                 .input_count = graph->input_count,
                 .output_count = count};
    return job_collect_nodes(job, arena);
}

rst_plan *rst_plan_new(const rst_value *outputs, int64_t count, const rst_options *options,
                       rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    Settings settings;
    if (!check_outputs(outputs, count, error) ||
        !settings_init(&settings, options, &outputs[0]->graph->arena.allocator, error))
        return NULL;

    machine_add_steps();
    Arena arena = arena_new(&settings.resources.allocator, error);
    rst_plan *plan = ARENA_NEW(&arena, rst_plan, 1);
    if (!plan || !job_init(&plan->job, outputs, (int)count, &settings, &arena) ||
        !(plan->program = settings.backend->prepare(&plan->job, &settings.resources, &arena))) {
        arena_free(&arena);
        return NULL;
    }
    plan->arena = arena;
    plan->arena.error = NULL;
    plan->graph = outputs[0]->graph;

    plan->resources = settings.resources;
    graph_retain(plan->graph);
    return plan;
}

void rst_plan_free(rst_plan *plan) {
    if (plan) {
        program_release(plan->program);
        rst_graph_free(plan->graph);
        arena_free(&plan->arena);
    }
}

int64_t rst_plan_input_count(const rst_plan *plan) {
    return plan ? plan->job.input_count : 0;
}

int64_t rst_plan_output_count(const rst_plan *plan) {
    return plan ? plan->job.output_count : 0;
}

rst_tensor rst_plan_input(const rst_plan *plan, int64_t index) {
    if (index < 0 || index >= rst_plan_input_count(plan))
        return (rst_tensor){0};
    return layout_tensor(&plan->job.inputs[index], NULL);
}

rst_tensor rst_plan_output(const rst_plan *plan, int64_t index) {
    if (index < 0 || index >= rst_plan_output_count(plan))
        return (rst_tensor){0};
    return layout_tensor(&plan->job.outputs[index].layout, NULL);
}

int64_t rst_plan_scratch_size(const rst_plan *plan) {
    return plan ? plan->program->scratch_bytes : 0;
}

static void explain_tensor(const char *name, const Layout *layout, Text *text) {
    text_add(text, "%s: %s %s", name, dtype_text(layout->dtype).text,
             tuple_text(layout->shape, layout->rank).text);
    if (!layout->c_order)
        text_add(text, " by %s", tuple_text(layout->strides, layout->rank).text);
    text_add(text, "\n");
}

/* It is rarely meant, and costs twice the bytes of float32. */
static void explain_promotion(const Job *job, Text *text) {
    for (int id = 0; id < job->node_count; id++) {
        const Node *node = job->nodes[id];
        if (node && node->is_promotion && !node->is_constant && node->dtype == RST_FLOAT64) {
            text_add(text, "note: NumPy's rules promote this to float64. If float32 will do, use "
                           ".astype('float32') first, and give constant arrays that type\n");
            return;
        }
    }
}

size_t rst_plan_explain(const rst_plan *plan, char *data, size_t capacity) {
    Text text = text_over(data, capacity);
    if (!plan)
        return 0;
    const Job *job = &plan->job;
    for (int i = 0; i < job->input_count && i < MAX_LISTED; i++)
        explain_tensor(job->input_names[i] ? job->input_names[i] : tensor_text("input", i).text,
                       &job->inputs[i], &text);
    if (job->input_count > MAX_LISTED)
        text_add(&text, "(%d inputs in all)\n", job->input_count);
    for (int i = 0; i < job->output_count && i < MAX_LISTED; i++)
        explain_tensor(tensor_text("output", i).text, &job->outputs[i].layout, &text);
    if (job->output_count > MAX_LISTED)
        text_add(&text, "(%d outputs in all)\n", job->output_count);
    plan->program->backend->explain(plan->program, &plan->resources, &text);
    explain_promotion(job, &text);
    return text.length;
}
