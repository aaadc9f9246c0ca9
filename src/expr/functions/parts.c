/* NumPy's signatures for what joins arrays or takes one apart. */
#include "base/layouts/shape.h"
#include "base/numbers/dtype.h"
#include "expr/functions/arguments.h"
#include "graph/ops.h"

/* Casts the parts to argument 2, if it is given. NumPy allows that within a family, or to a higher.
 */
static bool cast_parts(const Call *call, const Node **parts, int count) {
    rst_dtype dtype = 0;
    if (!get_dtype(call, 2, &dtype))
        return false;
    for (int i = 0; dtype && i < count; i++) {
        if (dtype_family(parts[i]->dtype) > dtype_family(dtype))
            return fail(&call->source->graph->error, RST_ERROR_TYPE,
                        "%s: input %d would change its kind, from %s to %s; use astype",
                        call->function->name, i, dtype_text(parts[i]->dtype).text,
                        dtype_text(dtype).text);
        if (!node_ok(parts[i] = cast(call->function->name, parts[i], dtype)))
            return false;
    }
    return true;
}

/* A join gives native byte order, but the type that was asked for may not have it. */
static bool give_joined(const Call *call, const Node *joined, const Node *part, Value *result) {
    return value_set_array(
        result, is_none(call, 2) ? joined : cast(call->function->name, joined, part->dtype));
}

static bool concatenate(const Call *call, Value *result) {
    const Node **parts;
    int count;
    int64_t axis = 0;
    bool flatten = call->arguments[1] && is_none(call, 1);
    if (!get_parts(call, 0, &parts, &count) || !(flatten || get_integer(call, 1, &axis)))
        return false;
    rst_dtype common = flatten && is_none(call, 2) ? common_type(parts, count) : 0;
    for (int i = 0; flatten && i < count; i++)
        parts[i] =
            rst_ravel(common && parts[i]->is_weak ? convert("concat", parts[i], common) : parts[i]);
    return graph_ok(call->source->graph) && cast_parts(call, parts, count) &&
           give_joined(call, rst_concat(call->source->graph, parts, count, axis), *parts, result);
}

static bool stack(const Call *call, Value *result) {
    const Node **parts;
    int count;
    int64_t axis = 0;
    return get_parts(call, 0, &parts, &count) && get_integer(call, 1, &axis) &&
           cast_parts(call, parts, count) &&
           give_joined(call, rst_stack(call->source->graph, parts, count, axis), *parts, result);
}

#define DEFINE_STACK(name)                                                                         \
    static bool name(const Call *call, Value *result) {                                            \
        const Node **parts;                                                                        \
        int count;                                                                                 \
        return get_parts(call, 0, &parts, &count) &&                                               \
               value_set_array(result, rst_##name(call->source->graph, parts, count));             \
    }
DEFINE_STACK(hstack)
DEFINE_STACK(vstack)
DEFINE_STACK(dstack)

/* Room for the parts of a split, or NULL. */
static const Node **reserve_parts(const Call *call, int64_t count, Value *result) {
    SourceText *source = call->source;
    return part_count_check(call->function->name, count, &source->graph->error) &&
                   sequence_new(source, result, VALUE_LIST, count)
               ? ARENA_NEW(&source->arena, const Node *, count)
               : NULL;
}

static bool give_parts(const Node *const *parts, Value *result) {
    for (int i = 0; i < result->count; i++)
        if (!value_set_array(&result->items[i], parts[i]))
            return false;
    return true;
}

/* A split takes a count, a list, or either. */
static bool split_with(const Call *call, Value *result,
                       void by_count(rst_value, int64_t, int64_t, rst_value *),
                       void by_list(rst_value, rst_dims, int64_t, rst_value *)) {
    const Node *x = NULL;
    rst_dims numbers = RST_NO_DIMS;
    int64_t axis = 0;
    if (!get_array(call, 0, &x) || !get_dims(call, 1, &numbers) || !get_integer(call, 2, &axis))
        return false;
    const Value *how = call->arguments[1];
    bool is_list = is_sequence(how) || (how->kind == VALUE_ARRAY && how->array->rank);
    if (!is_list && !by_count)
        return source_fail(call->source, how->at, RST_ERROR_TYPE,
                           "split_sizes: sizes needs a list such as [4, -1], not %s",
                           value_kind_text(how));
    const Node **parts =
        reserve_parts(call, is_list ? numbers.count + (by_count != NULL) : *numbers.values, result);
    if (parts && is_list)
        by_list(x, numbers, axis, parts);
    else if (parts)
        by_count(x, *numbers.values, axis, parts);
    return parts && give_parts(parts, result);
}

static bool split(const Call *call, Value *result) {
    return split_with(call, result, rst_split, rst_split_at);
}

static bool array_split(const Call *call, Value *result) {
    return split_with(call, result, rst_array_split, rst_split_at);
}

static bool split_sizes(const Call *call, Value *result) {
    return split_with(call, result, NULL, rst_split_sizes);
}

static bool unstack(const Call *call, Value *result) {
    const Node *x = NULL, **parts = NULL;
    int64_t axis = 0;
    int along;
    if (!get_array(call, 0, &x) || !get_integer(call, 1, &axis) ||
        !axis_resolve("unstack", axis, x->rank, &along, &x->graph->error))
        return false;
    if (!x->shape[along])
        return sequence_new(call->source, result, VALUE_TUPLE, 0);
    if (!(parts = reserve_parts(call, x->shape[along], result)))
        return false;
    result->kind = VALUE_TUPLE;
    rst_unstack(x, result->count, along, parts);
    return give_parts(parts, result);
}

const Function part_functions[] = {
    {FUNCTION, 2, "array_split", {"ary", "indices_or_sections", "axis"}, array_split},
    {FUNCTION | BY_KEYWORD, 1, "concat", {"arrays", "axis", "dtype"}, concatenate},
    {FUNCTION | BY_KEYWORD, 1, "concatenate", {"arrays", "axis", "dtype"}, concatenate},
    {FUNCTION, 1, "dstack", {"tup"}, dstack},
    {FUNCTION, 1, "hstack", {"tup"}, hstack},
    {FUNCTION, 2, "split", {"ary", "indices_or_sections", "axis"}, split},
    {FUNCTION, 2, "split_sizes", {"x", "sizes", "axis"}, split_sizes},
    {FUNCTION | BY_KEYWORD, 1, "stack", {"arrays", "axis", "dtype"}, stack},
    {FUNCTION, 1, "unstack", {"x", "axis"}, unstack},
    {FUNCTION, 1, "vstack", {"tup"}, vstack},
    {0},
};
