/* NumPy's signatures for the element steps. */
#include "base/arith.h"
#include "base/layouts/shape.h"
#include "expr/functions/arguments.h"
#include "graph/ops.h"

static bool call_unary(const Call *call, Value *result, rst_value operation(rst_value)) {
    const Node *x = NULL;
    return get_array(call, 0, &x) && value_set_array(result, operation(x));
}

static bool call_binary(const Call *call, Value *result,
                        rst_value operation(rst_value, rst_value)) {
    const Node *a = NULL, *b = NULL;
    return get_array(call, 0, &a) && get_array(call, 1, &b) &&
           value_set_array(result, operation(a, b));
}

/* clang-format off */
#define UNARY(X) X(abs) X(ceil) X(conj) X(floor) X(imag_part) X(invert) X(negative) X(real_part) X(rint)
#define BINARY(X)                                                                                  \
    X(add) X(subtract) X(multiply) X(divide) X(floor_divide) X(remainder) X(minimum) X(maximum)    \
    X(bitwise_and) X(bitwise_or) X(bitwise_xor) X(left_shift) X(right_shift)                       \
    X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal)
/* clang-format on */

#define DEFINE_CALL(name, caller)                                                                  \
    static bool call_##name(const Call *call, Value *result) {                                     \
        return caller(call, result, rst_##name);                                                   \
    }
#define DEFINE_UNARY(name) DEFINE_CALL(name, call_unary)
#define DEFINE_BINARY(name) DEFINE_CALL(name, call_binary)
UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)

/* Unlike the function, the method leaves bools as they are. */
static bool conj_method(const Call *call, Value *result) {
    const Node *x = call->arguments[0]->array;
    return value_set_array(result, dtype_family(x->dtype) < FAMILY_COMPLEX ? x : rst_conj(x));
}

static bool clip(const Call *call, Value *result) {
    const Node *x = NULL, *low = NULL, *high = NULL;
    return get_array(call, 0, &x) && (is_none(call, 1) || get_array(call, 1, &low)) &&
           (is_none(call, 2) || get_array(call, 2, &high)) &&
           value_set_array(result, rst_clip(x, low, high));
}

static bool where(const Call *call, Value *result) {
    const Node *condition = NULL, *a = NULL, *b = NULL;
    return get_array(call, 0, &condition) && get_array(call, 1, &a) && get_array(call, 2, &b) &&
           value_set_array(result, rst_where(condition, a, b));
}

static const char *const bit_orders[] = {"big", "little", NULL};

static bool packbits(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t axis;
    int order = RST_BITS_BIG;
    return get_array_and_axis(call, 1, &x, &axis) && get_choice(call, 2, bit_orders, &order) &&
           value_set_array(result, rst_packbits(x, axis, (rst_bit_order)order));
}

/* Keeps `count` bits and adds zeros if there are fewer; or if it is negative, drops so many. */
static const Node *keep_bits(const Node *bits, int64_t axis, int64_t count) {
    int along;
    if (!node_ok(bits) ||
        !axis_resolve("unpackbits", axis, bits->rank, &along, &bits->graph->error))
        return node_failed(bits);
    int64_t widths[2 * RST_MAX_RANK] = {0}, extent = bits->shape[along];
    if (count < -extent)
        return graph_fail(bits->graph, RST_ERROR_VALUE,
                          "unpackbits: the count %" PRId64 " drops more than the %" PRId64 " bits",
                          count, extent);
    widths[2 * along + 1] = max64(count - extent, 0);
    rst_dims pairs = {widths, 2 * (int64_t)bits->rank};
    return rst_pad(rst_slice(bits, axis, 0, count, 1), pairs, RST_PAD_CONSTANT, NULL);
}

static bool unpackbits(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t axis, count = 0;
    int order = RST_BITS_BIG;
    if (!get_array_and_axis(call, 1, &x, &axis) ||
        !(is_none(call, 2) || get_integer(call, 2, &count)) ||
        !get_choice(call, 3, bit_orders, &order))
        return false;
    const Node *bits = rst_unpackbits(x, axis, (rst_bit_order)order);
    return value_set_array(result, is_none(call, 2) ? bits : keep_bits(bits, axis, count));
}

#define BINARY_ROW(name) {FUNCTION, 2, #name, {"x1", "x2"}, call_##name},

const Function step_functions[] = {
    {FUNCTION, 1, "abs", {"x"}, call_abs},
    {FUNCTION, 1, "absolute", {"x"}, call_abs},
    {FUNCTION, 1, "ceil", {"x"}, call_ceil},
    {FUNCTION | METHOD, 1, "clip", {"a", "min", "max"}, clip},
    {FUNCTION, 1, "conj", {"x"}, call_conj},
    {METHOD, 1, "conj", {"a"}, conj_method},
    {FUNCTION, 1, "conjugate", {"x"}, call_conj},
    {METHOD, 1, "conjugate", {"a"}, conj_method},
    {FUNCTION, 1, "floor", {"x"}, call_floor},
    {FUNCTION | ATTRIBUTE, 1, "imag", {"val"}, call_imag_part},
    {FUNCTION, 1, "invert", {"x"}, call_invert},
    {FUNCTION, 2, "mod", {"x1", "x2"}, call_remainder},
    {FUNCTION, 1, "negative", {"x"}, call_negative},
    {FUNCTION, 1, "packbits", {"a", "axis", "bitorder"}, packbits},
    {FUNCTION | ATTRIBUTE, 1, "real", {"val"}, call_real_part},
    {FUNCTION, 1, "rint", {"x"}, call_rint},
    {FUNCTION, 1, "unpackbits", {"a", "axis", "count", "bitorder"}, unpackbits},
    {FUNCTION, 3, "where", {"condition", "x", "y"}, where},
    BINARY(BINARY_ROW){0},
};
