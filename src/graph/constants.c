#include "graph/constants.h"

#include <string.h>

#include "base/arith.h"
#include "base/numbers/element.h"
#include "base/numbers/floats.h"
#include "graph/evaluate.h"
#include "graph/ops.h"

const Node *constant_fold(const char *who, const Node *x) {
    if (!node_ok(x) || x->kind == NODE_CONSTANT)
        return x;
    rst_graph *graph = x->graph;
    int64_t work = 0;
    if (!graph_spend(graph, who,
                     checked_mul(x->elements, x->depth.work + dtype_size(x->dtype) / 8, &work)
                         ? work
                         : INT64_MAX))
        return graph_failed(graph);
    uint8_t *data;
    const Node *folded = node_constant(graph, who, x->dtype, node_shape(x), &data);
    Arena arena = arena_new(&graph->arena.allocator, &graph->error);
    Evaluator evaluator = {.operands = &(Operands){0}};
    if (graph_ok(graph) && evaluator_reserve(&evaluator, x->depth, &arena))
        evaluate_all(&evaluator, x, data);
    arena_free(&arena);
    return graph_ok(graph) ? folded : graph_failed(graph);
}

const Node *constant_weak(rst_graph *graph, rst_dtype dtype, const void *value) {
    uint8_t *data;
    Node *node =
        graph_ok(graph) ? node_constant(graph, "constant", dtype, RST_NO_DIMS, &data) : NULL;
    if (!node || !graph_ok(graph))
        return graph_failed(graph);
    memcpy(data, value, (size_t)dtype_size(dtype));
    node->is_weak = true;
    return node;
}

const Node *constant_integers(rst_graph *graph, rst_dims values) {
    return rst_constant(graph, &(rst_tensor){.data = (void *)values.values,
                                             .dtype = RST_INT64,
                                             .rank = 1,
                                             .shape = &values.count});
}

bool weak_convert(const char *who, uint8_t *element, rst_dtype from, rst_dtype to,
                  rst_error *error) {
    if (dtype_family(to) == FAMILY_OPAQUE)
        return fail(error, RST_ERROR_TYPE, "%s: a number cannot become %s", who,
                    dtype_text(to).text);
    rst_dtype native = dtype_native(to);
    bool fits = true;
    double real = 0;
    FloatMode mode = float_mode_standard();
    if (dtype_is_integer(to)) {
        int64_t integer = element_integer(element, from == RST_FLOAT64 ? RST_INT64 : from);
        memcpy(&real, element, sizeof real);
        fits = from == RST_FLOAT64
                   ? real - (double)integer_least(native) > -1 &&
                         real < (double)integer_greatest(native) + 1
                   : integer >= integer_least(native) &&
                         (integer < 0 || (uint64_t)integer <= integer_greatest(native));
        if (!fits && from == RST_FLOAT64)
            error_set(error, RST_ERROR_VALUE, "%s: %g is out of range for %s", who, real,
                      dtype_text(native).text);
        else if (!fits)
            error_set(error, RST_ERROR_VALUE, "%s: the integer %" PRId64 " is out of range for %s",
                      who, integer, dtype_text(native).text);
    } else if (to != RST_BOOL) { /* Python makes a double of an integer first */
        element_cast(element, from, RST_FLOAT64);
        from = RST_FLOAT64;
    }
    element_cast(element, from, native);
    if (to != native)
        element_step(element, STEP_SWAP_BYTES, native, to, NULL);
    float_mode_restore(mode);
    return fits;
}

rst_value rst_integer(rst_graph *graph, int64_t value) {
    return constant_weak(graph, RST_INT64, &value);
}

rst_value rst_real(rst_graph *graph, double value) {
    return constant_weak(graph, RST_FLOAT64, &value);
}

rst_value rst_constant(rst_graph *graph, const rst_tensor *tensor) {
    if (!graph_ok(graph))
        return graph_failed(graph);
    if (!tensor)
        return graph_fail(graph, RST_ERROR_VALUE, "constant: the tensor is NULL");
    Layout layout;
    if (!layout_init(&layout, tensor, "constant", &graph->arena) ||
        !data_check(&layout, tensor, HOST_ONLY, "constant", &graph->error))
        return graph_failed(graph);
    uint8_t *data;
    const Node *node = node_constant(graph, "constant", layout.dtype,
                                     (rst_dims){layout.shape, layout.rank}, &data);
    if (!graph_ok(graph))
        return graph_failed(graph);
    Node input = {.kind = NODE_INPUT,
                  .dtype = node->dtype,
                  .rank = node->rank,
                  .shape = node->shape,
                  .elements = node->elements};
    if (layout.c_order && layout.elements)
        memcpy(data, tensor->data, (size_t)layout.high);
    else
        evaluate_all(&(Evaluator){&layout, .operands = &(Operands){.inputs = tensor}}, &input,
                     data);
    return node;
}

rst_value rst_zeros(rst_graph *graph, rst_dims shape, rst_dtype dtype) {
    uint8_t *data;
    if (!graph_ok(graph) || !graph_spend(graph, "zeros", dtype_size(dtype) / 8))
        return graph_failed(graph);
    const Node *zero = node_constant(graph, "zeros", dtype, RST_NO_DIMS, &data);
    return graph_ok(graph) ? broadcast("zeros", zero, shape) : graph_failed(graph);
}

rst_value rst_full(rst_dims shape, rst_value fill, rst_dtype dtype) {
    return broadcast("full", convert("full", fill, dtype), shape);
}
