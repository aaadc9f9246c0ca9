/* NumPy's signatures for constants and types. */
#include <math.h>

#include "base/arith.h"
#include "expr/functions/arguments.h"
#include "graph/ops.h"

bool value_convert(SourceText *source, const Value *value, const char *who, rst_dtype dtype,
                   Value *result) {
    if (value->kind == VALUE_ARRAY)
        return value_set_array(result,
                               cast(who, value->array, dtype ? dtype : value->array->dtype));
    return value_set_array(result, value_literal(source, value, who, dtype));
}

static bool array(const Call *call, Value *result) {
    const Value *object = call->arguments[0];
    rst_dtype dtype = 0;
    const Node **parts;
    int count;
    Value stacked = {.at = object->at};
    if (is_sequence(object) && object->count && object->items->kind == VALUE_ARRAY) {
        if (!get_parts(call, 0, &parts, &count) ||
            !value_set_array(&stacked, rst_stack(call->source->graph, parts, count, 0)))
            return false;
        object = &stacked;
    }
    return get_dtype(call, 1, &dtype) &&
           value_convert(call->source, object, call->function->name, dtype, result);
}

static bool ascontiguousarray(const Call *call, Value *result) {
    return array(call, result) &&
           (result->array->rank || value_set_array(result, rst_ravel(result->array)));
}

static bool zeros(const Call *call, Value *result) {
    rst_dims shape = RST_NO_DIMS;
    rst_dtype dtype = RST_FLOAT64;
    return get_dims(call, 0, &shape) && get_dtype(call, 1, &dtype) &&
           value_set_array(result, rst_zeros(call->source->graph, shape, dtype));
}

static bool full(const Call *call, Value *result) {
    rst_dims shape = RST_NO_DIMS;
    const Node *fill = NULL;
    rst_dtype dtype = 0;
    return get_dims(call, 0, &shape) && get_array(call, 1, &fill) && get_dtype(call, 2, &dtype) &&
           value_set_array(result, rst_full(shape, fill, dtype ? dtype : fill->dtype));
}

static bool astype(const Call *call, Value *result) {
    const Node *x = NULL;
    rst_dtype dtype = RST_FLOAT64;
    return get_array(call, 0, &x) && get_dtype(call, 1, &dtype) &&
           get_choice(call, 2, (const char *[]){"K", "C", "F", "A", NULL}, &(int){0}) &&
           value_set_array(result, rst_astype(x, dtype));
}

static bool view(const Call *call, Value *result) {
    const Node *x = call->arguments[0]->array;
    rst_dtype dtype = x->dtype;
    if (call->arguments[1] &&
        (call->arguments[1]->kind == VALUE_INTEGER || is_sequence(call->arguments[1])))
        return source_fail(call->source, call->arguments[1]->at, RST_ERROR_TYPE,
                           "view: in NumPy this takes a type; for a shape, use reshape");
    return get_dtype(call, 1, &dtype) && value_set_array(result, rst_view(x, dtype));
}

static bool byteswap(const Call *call, Value *result) {
    return value_set_array(result, rst_byteswap(call->arguments[0]->array));
}

static bool set_dtype(Value *value, rst_dtype dtype) {
    *value = (Value){.kind = VALUE_DTYPE, .at = value->at, .dtype = dtype};
    return true;
}

static bool dtype_from(const Call *call, Value *result) {
    rst_dtype dtype = RST_FLOAT64;
    return get_dtype(call, 0, &dtype) && set_dtype(result, dtype);
}

static bool dtype_of(const Call *call, Value *result) {
    return set_dtype(result, call->arguments[0]->array->dtype);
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

static bool length(const Call *call, Value *result) {
    const Value *value = call->arguments[0];
    if (!is_sequence(value) && (value->kind != VALUE_ARRAY || !value->array->rank))
        return source_fail(call->source, value->at, RST_ERROR_TYPE,
                           "len: needs a list, or an array with an axis");
    return set_integer(result, is_sequence(value) ? value->count : value->array->shape[0]);
}

static bool special_float(const Call *call, Value *result) {
    int which = 0;
    if (is_none(call, 0) ||
        !get_choice(call, 0, (const char *[]){"nan", "inf", "-inf", NULL}, &which))
        return graph_ok(call->source->graph) &&
               source_fail(call->source, result->at, RST_ERROR_TYPE, "float: needs a string");
    *result = (Value){.kind = VALUE_REAL,
                      .at = result->at,
                      .real = which == 1 ? (double)INFINITY
                              : which    ? -(double)INFINITY
                                         : (double)NAN};
    return true;
}

static bool arange(const Call *call, Value *result) {
    rst_graph *graph = call->source->graph;
    int64_t start = 0, stop = 0, step = 1, span;
    rst_dtype dtype = RST_INT64;
    bool has_start = !is_none(call, 1);
    if (!get_integer(call, 0, has_start ? &start : &stop) ||
        (has_start && !get_integer(call, 1, &stop)) || !get_integer(call, 2, &step) ||
        !get_dtype(call, 3, &dtype))
        return false;
    if (!step || step == INT64_MIN ||
        !checked_sub(step > 0 ? stop : start, step > 0 ? start : stop, &span))
        return fail(&graph->error, RST_ERROR_VALUE,
                    "arange: cannot go from %" PRId64 " to %" PRId64 " by %" PRId64, start, stop,
                    step);
    int64_t count = ceil_div(max64(span, 0), abs64(step));
    uint8_t *data = NULL;
    const Node *node = graph_spend(graph, "arange", count)
                           ? node_constant(graph, "arange", RST_INT64, RST_DIMS(count), &data)
                           : NULL;
    for (int64_t i = 0; data && i < count; i++)
        ((int64_t *)data)[i] = start + i * step;
    return value_set_array(result, cast("arange", node, dtype));
}

const Function element_functions[] = {
    {FUNCTION, 1, "arange", {"start", "stop", "step", "dtype"}, arange},
    {FUNCTION, 1, "float", {"x"}, special_float},
    {FUNCTION, 1, "len", {"obj"}, length},
    {FUNCTION, 1, "array", {"object", "dtype"}, array},
    {FUNCTION, 1, "asarray", {"a", "dtype"}, array},
    {FUNCTION, 1, "ascontiguousarray", {"a", "dtype"}, ascontiguousarray},
    {FUNCTION | METHOD | BY_KEYWORD, 2, "astype", {"x", "dtype", "order", "copy"}, astype},
    {METHOD, 1, "byteswap", {"a"}, byteswap},
    {METHOD, 1, "contiguous", {"a"}, array},
    {FUNCTION | METHOD, 1, "copy", {"a"}, array},
    {FUNCTION, 1, "dtype", {"dtype"}, dtype_from},
    {ATTRIBUTE, 1, "dtype", {"a"}, dtype_of},
    {FUNCTION, 2, "full", {"shape", "fill_value", "dtype"}, full},
    {ATTRIBUTE, 1, "ndim", {"a"}, ndim},
    {ATTRIBUTE, 1, "shape", {"a"}, shape},
    {ATTRIBUTE, 1, "size", {"a"}, size},
    {METHOD | PACKS, 1, "view", {"a", "dtype"}, view},
    {FUNCTION, 1, "zeros", {"shape", "dtype"}, zeros},
    {0},
};
