/* Arithmetic, bounds and rounding, in NumPy's types. */
#include "base/arith.h"
#include "base/numbers/element.h"
#include "base/numbers/promote.h"
#include "graph/constants.h"
#include "graph/ops.h"

static bool is_complex(const Node *x) {
    return dtype_family(x->dtype) == FAMILY_COMPLEX;
}

static const Node *arithmetic(StepKind kind, const Node *a, const Node *b) {
    const char *who = step_name(kind);
    if (!pair_check(who, a, b, FAMILY_COMPLEX))
        return node_failed(a ? a : b);
    /* NumPy fuses a product into a sum where the CPU can, so it has no one result to match. */
    if (is_complex(b) && (kind == STEP_DIVIDE || (kind == STEP_MULTIPLY && is_complex(a))))
        return graph_fail(a->graph, RST_ERROR_UNSUPPORTED,
                          "%s: this is not supported by %s, but only by a real number", who,
                          dtype_text(b->dtype).text);
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    if (kind == STEP_DIVIDE && dtype_family(dtype) < FAMILY_FLOAT)
        dtype = RST_FLOAT64;
    if (kind == STEP_SUBTRACT && dtype == RST_BOOL)
        return graph_fail(a->graph, RST_ERROR_TYPE, "%s: bools cannot be subtracted", who);
    a = promote(who, a, dtype);
    return combine(who, kind, a, promote(who, b, dtype));
}

rst_value rst_add(rst_value a, rst_value b) {
    return arithmetic(STEP_ADD, a, b);
}

rst_value rst_subtract(rst_value a, rst_value b) {
    return arithmetic(STEP_SUBTRACT, a, b);
}

rst_value rst_multiply(rst_value a, rst_value b) {
    return arithmetic(STEP_MULTIPLY, a, b);
}

rst_value rst_divide(rst_value a, rst_value b) {
    return arithmetic(STEP_DIVIDE, a, b);
}

/* ---- Signs and parts ---- */

/* Flips or clears the sign bits of a float's parts, from part `first` on. It does so even to a NaN,
 * which no product or difference would. */
static const Node *change_signs(const char *who, const Node *x, int first, bool clears) {
    uint8_t *bits;
    const Node *mask = node_ok(x) ? node_constant(x->graph, who, x->dtype, RST_NO_DIMS, &bits) : x;
    if (!node_ok(x))
        return node_failed(x);
    int64_t word = dtype_word_size(x->dtype);
    int64_t highest = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0 : word - 1;
    for (int64_t i = 0; i < dtype_size(x->dtype); i++)
        bits[i] = (uint8_t)((i / word >= first && i % word == highest ? 0x80 : 0) ^ -clears);
    return combine(who, clears ? STEP_AND : STEP_XOR, x, mask);
}

rst_value rst_negative(rst_value x) {
    if (!family_check("negative", x, FAMILY_COMPLEX))
        return node_failed(x);
    if (x->dtype == RST_BOOL)
        return graph_fail(x->graph, RST_ERROR_TYPE, "negative: bools cannot be negated; use ~x");
    x = as_native("negative", x);
    return dtype_is_integer(x->dtype) ? combine("negative", STEP_SUBTRACT_FROM, x,
                                                rst_zeros(x->graph, RST_NO_DIMS, x->dtype))
                                      : change_signs("negative", x, 0, false);
}

rst_value rst_abs(rst_value x) {
    if (!family_check("abs", x, FAMILY_FLOAT))
        return node_failed(x);
    Family family = dtype_family(x->dtype);
    x = as_native("abs", x);
    return family == FAMILY_FLOAT    ? change_signs("abs", x, 0, true)
           : family == FAMILY_SIGNED ? unary_step("abs", STEP_ABSOLUTE, x, x->dtype)
                                     : x;
}

rst_value rst_conj(rst_value x) {
    if (!family_check("conj", x, FAMILY_COMPLEX))
        return node_failed(x);
    return is_complex(x)
               ? change_signs("conj", as_native("conj", x), 1, false)
               : cast("conj", x, x->dtype == RST_BOOL ? RST_INT8 : dtype_native(x->dtype));
}

/* In NumPy a part is a view, so it keeps its byte order. */
static const Node *take_part(StepKind kind, const Node *x) {
    const char *who = step_name(kind);
    if (!family_check(who, x, FAMILY_FLOAT8))
        return node_failed(x);
    rst_dtype native = dtype_native(x->dtype), part = dtype_part(native);
    if (!is_complex(x))
        return kind == STEP_REAL ? x : rst_zeros(x->graph, node_shape(x), x->dtype);
    return rst_view(unary_step(who, kind, rst_view(x, native), part),
                    x->dtype == native ? part : RST_SWAPPED(part));
}

rst_value rst_real_part(rst_value x) {
    return take_part(STEP_REAL, x);
}

rst_value rst_imag_part(rst_value x) {
    return take_part(STEP_IMAGINARY, x);
}

/* ---- Bounds ---- */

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
static const Node *extremum(const Node *a, const Node *b, bool is_minimum) {
    const char *who = is_minimum ? "minimum" : "maximum";
    if (!pair_check(who, a, b, FAMILY_FLOAT))
        return node_failed(a ? a : b);
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    const Node *x = a->is_weak ? b : a, *bound = a->is_weak ? a : b;
    if (!x->is_weak && !is_bound(bound, x, is_minimum))
        return cast(who, x, dtype);
    a = promote(who, a, dtype);
    return combine(who, bounding_step(is_minimum, dtype == RST_FLOAT16), a, promote(who, b, dtype));
}

rst_value rst_minimum(rst_value a, rst_value b) {
    return extremum(a, b, true);
}

rst_value rst_maximum(rst_value a, rst_value b) {
    return extremum(a, b, false);
}

rst_value rst_clip(rst_value x, rst_value low, rst_value high) {
    if (!family_check("clip", x, FAMILY_FLOAT))
        return node_failed(x);
    const Node *values[3] = {cast("clip", x, x->dtype)};
    int count = 1;
    for (int upper = 0; upper < 2; upper++) {
        const Node *bound = upper ? high : low;
        if (bound && !pair_check("clip", x, bound, FAMILY_FLOAT))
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

/* ---- Rounding ---- */

/* NumPy's rint makes floats of integers, but its floor and ceil leave them as they are. */
static const Node *round_to_integer(StepKind kind, const Node *x) {
    const char *who = step_name(kind);
    if (!family_check(who, x, FAMILY_FLOAT))
        return node_failed(x);
    rst_dtype dtype = dtype_native(x->dtype), working = dtype_promote(dtype, RST_FLOAT32);
    if (dtype_family(dtype) == FAMILY_FLOAT)
        return cast(who, unary_step(who, kind, cast(who, x, working), working), dtype);
    x = as_native(who, x);
    return kind == STEP_RINT ? promote(who, x, dtype_promote(dtype, RST_FLOAT16)) : x;
}

rst_value rst_rint(rst_value x) {
    return round_to_integer(STEP_RINT, x);
}

rst_value rst_floor(rst_value x) {
    return round_to_integer(STEP_FLOOR, x);
}

rst_value rst_ceil(rst_value x) {
    return round_to_integer(STEP_CEIL, x);
}
