#include "registry/builtin.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "api/options.h"

const Node *refuse(KernelBuilder *builder, const char *format, ...) {
    char message[sizeof builder->graph->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (graph_ok(builder->graph))
        error_set(&builder->graph->error, RST_ERROR_VALUE, "%s", message);
    return graph_failed(builder->graph);
}

const Node *builder_input(KernelBuilder *builder, const char *name) {
    for (int i = 0; i < builder->graph->input_count; i++)
        if (builder->call->inputs[i].name && strcmp(builder->call->inputs[i].name, name) == 0)
            return builder->graph->inputs[i];
    return refuse(builder, "the input '%s' is missing", name);
}

const rst_attribute *builder_attribute(const KernelBuilder *builder, const char *name) {
    for (int64_t i = 0; i < builder->call->attribute_count; i++)
        if (builder->call->attributes[i].name &&
            strcmp(builder->call->attributes[i].name, name) == 0)
            return &builder->call->attributes[i];
    return NULL;
}

static const rst_attribute *find(KernelBuilder *builder, const char *name, Presence need) {
    const rst_attribute *attribute = builder_attribute(builder, name);
    if (!attribute && need == REQUIRED)
        refuse(builder, "the attribute '%s' is missing", name);
    return attribute;
}

bool read_integer(KernelBuilder *builder, const char *name, Presence need, int64_t *integer) {
    const rst_attribute *attribute = find(builder, name, need);
    if (attribute && attribute->kind != RST_INTEGER)
        refuse(builder, "the attribute '%s' must be an integer", name);
    else if (attribute)
        *integer = attribute->integer;
    return graph_ok(builder->graph);
}

bool read_integers(KernelBuilder *builder, const char *name, Presence need, rst_dims *integers) {
    const rst_attribute *attribute = find(builder, name, need);
    if (attribute && attribute->kind == RST_INTEGER)
        *integers = (rst_dims){&attribute->integer, 1};
    else if (attribute && attribute->kind == RST_INTEGERS && attribute->integers.count >= 0 &&
             (attribute->integers.values || !attribute->integers.count))
        *integers = attribute->integers;
    else if (attribute)
        refuse(builder, "the attribute '%s' must be a list of integers", name);
    return graph_ok(builder->graph);
}

bool read_either(KernelBuilder *builder, const char *name, Presence need, const char *first,
                 const char *second, bool *is_second) {
    const rst_attribute *attribute = find(builder, name, need);
    const char *text = !attribute                                       ? first
                       : attribute->kind == RST_TEXT && attribute->text ? attribute->text
                                                                        : "";
    *is_second = strcmp(text, second) == 0;
    if (!*is_second && strcmp(text, first) != 0)
        refuse(builder, "the attribute '%s' is '%.40s' but must be '%s' or '%s'", name, text, first,
               second);
    return graph_ok(builder->graph);
}

static void build(KernelBuilder *builder, const Builtin *builtin) {
    for (int64_t i = 0; i < builder->call->input_count && graph_ok(builder->graph); i++) {
        const rst_tensor *tensor = &builder->call->inputs[i].tensor;
        rst_input(builder->graph, NULL, tensor->dtype, (rst_dims){tensor->shape, tensor->rank});
    }
    const Node *x = builtin->input ? builder_input(builder, builtin->input) : NULL;
    const Node *result = graph_ok(builder->graph) ? builtin->build(builder, x) : NULL;
    if (result && graph_ok(builder->graph)) {
        builder->outputs = arena_copy(&builder->graph->arena, &result, 1, sizeof(const Node *));
        builder->output_count = 1;
    }
}

static bool ask_for_outputs(const KernelBuilder *builder, rst_tensor *outputs, rst_error *error) {
    for (int64_t i = 0; i < builder->output_count; i++) {
        outputs[i] = rst_value_tensor(builder->outputs[i]);
        outputs[i].data = builder->call->output(builder->call->context, i, &outputs[i]);
        if (!outputs[i].data && builder->outputs[i]->elements)
            return fail(error, RST_ERROR_MEMORY,
                        "out of memory: the caller gave none for output %" PRId64, i);
    }
    return true;
}

static void plan_and_run(const KernelBuilder *builder, rst_options options, rst_error *error) {
    const rst_call *call = builder->call;
    rst_tensor *inputs =
        ARENA_NEW(&builder->graph->arena, rst_tensor, call->input_count + builder->output_count);
    if (rst_graph_status(builder->graph, error) != RST_OK || !inputs || !builder->output_count)
        return;
    for (int64_t i = 0; i < call->input_count; i++)
        inputs[i] = call->inputs[i].tensor;
    options.inputs = inputs;
    rst_plan *plan = rst_plan_new(builder->outputs, builder->output_count, &options, error);
    if (plan && ask_for_outputs(builder, inputs + call->input_count, error))
        rst_plan_run(plan, inputs, inputs + call->input_count, error);
    rst_plan_free(plan);
}

rst_status builtin_run(const rst_kernel *kernel, const rst_call *call, rst_error *error) {
    const Builtin *builtin = kernel->context;
    Settings settings;
    rst_options options;
    if (!options_read(&options, call->options, error) ||
        !settings_init(&settings, &options, NULL, error))
        return error->status;
    options.backend = kernel->backend;
    options.outputs = NULL;

    KernelBuilder builder = {call, rst_graph_new(options.allocator), NULL, 0};
    if (builder.graph)
        build(&builder, builtin);
    if (rst_graph_status(builder.graph, error) == RST_OK)
        plan_and_run(&builder, options, error);
    rst_graph_free(builder.graph);
    if (error->status != RST_OK) {
        rst_error cause = *error;
        error_set(error, cause.status, "%s: %s", builtin->name, cause.message);
    }
    return error->status;
}
