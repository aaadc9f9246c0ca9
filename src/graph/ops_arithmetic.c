/* Arithmetic with constants, in NumPy's types. */
#include "base/arith.h"
#include "base/element.h"
#include "base/promote.h"
#include "graph/constants.h"
#include "graph/ops.h"

rst_dtype common_type(const Node *const *values, int count) {
    /* Promotion is not associative: NumPy holds each type against the one of the highest family. */
    const Node *highest = values[0];
    for (int i = 1; i < count; i++)
        if (highest->is_weak != values[i]->is_weak
                ? highest->is_weak
                : dtype_family(values[i]->dtype) > dtype_family(highest->dtype))
            highest = values[i];
    rst_dtype dtype = dtype_native(highest->dtype);
    for (int weak = 0; weak < 2; weak++)
        for (int i = 0; i < count; i++)
            if (values[i]->is_weak == weak)
                dtype = (weak ? dtype_promote_weak : dtype_promote)(dtype, values[i]->dtype);
    return dtype;
}

static bool real_check(const char *who, const Node *x) {
    if (node_ok(x) && dtype_family(x->dtype) >= FAMILY_COMPLEX)
        error_set(&x->graph->error, RST_ERROR_UNSUPPORTED, "%s: arithmetic on %s is not supported",
                  who, dtype_text(x->dtype).text);
    return node_ok(x);
}

/* NumPy computes 16-bit floats as float32 and rounds each result. Bools count as 0 and 1. */
static rst_dtype working_type(rst_dtype dtype) {
    return dtype == RST_FLOAT16 || dtype == RST_BFLOAT16 ? RST_FLOAT32
           : dtype == RST_BOOL                           ? RST_UINT8
                                                         : dtype;
}

/* Both have been converted to the type of the result. */
static const Node *combine(const char *who, StepKind kind, const Node *x, const Node *constant) {
    if (!node_ok(x))
        return node_failed(x);
    if (!constant->is_constant)
        return graph_fail(
            x->graph, RST_ERROR_UNSUPPORTED,
            "%s: arithmetic between two inputs is not supported; one side must be a constant", who);
    int rank = (int)max64(x->rank, constant->rank);
    int64_t shape[RST_MAX_RANK], strides[RST_MAX_RANK];
    rst_dtype dtype = x->dtype, working = working_type(dtype);
    constant = constant_fold(who, cast(who, constant, working));
    if (!node_ok(x))
        return node_failed(x);
    for (int i = 0, ours = x->rank - rank, its = constant->rank - rank; i < rank;
         i++, ours++, its++) {
        int64_t extent = ours < 0 ? 1 : x->shape[ours];
        bool varies = its >= 0 && constant->shape[its] != 1;
        shape[i] = varies ? constant->shape[its] : extent;
        strides[i] = varies ? constant->table.strides[its] : 0;
        if (extent != 1 && extent != shape[i])
            return graph_fail(x->graph, RST_ERROR_VALUE,
                              "%s: shape %s and the constant's %s do not broadcast together", who,
                              tuple_text(x->shape, x->rank).text,
                              tuple_text(constant->shape, constant->rank).text);
    }
    x = broadcast(who, cast(who, x, working), (rst_dims){shape, rank});
    return node_ok(x)
               ? cast(who, node_step(who, x, kind, working, (Table){constant->table.data, strides}),
                      dtype)
               : x;
}

static const Node *arithmetic(const char *who, StepKind kind, const Node *a, const Node *b) {
    if (!same_graph(who, a, b) || !real_check(who, a) || !real_check(who, b))
        return node_failed(a ? a : b);
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    if (kind == STEP_DIVIDE && dtype_family(dtype) < FAMILY_FLOAT)
        dtype = RST_FLOAT64;
    if (kind == STEP_SUBTRACT && dtype == RST_BOOL)
        return graph_fail(a->graph, RST_ERROR_TYPE, "%s: bools cannot be subtracted", who);
    a = promote(who, a, dtype);
    b = promote(who, b, dtype);
    if (!node_ok(a) || !a->is_constant || (b->is_constant && a->elements >= b->elements))
        return combine(who, kind, a, b);
    return combine(who,
                   kind == STEP_SUBTRACT ? STEP_SUBTRACT_FROM
                   : kind == STEP_DIVIDE ? STEP_DIVIDE_INTO
                                         : kind,
                   b, a);
}

rst_value rst_add(rst_value a, rst_value b) {
    return arithmetic("add", STEP_ADD, a, b);
}

rst_value rst_subtract(rst_value a, rst_value b) {
    return arithmetic("subtract", STEP_SUBTRACT, a, b);
}

rst_value rst_multiply(rst_value a, rst_value b) {
    return arithmetic("multiply", STEP_MULTIPLY, a, b);
}

rst_value rst_divide(rst_value a, rst_value b) {
    return arithmetic("divide", STEP_DIVIDE, a, b);
}

/* A float's sign bit flips, even a NaN's, which no product or difference would do. */
const Node *negate(const Node *x) {
    if (!real_check("negative", x))
        return node_failed(x);
    if (dtype_family(x->dtype) != FAMILY_FLOAT)
        return rst_subtract(rst_integer(x->graph, 0), x);
    rst_dtype dtype = dtype_native(x->dtype);
    int64_t size = dtype_size(dtype);
    rst_dtype bits = size == 2 ? RST_INT16 : size == 4 ? RST_INT32 : RST_INT64;
    return rst_view(rst_add(rst_view(cast("negative", x, dtype), bits),
                            rst_integer(x->graph, integer_least(bits))),
                    dtype);
}

/* A Python integer that no element could pass is no bound. */
static bool is_bound(const Node *bound, const Node *x, bool upper) {
    if (!bound || !bound->is_weak || bound->dtype != RST_INT64 || !dtype_is_integer(x->dtype))
        return bound != NULL;
    int64_t value = element_integer(bound->table.data, RST_INT64);
    return upper ? value < 0 || (uint64_t)value < integer_greatest(x->dtype)
                 : value > integer_least(x->dtype);
}

/* `keeps` says whether x wins when it and the bound are zeros of opposite signs. */
static StepKind bounding_step(bool upper, bool keeps) {
    return keeps ? (upper ? STEP_AT_MOST : STEP_AT_LEAST) : (upper ? STEP_MINIMUM : STEP_MAXIMUM);
}

/* Of two zeros, NumPy's loops for x86 give the first for float16, and otherwise the second. */
const Node *extremum(const Node *a, const Node *b, bool is_minimum) {
    const char *who = is_minimum ? "minimum" : "maximum";
    if (!same_graph(who, a, b) || !real_check(who, a) || !real_check(who, b))
        return node_failed(a);
    bool is_x_first = !a->is_constant || (b->is_constant && a->elements >= b->elements);
    const Node *x = is_x_first ? a : b, *bound = is_x_first ? b : a;
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    if (!x->is_weak && !is_bound(bound, x, is_minimum))
        return cast(who, x, dtype);
    bool keeps = (dtype == RST_FLOAT16) == is_x_first;
    return combine(who, bounding_step(is_minimum, keeps), promote(who, x, dtype),
                   convert(who, bound, dtype));
}

rst_value rst_clip(rst_value x, rst_value low, rst_value high) {
    if (!real_check("clip", x))
        return node_failed(x);
    const Node *values[3] = {cast("clip", x, x->dtype)};
    int count = 1;
    for (int upper = 0; upper < 2; upper++) {
        const Node *bound = upper ? high : low;
        if (bound && (!same_graph("clip", x, bound) || !real_check("clip", bound)))
            return node_failed(x);
        if (is_bound(bound, x, upper))
            values[count++] = bound;
    }
    bool has_low = is_bound(low, x, false), has_both = count == 3;
    rst_dtype dtype = common_type(values, count);
    if (count == 1 && dtype == RST_BOOL)
        return graph_fail(x->graph, RST_ERROR_TYPE, "clip: bools need a bound");
    if (has_both && dtype == RST_BFLOAT16) /* ml_dtypes has no clip of its own */
        dtype = RST_FLOAT32;

    /* Which of two zeros comes out depends on the loop that NumPy picks. */
    bool keeps = dtype == RST_FLOAT16 || (has_both && low->elements == 1 && high->elements == 1);
    x = promote("clip", values[0], dtype);
    for (int i = 1; i < count; i++)
        x = combine("clip", bounding_step(i == 2 || !has_low, keeps), x,
                    convert("clip", values[i], dtype));
    return x;
}

rst_value rst_rint(rst_value x) {
    if (!real_check("rint", x))
        return node_failed(x);
    if (dtype_family(x->dtype) != FAMILY_FLOAT)
        return promote("rint", cast("rint", x, x->dtype), dtype_promote(x->dtype, RST_FLOAT16));
    rst_dtype dtype = dtype_native(x->dtype);
    x = cast("rint", x, working_type(dtype));
    return node_ok(x) ? cast("rint", node_step("rint", x, STEP_RINT, x->dtype, (Table){0}), dtype)
                      : x;
}
