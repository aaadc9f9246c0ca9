/* Comparisons, and choosing by their results. */
#include "base/numbers/element.h"
#include "graph/constants.h"
#include "graph/ops.h"

/* NumPy compares any Python integer exactly, though an array's type may not hold it. */
static rst_dtype compared_type(const Node *x, const Node *other) {
    if (!x->is_weak || x->dtype != RST_INT64 || !dtype_is_integer(other->dtype))
        return dtype_native(x->dtype);
    int64_t value = element_integer(x->table.data, RST_INT64);
    rst_dtype dtype = dtype_native(other->dtype);
    return value >= integer_least(dtype) &&
                   (value < 0 || (uint64_t)value <= integer_greatest(dtype))
               ? dtype
               : RST_INT64;
}

/* No type holds both a signed integer and a uint64, and float64 would round them. */
static const Node *compare_mixed(const char *who, StepKind kind, const Node *with_sign,
                                 const Node *without) {
    with_sign = cast(who, with_sign, RST_INT64);
    const Node *zero = rst_zeros(with_sign->graph, RST_NO_DIMS, RST_INT64);
    bool holds_if_negative = kind == STEP_NOT_EQUAL || kind == STEP_LESS || kind == STEP_LESS_EQUAL;
    const Node *as_unsigned = cast(who, with_sign, RST_UINT64);
    const Node *compared = combine(who, kind, as_unsigned, as_native(who, without));
    return combine(
        who, holds_if_negative ? STEP_OR : STEP_AND, compared,
        combine(who, holds_if_negative ? STEP_LESS : STEP_GREATER_EQUAL, with_sign, zero));
}

static const Node *compare_parts(const char *who, StepKind kind, const Node *a, const Node *b) {
    const Node *real = rst_real_part(a), *imaginary = rst_imag_part(a);
    real = combine(who, kind, real, rst_real_part(b));
    imaginary = combine(who, kind, imaginary, rst_imag_part(b));
    return combine(who, kind == STEP_EQUAL ? STEP_AND : STEP_OR, real, imaginary);
}

static const Node *compare(StepKind kind, const Node *a, const Node *b) {
    const char *who = step_name(kind);
    if (!pair_check(who, a, b, kind < STEP_LESS ? FAMILY_COMPLEX : FAMILY_FLOAT))
        return node_failed(a ? a : b);
    if (dtype_is_integer(a->dtype) && dtype_is_integer(b->dtype)) {
        rst_dtype second = compared_type(b, a);
        a = convert(who, a, compared_type(a, b));
        if (!node_ok(b = convert(who, b, second)))
            return node_failed(a);
        if (dtype_family(a->dtype) == FAMILY_SIGNED && b->dtype == RST_UINT64)
            return compare_mixed(who, kind, a, b);
        if (dtype_family(b->dtype) == FAMILY_SIGNED && a->dtype == RST_UINT64)
            return compare_mixed(who, step_mirrored(kind), b, a);
    }
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    a = convert(who, a, dtype);
    b = convert(who, b, dtype);
    return (dtype_family(dtype) == FAMILY_COMPLEX ? compare_parts : combine)(who, kind, a, b);
}

rst_value rst_equal(rst_value a, rst_value b) {
    return compare(STEP_EQUAL, a, b);
}

rst_value rst_not_equal(rst_value a, rst_value b) {
    return compare(STEP_NOT_EQUAL, a, b);
}

rst_value rst_less(rst_value a, rst_value b) {
    return compare(STEP_LESS, a, b);
}

rst_value rst_less_equal(rst_value a, rst_value b) {
    return compare(STEP_LESS_EQUAL, a, b);
}

rst_value rst_greater(rst_value a, rst_value b) {
    return compare(STEP_GREATER, a, b);
}

rst_value rst_greater_equal(rst_value a, rst_value b) {
    return compare(STEP_GREATER_EQUAL, a, b);
}

/* A number type of the same size, as which any elements can be chosen; or 0. */
static rst_dtype carrier_of(rst_dtype dtype) {
    static const rst_dtype of_size[LARGEST_NUMBER + 1] = {[1] = RST_UINT8,
                                                          [2] = RST_UINT16,
                                                          [4] = RST_UINT32,
                                                          [8] = RST_UINT64,
                                                          [16] = RST_COMPLEX128};
    return dtype_size(dtype) <= LARGEST_NUMBER ? of_size[dtype_size(dtype)] : 0;
}

rst_value rst_where(rst_value condition, rst_value a, rst_value b) {
    if (!same_graph("where", condition, a) || !same_graph("where", a, b))
        return node_failed(condition ? condition : a ? a : b);
    rst_graph *graph = a->graph;
    const Node *odd = dtype_family(a->dtype) > dtype_family(b->dtype) ? a : b;
    const Node *other = odd == a ? b : a;
    bool promotes = dtype_family(odd->dtype) <= FAMILY_COMPLEX;
    if (!promotes && other->dtype != odd->dtype && !(other->is_weak && other->dtype != RST_FLOAT64))
        return graph_fail(graph, RST_ERROR_TYPE, "where: no type holds both %s and %s",
                          dtype_text(a->dtype).text, dtype_text(b->dtype).text);
    rst_dtype dtype = promotes ? common_type((rst_value[]){a, b}, 2) : odd->dtype;
    rst_dtype carrier = promotes ? dtype : carrier_of(dtype);
    if (!carrier)
        return graph_fail(graph, RST_ERROR_UNSUPPORTED, "where: elements of %s are not supported",
                          dtype_text(dtype).text);
    const Node *operands[] = {a, b, cast("where", condition, RST_BOOL)};
    for (int i = 0; i < 2; i++)
        operands[i] = rst_view(promote("where", operands[i], dtype), carrier);
    return broadcast_together("where", operands, 3)
               ? rst_view(node_step_between("where", operands, 3, STEP_WHERE, carrier), dtype)
               : graph_failed(graph);
}
