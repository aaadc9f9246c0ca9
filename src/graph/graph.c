/* The life of a graph. */
#include "graph/ops.h"

rst_graph *rst_graph_new(const rst_allocator *allocator) {
    rst_error error = {0};
    bool usable = allocator_check(allocator, &error);
    Arena arena = arena_new(usable ? allocator : NULL, &error);
    rst_graph *graph = ARENA_NEW(&arena, rst_graph, 1);
    if (!graph)
        return NULL;
    graph->arena = arena;
    graph->arena.error = &graph->error;
    graph->error = error;
    graph->failed.graph = graph;
    graph->failed_value = &graph->failed;
    atomic_init(&graph->owners, 1);
    return graph;
}

void graph_retain(rst_graph *graph) {
    atomic_fetch_add(&graph->owners, 1);
}

bool same_graph(const char *who, const Node *a, const Node *b) {
    const Node *either = a ? a : b;
    if (node_ok(either) && (!a || !b || a->graph != b->graph))
        error_set(&either->graph->error, RST_ERROR_VALUE,
                  "%s: the arguments are not values of one graph", who);
    return node_ok(a) && b;
}

bool graph_spend(rst_graph *graph, const char *who, int64_t work) {
    enum { MAX_WORK = 1 << 25 };
    if (work > MAX_WORK - graph->work_done)
        return fail(
            &graph->error, RST_ERROR_LIMIT,
            "%s: computing the graph's constants passes the limit of %d operations on elements",
            who, MAX_WORK);
    graph->work_done += work;
    return true;
}

void rst_graph_free(rst_graph *graph) {
    if (graph && atomic_fetch_sub(&graph->owners, 1) == 1)
        arena_free(&graph->arena);
}

rst_status rst_graph_status(const rst_graph *graph, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (graph)
        *error = graph->error;
    else
        error_set(error, RST_ERROR_MEMORY,
                  "out of memory, or no graph was made: the graph is NULL");
    return error->status;
}

rst_tensor rst_value_tensor(rst_value value) {
    if (!value)
        return (rst_tensor){0};
    return (rst_tensor){.dtype = value->dtype, .rank = value->rank, .shape = value->shape};
}

rst_value rst_input(rst_graph *graph, const char *name, rst_dtype dtype, rst_dims shape) {
    if (!graph_ok(graph))
        return graph_failed(graph);
    if (graph->input_count == RST_MAX_TENSORS)
        return graph_fail(graph, RST_ERROR_LIMIT, "input: a graph has at most %d inputs",
                          RST_MAX_TENSORS);
    const Node **inputs =
        arena_grow(&graph->arena, graph->inputs, graph->input_count, sizeof(const Node *));
    if (!inputs)
        return graph_failed(graph);
    graph->inputs = inputs;
    const Node *input = node_input(graph, name, dtype, shape);
    if (node_ok(input))
        inputs[graph->input_count++] = input;
    return input;
}
