#include "base/numbers/promote.h"

#include "base/arith.h"

/* The bytes of the narrowest float that holds a type's values, or those of its parts. */
static int64_t float_size(rst_dtype dtype) {
    return dtype_family(dtype) >= FAMILY_FLOAT ? dtype_word_size(dtype)
                                               : min64(2 * dtype_size(dtype), 8);
}

static rst_dtype float_of(int64_t size) {
    return size == 2 ? RST_FLOAT16 : size == 4 ? RST_FLOAT32 : RST_FLOAT64;
}

static rst_dtype promote_mixed_signs(rst_dtype with_sign, rst_dtype without) {
    int64_t size = max64(dtype_size(with_sign), 2 * dtype_size(without));
    return size == 2 ? RST_INT16 : size == 4 ? RST_INT32 : size == 8 ? RST_INT64 : RST_FLOAT64;
}

rst_dtype dtype_promote(rst_dtype a, rst_dtype b) {
    rst_dtype low = dtype_native(dtype_family(a) <= dtype_family(b) ? a : b);
    rst_dtype high = dtype_native(dtype_family(a) <= dtype_family(b) ? b : a);
    if (low == high || low == RST_BOOL)
        return high;
    int64_t size = max64(float_size(low), float_size(high));
    if (dtype_family(high) == FAMILY_COMPLEX)
        return size == 8 ? RST_COMPLEX128 : RST_COMPLEX64;
    if (low == RST_BFLOAT16 || high == RST_BFLOAT16)
        return dtype_size(low) == 1 ? RST_BFLOAT16 : float_of(max64(size, 4));
    if (dtype_family(high) == FAMILY_FLOAT)
        return float_of(size);
    if (dtype_family(low) != dtype_family(high))
        return promote_mixed_signs(high, low);
    return dtype_size(low) > dtype_size(high) ? low : high;
}

rst_dtype dtype_promote_weak(rst_dtype dtype, rst_dtype weak) {
    dtype = dtype_native(dtype);
    if (weak == RST_FLOAT64 && dtype == RST_BFLOAT16) /* as ml_dtypes has it */
        return RST_FLOAT32;
    Family needed = weak == RST_FLOAT64 ? FAMILY_FLOAT
                    : weak == RST_BOOL  ? FAMILY_BOOL
                                        : FAMILY_UNSIGNED;
    return dtype_family(dtype) >= needed ? dtype : weak;
}

static bool is_short_float(rst_dtype dtype) {
    return dtype == RST_FLOAT16 || dtype == RST_BFLOAT16 || dtype_family(dtype) == FAMILY_FLOAT8;
}

rst_dtype dtype_cast_via(rst_dtype from, rst_dtype to) {
    if (dtype_family(to) == FAMILY_COMPLEX && dtype_family(from) != FAMILY_COMPLEX)
        return float_of(dtype_word_size(to));
    if (from == RST_FLOAT64 && to == RST_FLOAT16) /* which rounds once, unlike the way by float32 */
        return from;
    return is_short_float(from) || is_short_float(to) ? RST_FLOAT32 : from;
}

bool cast_is_direct(rst_dtype from, rst_dtype to) {
    rst_dtype via = dtype_cast_via(from, to);
    return via == from || via == to;
}
