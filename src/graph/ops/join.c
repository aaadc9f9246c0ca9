/* Operations that join tensors. */
#include "base/layouts/shape.h"
#include "base/numbers/dtype.h"
#include "graph/ops.h"

/* A copy of the list, to change, or NULL. */
static const Node **parts_copy(const char *who, rst_graph *graph, const rst_value *parts,
                               int64_t count) {
    if (!graph_ok(graph) || !part_count_check(who, count, &graph->error))
        return NULL;
    for (int i = 0; i < count; i++) {
        if (!parts || !parts[i] || parts[i]->graph != graph) {
            error_set(&graph->error, RST_ERROR_VALUE, "%s: input %d is not a value of this graph",
                      who, i);
            return NULL;
        }
    }
    return arena_copy(&graph->arena, parts, count, sizeof(rst_value));
}

/* `axis` may be -1, for none. */
static bool shapes_agree(const char *who, const Node *first, const Node *part, int index,
                         int axis) {
    bool same = part->rank == first->rank;
    for (int i = 0; same && i < first->rank; i++)
        same = i == axis || part->shape[i] == first->shape[i];
    if (same)
        return true;
    Phrase rule;
    Text text = text_over(rule.text, sizeof rule.text);
    text_add(&text, axis < 0 ? "all must be equal" : "only axis %d may differ", axis);
    return fail(&first->graph->error, RST_ERROR_VALUE,
                "%s: input %d has shape %s but input 0 has %s; %s", who, index,
                tuple_text(part->shape, part->rank).text,
                tuple_text(first->shape, first->rank).text, rule.text);
}

/* Opaque types and 8-bit floats mix with no other, and bfloat16 only with those that hold it or
 * that it holds. */
static bool types_mix(rst_dtype a, rst_dtype b) {
    a = dtype_native(a);
    b = dtype_native(b);
    if (a == b || dtype_family(a) > FAMILY_COMPLEX || dtype_family(b) > FAMILY_COMPLEX)
        return a == b;
    rst_dtype other = a == RST_BFLOAT16 ? b : a;
    return (a != RST_BFLOAT16 && b != RST_BFLOAT16) || dtype_size(other) == 1 ||
           (dtype_size(other) > 2 && dtype_family(other) >= FAMILY_FLOAT);
}

static const Node *join(const char *who, const Node **parts, int count, int64_t axis) {
    rst_graph *graph = parts[0]->graph;
    int along;
    if (graph_ok(graph) && !parts[0]->rank)
        return graph_fail(graph, RST_ERROR_VALUE, "%s: input 0 has rank 0, so no axis to join",
                          who);
    if (!graph_ok(graph) || !axis_resolve(who, axis, parts[0]->rank, &along, &graph->error))
        return graph_failed(graph);
    int odd = 0; /* the first bfloat16, which mixes with the fewest types */
    for (int i = count; i--;)
        odd = dtype_native(parts[i]->dtype) == RST_BFLOAT16 ? i : odd;
    for (int i = 0; i < count; i++) {
        if (!shapes_agree(who, parts[0], parts[i], i, along))
            return graph_failed(graph);
        if (!types_mix(parts[odd]->dtype, parts[i]->dtype))
            return graph_fail(graph, RST_ERROR_TYPE,
                              "%s: input %d has type %s but input %d has %s; no type holds both",
                              who, i, dtype_text(parts[i]->dtype).text, odd,
                              dtype_text(parts[odd]->dtype).text);
    }
    rst_dtype dtype = common_type(parts, count);
    for (int i = 0; i < count; i++)
        parts[i] = parts[i]->dtype == dtype ? parts[i] : promote(who, parts[i], dtype);
    return graph_ok(graph) ? node_concat(who, parts, count, along) : graph_failed(graph);
}

rst_value rst_concat(rst_graph *graph, const rst_value *parts, int64_t count, int64_t axis) {
    const Node **list = parts_copy("concat", graph, parts, count);
    return list ? join("concat", list, (int)count, axis) : graph_failed(graph);
}

rst_value rst_stack(rst_graph *graph, const rst_value *parts, int64_t count, int64_t axis) {
    const Node **list = parts_copy("stack", graph, parts, count);
    for (int i = 0; list && i < count; i++)
        if (graph_ok(graph) && shapes_agree("stack", parts[0], parts[i], i, -1))
            list[i] = expand("stack", parts[i], RST_DIMS(axis));
    return list ? join("stack", list, (int)count, axis) : graph_failed(graph);
}

/* Brings the parts up to `rank` as np.atleast_1d, 2d and 3d do. */
static const Node *stack_at_rank(const char *who, rst_graph *graph, const rst_value *parts,
                                 int64_t count, int rank) {
    const Node **list = parts_copy(who, graph, parts, count);
    if (!list)
        return graph_failed(graph);
    for (int i = 0; i < count; i++)
        while (graph_ok(graph) && list[i]->rank < rank)
            list[i] = expand(who, list[i], RST_DIMS(list[i]->rank == 2 ? 2 : 0));
    return join(who, list, (int)count, rank == 3 ? 2 : rank == 1 && list[0]->rank > 1);
}

rst_value rst_hstack(rst_graph *graph, const rst_value *parts, int64_t count) {
    return stack_at_rank("hstack", graph, parts, count, 1);
}

rst_value rst_vstack(rst_graph *graph, const rst_value *parts, int64_t count) {
    return stack_at_rank("vstack", graph, parts, count, 2);
}

rst_value rst_dstack(rst_graph *graph, const rst_value *parts, int64_t count) {
    return stack_at_rank("dstack", graph, parts, count, 3);
}
