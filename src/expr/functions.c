/* NumPy's names and signatures for the operations. */
#include "expr/call.h"
#include "graph/ops.h"

/* Each of these reads argument `i`. */

static bool is_none(const Call *call, int i) {
    return !call->arguments[i] || call->arguments[i]->kind == VALUE_NONE;
}

static bool get_array(const Call *call, int i, const Node **array) {
    return value_array(call->source, call->arguments[i], call->function->name,
                       call->function->parameters[i], array);
}

/* Leaves `integer` as it is if the argument was not given. */
static bool get_integer(const Call *call, int i, int64_t *integer) {
    return !call->arguments[i] ||
           value_integer(call->source, call->arguments[i], call->function->name,
                         call->function->parameters[i], integer);
}

static bool get_dims(const Call *call, int i, rst_dims *dims) {
    return value_dims(call->source, call->arguments[i], call->function->name,
                      call->function->parameters[i], dims);
}

/* Every axis, from the last. */
static rst_dims reversed_axes(const Node *x, int64_t *axes) {
    for (int i = 0; i < x->rank; i++)
        axes[i] = x->rank - 1 - i;
    return (rst_dims){axes, x->rank};
}

static const Node *transpose_all(const Node *x) {
    int64_t axes[RST_MAX_RANK];
    return rst_transpose(x, reversed_axes(x, axes));
}

static bool apply_to_axes(const Call *call, Value *result,
                          rst_value operation(rst_value, rst_dims)) {
    const Node *x;
    if (!get_array(call, 0, &x))
        return false;
    int64_t all[RST_MAX_RANK];
    rst_dims axes = reversed_axes(x, all);
    return (is_none(call, 1) || get_dims(call, 1, &axes)) &&
           value_set_array(result, operation(x, axes));
}

static bool transpose(const Call *call, Value *result) {
    return apply_to_axes(call, result, rst_transpose);
}

static bool flip(const Call *call, Value *result) {
    return apply_to_axes(call, result, rst_flip);
}

static bool get_fortran_order(const Call *call, int i, bool *fortran) {
    *fortran = false;
    if (is_none(call, i))
        return true;
    const Value *order = call->arguments[i];
    int letter =
        order->kind == VALUE_STRING && order->string.length == 1 ? *order->string.at | 0x20 : 0;
    *fortran = letter == 'f';
    return letter == 'c' || letter == 'f' ||
           source_fail(call->source, order->at, RST_ERROR_VALUE, "%s: order must be 'C' or 'F'",
                       call->function->name);
}

static bool reshape(const Call *call, Value *result) {
    const Node *x;
    rst_dims shape;
    bool fortran;
    if (!get_array(call, 0, &x) || !get_dims(call, 1, &shape) ||
        !get_fortran_order(call, 2, &fortran) || !value_set_array(result, rst_reshape(x, shape)))
        return false;
    if (!fortran)
        return true;
    /* Fortran order is C order with the axes reversed on both sides. */
    const Node *reversed = transpose_all(result->array);
    return value_set_array(result,
                           transpose_all(rst_reshape(transpose_all(x), node_shape(reversed))));
}

static bool concatenate(const Call *call, Value *result) {
    Source *source = call->source;
    const Value *arrays = call->arguments[0];
    if (!is_sequence(arrays))
        return source_fail(source, arrays->at, RST_ERROR_TYPE,
                           "%s: arrays needs a list such as [a, b], not %s", call->function->name,
                           value_kind_text(arrays));
    bool flatten = call->arguments[1] && is_none(call, 1);
    int64_t axis = 0;
    const Node **parts = ARENA_NEW(&source->arena, const Node *, arrays->count);
    if (!parts || !(flatten || get_integer(call, 1, &axis)))
        return false;
    for (int i = 0; i < arrays->count; i++) {
        if (!value_array(source, &arrays->items[i], call->function->name, "each item", &parts[i]))
            return false;
        if (flatten)
            parts[i] = rst_reshape(parts[i], RST_DIMS(-1));
    }
    return value_set_array(result, rst_concat(source->graph, parts, arrays->count, axis));
}

/* The arguments that all splits have, and room for their parts. */
typedef struct {
    const Node *x;
    rst_dims numbers;
    int64_t axis;
    const Node **parts;
} Split;

static bool split_read(const Call *call, Split *split) {
    split->axis = 0;
    return get_array(call, 0, &split->x) && get_dims(call, 1, &split->numbers) &&
           get_integer(call, 2, &split->axis);
}

static bool split_reserve(const Call *call, Split *split, int64_t count, Value *result) {
    Source *source = call->source;
    return part_count_check(call->function->name, count, &source->graph->error) &&
           (split->parts = ARENA_NEW(&source->arena, const Node *, count)) &&
           sequence_new(source, result, VALUE_LIST, count);
}

static bool split_finish(const Split *split, Value *result) {
    for (int i = 0; i < result->count; i++)
        if (!value_set_array(&result->items[i], split->parts[i]))
            return false;
    return true;
}

static bool split(const Call *call, Value *result) {
    Split split;
    if (!split_read(call, &split))
        return false;
    bool at_cuts = is_sequence(call->arguments[1]);
    int64_t count = at_cuts ? split.numbers.count + 1 : split.numbers.values[0];
    if (!split_reserve(call, &split, count, result))
        return false;
    if (at_cuts)
        rst_split_at(split.x, split.numbers, split.axis, split.parts);
    else
        rst_split(split.x, count, split.axis, split.parts);
    return split_finish(&split, result);
}

static bool split_sizes(const Call *call, Value *result) {
    const Value *sizes = call->arguments[1];
    if (!is_sequence(sizes))
        return source_fail(call->source, sizes->at, RST_ERROR_TYPE,
                           "split_sizes: sizes needs a list such as [4, -1], not %s",
                           value_kind_text(sizes));
    Split split;
    if (!split_read(call, &split) || !split_reserve(call, &split, split.numbers.count, result))
        return false;
    rst_split_sizes(split.x, split.numbers, split.axis, split.parts);
    return split_finish(&split, result);
}

static bool set_integer(Value *value, int64_t integer) {
    *value = (Value){.kind = VALUE_INTEGER, .at = value->at, .integer = integer};
    return true;
}

static bool shape(const Call *call, Value *result) {
    const Node *x = call->arguments[0]->array;
    if (!sequence_new(call->source, result, VALUE_TUPLE, x->rank))
        return false;
    for (int i = 0; i < x->rank; i++)
        set_integer(&result->items[i], x->shape[i]);
    return true;
}

static bool ndim(const Call *call, Value *result) {
    return set_integer(result, call->arguments[0]->array->rank);
}

static bool size(const Call *call, Value *result) {
    return set_integer(result, call->arguments[0]->array->elements);
}

const Function functions[] = {
    {FUNCTION, 1, "concat", {"arrays", "axis"}, concatenate},
    {FUNCTION, 1, "concatenate", {"arrays", "axis"}, concatenate},
    {FUNCTION, 1, "flip", {"m", "axis"}, flip},
    {FUNCTION, 1, "permute_dims", {"a", "axes"}, transpose},
    {FUNCTION, 2, "reshape", {"a", "shape", "order"}, reshape},
    {FUNCTION, 2, "split", {"ary", "indices_or_sections", "axis"}, split},
    {FUNCTION, 2, "split_sizes", {"x", "sizes", "axis"}, split_sizes},
    {FUNCTION, 1, "transpose", {"a", "axes"}, transpose},
    {METHOD, 2, "reshape", {"self", "shape", "order"}, reshape},
    {METHOD, 1, "transpose", {"self", "axes"}, transpose},
    {ATTRIBUTE, 1, "T", {"self"}, transpose},
    {ATTRIBUTE, 1, "ndim", {"self"}, ndim},
    {ATTRIBUTE, 1, "shape", {"self"}, shape},
    {ATTRIBUTE, 1, "size", {"self"}, size},
};
const int function_count = COUNT_OF(functions);
