#include "support/random_steps.h"

#include "base/numbers/dtype.h"
#include "graph/graph.h"
#include "support/trial.h"

typedef rst_value BinaryOperation(rst_value, rst_value);

#define ANY_OF(list) (list)[random_in(0, COUNT_OF(list) - 1)]

static BinaryOperation *const arithmetic[] = {rst_add, rst_subtract, rst_multiply, rst_divide};
static BinaryOperation *const bounds[] = {rst_minimum, rst_maximum};
static BinaryOperation *const comparisons[] = {rst_equal,      rst_not_equal, rst_less,
                                               rst_less_equal, rst_greater,   rst_greater_equal};
static BinaryOperation *const on_integers[] = {rst_bitwise_and, rst_bitwise_or,  rst_bitwise_xor,
                                               rst_left_shift,  rst_right_shift, rst_floor_divide,
                                               rst_remainder};
static const rst_dtype reals[] = {RST_BOOL,    RST_INT8,    RST_UINT8,   RST_INT16,
                                  RST_UINT32,  RST_INT64,   RST_FLOAT16, RST_BFLOAT16,
                                  RST_FLOAT32, RST_FLOAT32, RST_FLOAT64};

rst_dtype random_dtype(void) {
    static const rst_dtype numbers[] = {RST_UINT8,   RST_BOOL,  RST_INT16,     RST_FLOAT16,
                                        RST_FLOAT32, RST_INT64, RST_COMPLEX64, RST_COMPLEX128};
    if (one_in(6))
        return one_in(8) ? RST_FLOAT8_(random_in(0, 7))
                         : RST_OPAQUE(PICK(3, 5, 6, 7, 12, 24, 33, random_in(1, 70)), 0);
    return ANY_OF(numbers);
}

/* For a step that a GPU may refuse, which would end its trial. */
static bool dares(void) {
    return !trials_are_on_gpu() || one_in(6);
}

static rst_value random_constant(rst_value x) {
    static uint8_t values[20000];
    int64_t shape[RST_MAX_RANK], count = 1;
    for (int i = x->rank, odds = (int)PICK(1, 2, 3, 99); i--; count *= shape[i])
        shape[i] = one_in(odds) && count * x->shape[i] <= COUNT_OF(values) ? x->shape[i] : 1;
    random_bytes(values, count);
    for (int64_t i = one_in(3) ? count : 0; i--;) /* as counts of shifts */
        values[i] %= 9;
    rst_value constant =
        rst_constant(x->graph, &(rst_tensor){values, RST_UINT8, x->rank, 0, shape, NULL, 0});
    return rst_astype(constant,
                      x->dtype == RST_BOOL ? RST_INT8 : dtype_part(dtype_native(x->dtype)));
}

static rst_value without_nans(rst_value x) {
    if (dtype_family(x->dtype) == FAMILY_COMPLEX)
        x = one_in(2) ? rst_real_part(x) : rst_imag_part(x);
    return dtype_family(x->dtype) == FAMILY_FLOAT
               ? rst_where(rst_equal(x, x), x, rst_integer(x->graph, 3))
               : x;
}

static rst_value random_complex_step(rst_value x) {
    static rst_value (*const parts[])(rst_value) = {rst_conj, rst_negative, rst_real_part,
                                                    rst_imag_part};
    if (one_in(2))
        return x;
    return one_in(3) && dares() ? without_nans(ANY_OF(arithmetic)(x, random_constant(x)))
                                : ANY_OF(parts)(x);
}

static rst_value random_unary_step(rst_value x) {
    switch (random_in(0, 5)) {
    case 0:
        return rst_byteswap(x);
    case 1:
        return x->dtype == RST_BOOL || (dtype_is_integer(x->dtype) && one_in(2)) ? rst_invert(x)
                                                                                 : rst_negative(x);
    case 2:
        return rst_abs(x);
    case 3:
        return !dares() ? x : one_in(2) ? rst_floor(x) : rst_ceil(x);
    case 4:
        return dares() ? rst_astype(x, RST_FLOAT8_(random_in(0, 7))) : x;
    default:
        return rst_rint(x);
    }
}

rst_value random_element_step(rst_value x) {
    Family family = dtype_family(x->dtype);
    if (family >= FAMILY_COMPLEX)
        return family == FAMILY_COMPLEX  ? random_complex_step(x)
               : family == FAMILY_FLOAT8 ? rst_astype(x, ANY_OF(reals))
                                         : x;
    switch (random_in(0, 8)) {
    case 0:
    case 1:
        return random_unary_step(x);
    case 2:
        return rst_clip(x, random_constant(x), one_in(2) ? random_constant(x) : NULL);
    case 3:
        return ANY_OF(arithmetic)(random_constant(x), x);
    case 4:
        return (family < FAMILY_FLOAT ? on_integers[random_in(0, dares() ? 6 : 4)]
                                      : ANY_OF(comparisons))(x, random_constant(x));
    case 5:
    case 6:
        return ANY_OF(arithmetic)(x, random_constant(x));
    default:
        return rst_astype(x, ANY_OF(reals));
    }
}

static bool is_cast_from_integers(rst_value x) {
    while (x->kind == NODE_VIEW)
        x = x->operands[0];
    return x->kind == NODE_STEP && x->step == STEP_CAST && dtype_is_integer(x->operands[0]->dtype);
}

rst_value random_step_between(rst_value x, rst_value y) {
    if (dtype_family(x->dtype) > FAMILY_COMPLEX || dtype_family(y->dtype) > FAMILY_COMPLEX ||
        !dares())
        return x;
    if (dtype_family(x->dtype) == FAMILY_COMPLEX)
        return without_nans((one_in(2) ? rst_add : rst_subtract)(x, y));
    y = is_cast_from_integers(y) ? y : without_nans(y);
    rst_value a = one_in(3) ? y : x, b = a == x ? y : x;
    bool are_whole = dtype_family(x->dtype) < FAMILY_FLOAT && dtype_family(y->dtype) < FAMILY_FLOAT;
    bool are_bools = x->dtype == RST_BOOL && y->dtype == RST_BOOL;
    switch (random_in(0, 7)) {
    case 0:
        return ANY_OF(bounds)(a, b);
    case 1:
        return one_in(2) ? ANY_OF(comparisons)(a, b) : rst_clip(x, y, random_constant(x));
    case 2:
        return rst_where(ANY_OF(comparisons)(a, b), a, one_in(2) ? b : rst_integer(x->graph, 1));
    default:
        return (are_bools || (are_whole && one_in(2)) ? ANY_OF(on_integers)
                                                      : ANY_OF(arithmetic))(a, b);
    }
}

rst_value random_partner(rst_value x) {
    int64_t axes[RST_MAX_RANK], shape[RST_MAX_RANK];
    random_permutation(axes, x->rank);
    bool is_permuted = one_in(3);
    for (int i = 0, odds = (int)PICK(1, 1, 2, 3); i < x->rank; i++) {
        axes[i] = is_permuted ? axes[i] : i;
        shape[axes[i]] = one_in(odds) ? x->shape[i] : 1;
    }
    rst_dtype dtype = dtype_family(x->dtype) <= FAMILY_COMPLEX && !one_in(4)
                          ? dtype_native(x->dtype)
                          : ANY_OF(reals);
    bool is_cast = dtype_family(dtype) == FAMILY_FLOAT && !one_in(4);
    rst_value y = rst_input(x->graph, NULL, is_cast ? RST_INT8 : dtype, (rst_dims){shape, x->rank});
    return rst_transpose(rst_astype(y, dtype), (rst_dims){axes, x->rank});
}
