/* Operations on integers and their bits. */
#include <string.h>

#include "base/arith.h"
#include "base/bits.h"
#include "base/layouts/shape.h"
#include "base/numbers/element.h"
#include "graph/constants.h"
#include "graph/ops.h"

enum { BYTE_BITS = 8 };

/* The exponent of a constant that is one power of two, or -1. */
static int exponent_of(const Node *x) {
    if (x->kind != NODE_CONSTANT || x->rank)
        return -1;
    int64_t value = element_integer(x->table.data, x->dtype);
    return value > 0 && !(value & (value - 1)) ? trailing_zeros((uint64_t)value) : -1;
}

static const Node *with_integer(const char *who, StepKind kind, const Node *x, int64_t value) {
    return node_ok(x) ? combine(who, kind, x, convert(who, rst_integer(x->graph, value), x->dtype))
                      : node_failed(x);
}

static const Node *on_integers(StepKind kind, const Node *a, const Node *b) {
    const char *who = step_name(kind);
    if (!pair_check(who, a, b, FAMILY_SIGNED))
        return node_failed(a ? a : b);
    rst_dtype dtype = common_type((rst_value[]){a, b}, 2);
    if (dtype == RST_FLOAT64)
        return graph_fail(a->graph, RST_ERROR_TYPE, "%s: no integer type holds both %s and %s", who,
                          dtype_text(a->dtype).text, dtype_text(b->dtype).text);
    dtype = dtype == RST_BOOL && kind > STEP_XOR ? RST_INT8 : dtype;
    a = convert(who, a, dtype);
    b = convert(who, b, dtype);
    int exponent = node_ok(b) && kind >= STEP_FLOOR_DIVIDE ? exponent_of(b) : -1;
    return exponent < 0 ? combine(who, kind, a, b)
           : kind == STEP_FLOOR_DIVIDE
               ? with_integer(who, STEP_SHIFT_RIGHT, a, exponent)
               : with_integer(who, STEP_AND, a, (INT64_C(1) << exponent) - 1);
}

rst_value rst_bitwise_and(rst_value a, rst_value b) {
    return on_integers(STEP_AND, a, b);
}

rst_value rst_bitwise_or(rst_value a, rst_value b) {
    return on_integers(STEP_OR, a, b);
}

rst_value rst_bitwise_xor(rst_value a, rst_value b) {
    return on_integers(STEP_XOR, a, b);
}

rst_value rst_left_shift(rst_value x, rst_value count) {
    return on_integers(STEP_SHIFT_LEFT, x, count);
}

rst_value rst_right_shift(rst_value x, rst_value count) {
    return on_integers(STEP_SHIFT_RIGHT, x, count);
}

rst_value rst_floor_divide(rst_value a, rst_value b) {
    return on_integers(STEP_FLOOR_DIVIDE, a, b);
}

rst_value rst_remainder(rst_value a, rst_value b) {
    return on_integers(STEP_REMAINDER, a, b);
}

rst_value rst_invert(rst_value x) {
    if (!family_check("invert", x, FAMILY_SIGNED))
        return node_failed(x);
    const Node *ones = cast("invert", rst_integer(x->graph, -1), dtype_native(x->dtype));
    return combine("invert", STEP_XOR, as_native("invert", x), ones);
}

/* ---- Packed bits ---- */

/* A scalar counts as a vector. */
static bool packing_check(const char *who, const Node **x, int64_t axis, rst_bit_order order,
                          int *along) {
    if (!node_ok(*x) || !family_check(who, *x, FAMILY_SIGNED))
        return false;
    rst_error *error = &(*x)->graph->error;
    *x = (*x)->rank ? *x : rst_ravel(*x);
    return node_ok(*x) && axis_resolve(who, axis, (*x)->rank, along, error) &&
           ((unsigned)order <= RST_BITS_LITTLE ||
            fail(error, RST_ERROR_VALUE, "%s: %d is not an order of bits", who, (int)order));
}

static int bit_of(int element, rst_bit_order order) {
    return order == RST_BITS_BIG ? BYTE_BITS - 1 - element : element;
}

static const Node *zero_or_one(const char *who, const Node *x) {
    return rst_view(unary_step(who, STEP_CAST, as_native(who, x), RST_BOOL), RST_UINT8);
}

rst_value rst_packbits(rst_value x, int64_t axis, rst_bit_order order) {
    const char *who = "packbits";
    int along;
    if (!packing_check(who, &x, axis, order, &along))
        return node_failed(x);
    int64_t widths[2 * RST_MAX_RANK] = {0};
    widths[2 * along + 1] = floor_mod(-x->shape[along], BYTE_BITS);
    rst_dims pairs = {widths, 2 * (int64_t)x->rank};
    x = x->dtype == RST_BOOL ? cast(who, x, RST_UINT8) : zero_or_one(who, x);
    x = rst_pad(x, pairs, RST_PAD_CONSTANT, NULL);
    const Node *bytes = NULL;
    for (int i = 0; i < BYTE_BITS; i++) {
        const Node *bits = slice_axis(who, x, along, (Slice){i, INT64_MAX, BYTE_BITS});
        if (bit_of(i, order))
            bits = with_integer(who, STEP_SHIFT_LEFT, bits, bit_of(i, order));
        bytes = bytes ? combine(who, STEP_OR, bytes, bits) : bits;
    }
    return bytes;
}

rst_value rst_unpackbits(rst_value x, int64_t axis, rst_bit_order order) {
    const char *who = "unpackbits";
    int along;
    if (node_ok(x) && x->dtype != RST_UINT8)
        return graph_fail(x->graph, RST_ERROR_TYPE, "%s: needs uint8, not %s", who,
                          dtype_text(x->dtype).text);
    if (!packing_check(who, &x, axis, order, &along))
        return node_failed(x);
    uint8_t *bits;
    const Node *masks = node_constant(x->graph, who, RST_UINT8, RST_DIMS(BYTE_BITS, 1), &bits);
    const Node *repeated = replicate(who, x, along, BYTE_BITS, true);
    if (!node_ok(repeated))
        return node_failed(x);
    for (int i = 0; i < BYTE_BITS; i++)
        bits[i] = (uint8_t)(1 << bit_of(i, order));
    const Node *set = combine(who, STEP_AND, fold_around(who, repeated, along, BYTE_BITS), masks);
    return rst_reshape(zero_or_one(who, set), node_shape(repeated));
}
