#include <string.h>

#include "base/arith.h"
#include "base/shape.h"
#include "base/text.h"
#include "graph/graph.h"

/* Returns NULL on failure. */
static Node *node_new(rst_graph *graph, const char *who, NodeKind kind, rst_dtype dtype,
                      rst_dims shape) {
    if (graph->node_count == RST_MAX_NODES) {
        error_set(&graph->error, RST_ERROR_LIMIT, "%s: a graph has at most %d operations", who,
                  RST_MAX_NODES);
        return NULL;
    }
    int64_t elements;
    if (!shape_check(who, dtype, shape, &elements, &graph->error))
        return NULL;
    Node *node = ARENA_NEW(&graph->arena, Node, 1);
    if (!node)
        return NULL;
    *node = (Node){.graph = graph,
                   .kind = kind,
                   .id = graph->node_count++,
                   .dtype = dtype,
                   .rank = (int)shape.count,
                   .shape = arena_copy(&graph->arena, shape.values, shape.count, sizeof(int64_t)),
                   .elements = elements};
    return node;
}

static Node *unary_new(const Node *x, const char *who, NodeKind kind, rst_dtype dtype,
                       rst_dims shape) {
    Node *node = node_new(x->graph, who, kind, dtype, shape);
    if (node) {
        node->operand_count = 1;
        node->operands = arena_copy(&x->graph->arena, &x, 1, sizeof(const Node *));
    }
    return node;
}

/* A failed allocation has set the graph's error, so one check covers all parts of a node. */
static const Node *finish(const rst_graph *graph, const Node *node) {
    return graph_ok(graph) ? node : graph_failed(graph);
}

const Node *node_input(rst_graph *graph, const char *name, rst_dtype dtype, rst_dims shape) {
    Node *node = node_new(graph, name ? name : "input", NODE_INPUT, dtype, shape);
    if (node) {
        node->input.index = graph->input_count;
        if (name)
            node->input.name = arena_copy(&graph->arena, name, 1, strlen(name) + 1);
    }
    return finish(graph, node);
}

const Node *node_view(const char *who, const Node *x, rst_dims shape, View view) {
    Arena *arena = &x->graph->arena;
    Node *node = unary_new(x, who, NODE_VIEW, x->dtype, shape);
    if (node) {
        node->view.axes = arena_copy(arena, view.axes, node->rank, sizeof(ViewAxis));
        node->view.origin = arena_copy(arena, view.origin, x->rank, sizeof(int64_t));
    }
    return finish(x->graph, node);
}

const Node *node_reshape(const char *who, const Node *x, rst_dims shape) {
    if (x->kind == NODE_RESHAPE)
        x = x->operands[0];
    return finish(x->graph, unary_new(x, who, NODE_RESHAPE, x->dtype, shape));
}

const Node *node_concat(const char *who, const Node *const *parts, int count, int axis) {
    const Node *first = parts[0];
    rst_graph *graph = first->graph;
    const Node **operands = ARENA_NEW(&graph->arena, const Node *, count);
    int64_t *starts = ARENA_NEW(&graph->arena, int64_t, count + 1);
    if (!operands || !starts)
        return graph_failed(graph);

    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (parts[i]->shape[axis] == 0)
            continue;
        if (!checked_add(starts[kept], parts[i]->shape[axis], &starts[kept + 1]))
            return graph_fail(graph, RST_ERROR_LIMIT,
                              "%s: adding input %d's extent of %" PRId64 " to %" PRId64
                              " overflows the limit of 2^63 - 1",
                              who, i, parts[i]->shape[axis], starts[kept]);
        operands[kept++] = parts[i];
    }
    if (kept < 2)
        return kept ? operands[0] : first;

    int64_t shape[RST_MAX_RANK];
    memcpy(shape, first->shape, (size_t)first->rank * sizeof *shape);
    shape[axis] = starts[kept];
    Node *node = node_new(graph, who, NODE_CONCAT, first->dtype, (rst_dims){shape, first->rank});
    if (node) {
        node->operand_count = kept;
        node->operands = operands;
        node->concat.axis = axis;
        node->concat.starts = starts;
    }
    return finish(graph, node);
}

int concat_part_at(const Node *concat, int64_t position) {
    int low = 0, high = concat->operand_count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(concat->concat.starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

const Node *node_step(const char *who, const Node *x, StepKind step, rst_dtype dtype) {
    Node *node = unary_new(x, who, NODE_STEP, dtype, node_shape(x));
    if (node)
        node->step = step;
    return finish(x->graph, node);
}
