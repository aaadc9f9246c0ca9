#include "files/map/build.h"

#include <stdlib.h>

enum { MAX_TOGETHER = 4096 };

MapGraph build_new(Mapping *mapping, bool is_trial) {
    mapping->builds++;
    return (MapGraph){.mapping = mapping, .graph = rst_graph_new(NULL), .is_trial = is_trial};
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it */
bool build_use(MapGraph *build, RuleUse *use) {
    if (use->build == build->mapping->builds)
        return true;
    rst_named_value *values = calloc((size_t)use->input_count, sizeof *values);
    for (int i = 0; values && i < use->input_count; i++)
        values[i] = (rst_named_value){use->names[i], build_tensor(build, use->inputs[i])};
    if (!values)
        return files_out_of_memory(build->mapping->files);
    use->build = build->mapping->builds;
    use->results = rst_parse_with(build->graph, use->rule->expression, values, use->input_count);
    free(values);
    return !build->mapping->files->error.status;
}

rst_value build_tensor(MapGraph *build, const MappedTensor *tensor) {
    const rst_tensor *type = &tensor->tensor;
    if (build->is_trial)
        return rst_input(build->graph, NULL, type->dtype, (rst_dims){type->shape, type->rank});
    if (tensor->use) /* the cast makes a number of Python's an array */
        return build_use(build, tensor->use) && !rst_graph_status(build->graph, NULL)
                   ? rst_astype(tensor->use->results.values[tensor->output], type->dtype)
                   : NULL;
    Entry **inputs = arena_grow(&build->mapping->files->arena, build->inputs, build->input_count,
                                sizeof(Entry *));
    if (!inputs)
        return NULL;
    (build->inputs = inputs)[build->input_count++] = tensor->entry;
    return entry_input(tensor->entry, build->graph, NULL);
}
/* NOLINTEND(misc-no-recursion) */

bool mapping_plan(void *context, OutputTensor *const *items, int64_t count,
                  OutputPlan *output_plan) {
    Mapping *mapping = context;
    Files *files = mapping->files;
    const Entry *entry = mapping->tensors[items[0]->origin]->entry;
    int64_t taken = 1; /* those that come from one tensor read it together */
    while (taken < min64(count, MAX_TOGETHER) &&
           mapping->tensors[items[taken]->origin]->entry == entry)
        taken++;
    rst_value *values = ARENA_NEW(&files->arena, rst_value, taken);
    MapGraph build = build_new(mapping, false);
    for (int64_t i = 0; values && i < taken; i++)
        values[i] = build_tensor(&build, mapping->tensors[items[i]->origin]);
    bool done = !files->error.status && !rst_graph_status(build.graph, &files->error) &&
                output_plan_init(output_plan, build.inputs, build.input_count, values, items, taken,
                                 mapping->options);
    rst_graph_free(build.graph);
    return done;
}
