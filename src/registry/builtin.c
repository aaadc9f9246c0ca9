#include "registry/builtin.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "api/options.h"

const Node *refuse(Building *building, const char *format, ...) {
    char message[sizeof building->graph->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (graph_ok(building->graph))
        error_set(&building->graph->error, RST_ERROR_VALUE, "%s", message);
    return graph_failed(building->graph);
}

const Node *building_input(Building *building, const char *name) {
    for (int i = 0; i < building->graph->input_count; i++)
        if (building->call->inputs[i].name && strcmp(building->call->inputs[i].name, name) == 0)
            return building->graph->inputs[i];
    return refuse(building, "the input '%s' is missing", name);
}

const rst_attribute *building_attribute(const Building *building, const char *name) {
    for (int64_t i = 0; i < building->call->attribute_count; i++)
        if (building->call->attributes[i].name &&
            strcmp(building->call->attributes[i].name, name) == 0)
            return &building->call->attributes[i];
    return NULL;
}

static const rst_attribute *find(Building *building, const char *name, Need need) {
    const rst_attribute *attribute = building_attribute(building, name);
    if (!attribute && need == REQUIRED)
        refuse(building, "the attribute '%s' is missing", name);
    return attribute;
}

bool read_integer(Building *building, const char *name, Need need, int64_t *integer) {
    const rst_attribute *attribute = find(building, name, need);
    if (attribute && attribute->kind != RST_INTEGER)
        refuse(building, "the attribute '%s' must be an integer", name);
    else if (attribute)
        *integer = attribute->integer;
    return graph_ok(building->graph);
}

bool read_integers(Building *building, const char *name, Need need, rst_dims *integers) {
    const rst_attribute *attribute = find(building, name, need);
    if (attribute && attribute->kind == RST_INTEGER)
        *integers = (rst_dims){&attribute->integer, 1};
    else if (attribute && attribute->kind == RST_INTEGERS && attribute->integers.count >= 0 &&
             (attribute->integers.values || !attribute->integers.count))
        *integers = attribute->integers;
    else if (attribute)
        refuse(building, "the attribute '%s' must be a list of integers", name);
    return graph_ok(building->graph);
}

bool read_either(Building *building, const char *name, Need need, const char *first,
                 const char *second, bool *is_second) {
    const rst_attribute *attribute = find(building, name, need);
    const char *text = !attribute                                       ? first
                       : attribute->kind == RST_TEXT && attribute->text ? attribute->text
                                                                        : "";
    *is_second = strcmp(text, second) == 0;
    if (!*is_second && strcmp(text, first) != 0)
        refuse(building, "the attribute '%s' is '%.40s' but must be '%s' or '%s'", name, text,
               first, second);
    return graph_ok(building->graph);
}

static void build(Building *building, const Builtin *builtin) {
    for (int64_t i = 0; i < building->call->input_count && graph_ok(building->graph); i++) {
        const rst_tensor *tensor = &building->call->inputs[i].tensor;
        rst_input(building->graph, NULL, tensor->dtype, (rst_dims){tensor->shape, tensor->rank});
    }
    const Node *x = builtin->input ? building_input(building, builtin->input) : NULL;
    const Node *result = graph_ok(building->graph) ? builtin->build(building, x) : NULL;
    if (result && graph_ok(building->graph)) {
        building->outputs = arena_copy(&building->graph->arena, &result, 1, sizeof(const Node *));
        building->output_count = 1;
    }
}

static bool ask_for_outputs(const Building *building, rst_tensor *outputs, rst_error *error) {
    for (int64_t i = 0; i < building->output_count; i++) {
        outputs[i] = rst_value_tensor(building->outputs[i]);
        outputs[i].data = building->call->output(building->call->context, i, &outputs[i]);
        if (!outputs[i].data && building->outputs[i]->elements)
            return fail(error, RST_ERROR_MEMORY,
                        "out of memory: the caller gave none for output %" PRId64, i);
    }
    return true;
}

static void plan_and_run(const Building *building, rst_options options, rst_error *error) {
    const rst_call *call = building->call;
    rst_tensor *inputs =
        ARENA_NEW(&building->graph->arena, rst_tensor, call->input_count + building->output_count);
    if (rst_graph_status(building->graph, error) != RST_OK || !inputs || !building->output_count)
        return;
    for (int64_t i = 0; i < call->input_count; i++)
        inputs[i] = call->inputs[i].tensor;
    options.inputs = inputs;
    rst_plan *plan = rst_plan_new(building->outputs, building->output_count, &options, error);
    if (plan && ask_for_outputs(building, inputs + call->input_count, error))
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

    Building building = {call, rst_graph_new(options.allocator), NULL, 0};
    if (building.graph)
        build(&building, builtin);
    if (rst_graph_status(building.graph, error) == RST_OK)
        plan_and_run(&building, options, error);
    rst_graph_free(building.graph);
    if (error->status != RST_OK) {
        rst_error cause = *error;
        error_set(error, cause.status, "%s: %s", builtin->name, cause.message);
    }
    return error->status;
}
