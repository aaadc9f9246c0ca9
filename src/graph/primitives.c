#include <string.h>

#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/numbers/dtype.h"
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
    if ((graph->axis_count += shape.count) > RST_MAX_AXES) {
        error_set(&graph->error, RST_ERROR_LIMIT,
                  "%s: the ranks of a graph's operations add up to at most %d", who, RST_MAX_AXES);
        return NULL;
    }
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

/* The node keeps the list. */
static void set_operands(Node *node, const Node *const *operands, int count) {
    node->operands = operands;
    node->operand_count = count;
    node->is_constant = true;
    Depth *depth = &node->depth;
    for (int i = 0; operands && i < count; i++) {
        node->is_constant &= operands[i]->is_constant;
        depth->steps = (int)max64(depth->steps, operands[i]->depth.steps);
        depth->reinterpretations =
            (int)max64(depth->reinterpretations, operands[i]->depth.reinterpretations);
        depth->forks = (int)max64(depth->forks, operands[i]->depth.forks);
        int64_t work = operands[i]->depth.work + 1;
        depth->work = node->kind == NODE_STEP ? min64(depth->work + work, INT64_MAX / 4)
                                              : max64(depth->work, work);
    }
}

static Node *unary_new(const Node *x, const char *who, NodeKind kind, rst_dtype dtype,
                       rst_dims shape) {
    Node *node = node_new(x->graph, who, kind, dtype, shape);
    if (node)
        set_operands(node, arena_copy(&x->graph->arena, &x, 1, sizeof(const Node *)), 1);
    return node;
}

static void set_view(Node *node, const Node *x, View view) {
    node->view.axes = arena_copy(&x->graph->arena, view.axes, node->rank, sizeof(ViewAxis));
    node->view.origin = arena_copy(&x->graph->arena, view.origin, x->rank, sizeof(int64_t));
}

static void set_table(Node *node, Table table) {
    node->table.data = table.data;
    if (table.strides)
        node->table.strides =
            arena_copy(&node->graph->arena, table.strides, node->rank, sizeof(int64_t));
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

Node *node_constant(rst_graph *graph, const char *who, rst_dtype dtype, rst_dims shape,
                    uint8_t **data) {
    Node *node = node_new(graph, who, NODE_CONSTANT, dtype, shape);
    if (!node)
        return &graph->failed;
    int64_t strides[RST_MAX_RANK], bytes = dtype_size(dtype);
    for (int i = node->rank; i--; bytes *= shape.values[i])
        strides[i] = bytes;
    *data = ARENA_NEW(&graph->arena, uint8_t,
                      min64(bytes, INT64_MAX - TABLE_SPARE_BYTES) + TABLE_SPARE_BYTES);
    set_table(node, (Table){*data, strides});
    node->is_constant = true;
    return node;
}

static bool is_identity(const Node *x, rst_dims shape, View view) {
    bool same = shape.count == x->rank && !x->is_weak;
    for (int i = 0; same && i < x->rank; i++)
        same = shape.values[i] == x->shape[i] && !view.origin[i] &&
               view.axes[i].axes == UINT64_C(1) << i && view.axes[i].step == 1;
    return same;
}

const Node *node_view(const char *who, const Node *x, rst_dims shape, View view) {
    if (is_identity(x, shape, view))
        return x;
    Node *node = unary_new(x, who, NODE_VIEW, x->dtype, shape);
    if (node)
        set_view(node, x, view);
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
        set_operands(node, operands, kept);
        node->concat.axis = axis;
        node->concat.starts = starts;
    }
    return finish(graph, node);
}

const Node *node_step(const char *who, const Node *x, StepKind step, rst_dtype dtype,
                      Table constant) {
    Node *node = unary_new(x, who, NODE_STEP, dtype, node_shape(x));
    if (node) {
        node->step = step;
        node->who = who;
        node->depth.steps++;
        set_table(node, constant);
    }
    return finish(x->graph, node);
}

const Node *node_step_between(const char *who, const Node *const *operands, int count,
                              StepKind step, rst_dtype dtype) {
    rst_graph *graph = operands[0]->graph;
    Node *node = node_new(graph, who, NODE_STEP, dtype, node_shape(operands[0]));
    if (node) {
        set_operands(node, arena_copy(&graph->arena, operands, count, sizeof(rst_value)), count);
        node->step = step;
        node->who = who;
        node->depth.steps++;
        node->depth.forks++;
    }
    return finish(graph, node);
}

const Node *node_take(const Node *x, const Node *indices, rst_dims shape, View view, Table table,
                      Take take) {
    rst_graph *graph = x->graph;
    Node *node = node_new(graph, take.who, NODE_TAKE, x->dtype, shape);
    if (node) {
        set_operands(node,
                     arena_copy(&graph->arena, (rst_value[]){x, indices}, 2, sizeof(rst_value)),
                     table.data ? 1 : 2);
        set_view(node, x, view);
        set_table(node, table);
        node->take = take;
        node->take.slot = table.data ? -1 : graph->slot_count++;
    }
    return finish(graph, node);
}

const Node *node_reinterpret(const Node *x, rst_dtype dtype, rst_dims shape) {
    rst_graph *graph = x->graph;
    if (x->kind == NODE_REINTERPRET)
        x = x->operands[0];
    if (x->depth.reinterpretations == MAX_NESTED_VIEWS)
        return graph_fail(
            graph, RST_ERROR_LIMIT,
            "view: a chain may change the size of its elements this way at most %d times",
            MAX_NESTED_VIEWS);
    x = node_reshape("view", x, RST_DIMS(x->elements));
    Node *node = graph_ok(graph) ? unary_new(x, "view", NODE_REINTERPRET, dtype, shape) : NULL;
    if (node) {
        node->depth.reinterpretations++;
        node->depth.work = min64(node->depth.work, INT32_MAX) *
                           min64(ceil_div(dtype_size(dtype), dtype_size(x->dtype)) + 1, INT32_MAX);
    }
    return finish(graph, node);
}
