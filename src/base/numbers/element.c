#include "base/numbers/element.h"

#include <math.h>

#include "base/numbers/floats.h"

#define LOAD(Type, bytes) (*(Type *)memcpy(&(Type){0}, bytes, sizeof(Type)))
#define STORE(Type, bytes, value) memcpy(bytes, &(Type){(Type)(value)}, sizeof(Type))

int64_t element_integer(const uint8_t *element, rst_dtype dtype) {
    int64_t size = dtype_size(dtype);
    uint64_t bits = size == 1   ? *element
                    : size == 2 ? LOAD(uint16_t, element)
                    : size == 4 ? LOAD(uint32_t, element)
                                : LOAD(uint64_t, element);
    uint64_t sign = (uint64_t) - (integer_least(dtype) + 1) + 1;
    return dtype == RST_BOOL ? bits != 0 : (int64_t)((bits ^ sign) - sign);
}

uint64_t integer_greatest(rst_dtype dtype) {
    return UINT64_MAX >> (64 - 8 * dtype_size(dtype) + (dtype_family(dtype) == FAMILY_SIGNED));
}

int64_t integer_least(rst_dtype dtype) {
    return dtype_family(dtype) == FAMILY_SIGNED ? -(int64_t)integer_greatest(dtype) - 1 : 0;
}

static void store_integer(uint8_t *element, rst_dtype dtype, uint64_t value) {
    if (dtype_size(dtype) == 1)
        *element = dtype == RST_BOOL ? value != 0 : (uint8_t)value;
    else if (dtype_size(dtype) == 2)
        STORE(uint16_t, element, value);
    else if (dtype_size(dtype) == 4)
        STORE(uint32_t, element, value);
    else
        STORE(uint64_t, element, value);
}

static bool is_real(rst_dtype dtype) {
    return dtype_family(dtype) == FAMILY_FLOAT || dtype_family(dtype) == FAMILY_FLOAT8;
}

static double load_real(const uint8_t *element, rst_dtype dtype) {
    if (dtype_family(dtype) == FAMILY_FLOAT8)
        return dtype == RST_FLOAT8_E8M0FNU ? power_to_float(*element)
                                           : float8_to_float(*element, *dtype_float8_format(dtype));
    return dtype == RST_FLOAT16    ? half_to_float(LOAD(uint16_t, element))
           : dtype == RST_BFLOAT16 ? bfloat_to_float(LOAD(uint16_t, element))
           : dtype == RST_FLOAT32  ? LOAD(float, element)
                                   : LOAD(double, element);
}

static uint64_t saturate(double value, rst_dtype dtype) {
    if (value != value)
        return 0;
    if (value <= (double)integer_least(dtype))
        return (uint64_t)integer_least(dtype);
    if (value >= (double)integer_greatest(dtype))
        return integer_greatest(dtype);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static void store_real(uint8_t *element, rst_dtype dtype, double value) {
    if (dtype_family(dtype) < FAMILY_FLOAT)
        store_integer(element, dtype, dtype == RST_BOOL ? value != 0 : saturate(value, dtype));
    else if (dtype == RST_FLOAT8_E8M0FNU)
        *element = power_from_float((float)value);
    else if (dtype_family(dtype) == FAMILY_FLOAT8)
        *element = float8_from_float((float)value, *dtype_float8_format(dtype));
    else if (dtype == RST_FLOAT16)
        STORE(uint16_t, element, half_from_double(value));
    else if (dtype == RST_BFLOAT16)
        STORE(uint16_t, element, bfloat_from_float((float)value));
    else if (dtype == RST_FLOAT32)
        STORE(float, element, value);
    else
        STORE(double, element, value);
}

static void cast_real(uint8_t *element, rst_dtype from, rst_dtype to) {
    if (from == to)
        return;
    if (from == RST_BFLOAT16 && to == RST_FLOAT32) { /* which keeps even a signalling NaN */
        STORE(uint32_t, element, (uint32_t)LOAD(uint16_t, element) << 16);
    } else if (is_real(from)) {
        store_real(element, to, load_real(element, from));
    } else if (dtype_family(to) < FAMILY_FLOAT) {
        store_integer(element, to, (uint64_t)element_integer(element, from));
    } else {
        int64_t value = element_integer(element, from);
        if (to == RST_FLOAT64)
            store_real(element, to, from == RST_UINT64 ? (double)(uint64_t)value : (double)value);
        else
            store_real(element, to, from == RST_UINT64 ? (float)(uint64_t)value : (float)value);
    }
}

void element_cast(uint8_t *element, rst_dtype from, rst_dtype to) {
    uint8_t imaginary[LARGEST_NUMBER] = {0};
    if (dtype_family(from) == FAMILY_COMPLEX) {
        memcpy(imaginary, element + dtype_word_size(from), (size_t)dtype_word_size(from));
        cast_real(imaginary, dtype_part(from), dtype_part(to));
    }
    cast_real(element, dtype_part(from), dtype_part(to));
    if (dtype_family(to) == FAMILY_COMPLEX)
        memcpy(element + dtype_word_size(to), imaginary, (size_t)dtype_word_size(to));
}

/* ---- Steps ---- */

/* How x compares with c. Beside a NaN, none of these holds. */
typedef struct {
    bool below, equal, above;
} Ordering;

static Ordering order_of(const uint8_t *x, const uint8_t *c, rst_dtype dtype) {
    if (is_real(dtype)) {
        double a = load_real(x, dtype), b = load_real(c, dtype);
        return (Ordering){(a < b), (a == b), (a > b)};
    }
    uint64_t bias = dtype_family(dtype) == FAMILY_SIGNED ? UINT64_C(1) << 63 : 0;
    uint64_t a = (uint64_t)element_integer(x, dtype) + bias,
             b = (uint64_t)element_integer(c, dtype) + bias;
    return (Ordering){(a < b), (a == b), (a > b)};
}

static bool compare(StepKind step, Ordering order) {
    return step == STEP_EQUAL        ? order.equal
           : step == STEP_NOT_EQUAL  ? !order.equal
           : step == STEP_LESS       ? order.below
           : step == STEP_LESS_EQUAL ? order.below || order.equal
           : step == STEP_GREATER    ? order.above
                                     : order.above || order.equal;
}

static void bound(uint8_t *x, StepKind step, rst_dtype dtype, const uint8_t *c) {
    Ordering order = order_of(x, c, dtype);
    bool takes = !order_of(c, c, dtype).equal || (step == STEP_AT_LEAST  ? order.below
                                                  : step == STEP_AT_MOST ? order.above
                                                  : step == STEP_MAXIMUM ? !order.above
                                                                         : !order.below);
    if (takes && order_of(x, x, dtype).equal)
        memcpy(x, c, (size_t)dtype_size(dtype));
}

static void combine_bits(uint8_t *x, StepKind step, rst_dtype dtype, const uint8_t *c) {
    for (int64_t i = 0; i < dtype_size(dtype); i++) {
        int a = dtype == RST_BOOL ? x[i] != 0 : x[i], b = dtype == RST_BOOL ? c[i] != 0 : c[i];
        x[i] = (uint8_t)(step == STEP_AND ? a & b : step == STEP_OR ? a | b : a ^ b);
    }
}

/* The remainder has the sign of the divisor. */
static uint64_t divide_integers(bool wants_remainder, uint64_t x, uint64_t c, bool is_signed) {
    bool is_negative = is_signed && x >> 63, by_negative = is_signed && c >> 63;
    uint64_t dividend = is_negative ? -x : x, divisor = by_negative ? -c : c;
    if (!divisor)
        return 0;
    uint64_t quotient = dividend / divisor;
    if (is_negative != by_negative)
        quotient = -(quotient + (dividend % divisor != 0));
    return wants_remainder ? x - quotient * c : quotient;
}

/* Both are extended to 64 bits. */
static uint64_t combine_integers(StepKind step, uint64_t x, uint64_t c, bool is_signed) {
    uint64_t sign = is_signed && x >> 63 ? UINT64_MAX : 0;
    return step == STEP_ABSOLUTE        ? (x ^ sign) - sign
           : step == STEP_ADD           ? x + c
           : step == STEP_SUBTRACT      ? x - c
           : step == STEP_SUBTRACT_FROM ? c - x
           : step == STEP_MULTIPLY      ? x * c
           : step == STEP_SHIFT_LEFT    ? (c < 64 ? x << c : 0)
           : step == STEP_SHIFT_RIGHT   ? (c < 64 ? (x ^ sign) >> c : 0) ^ sign
                                        : divide_integers(step == STEP_REMAINDER, x, c, is_signed);
}

/* A double has more than twice a float's digits, so rounding these to float is exact too. */
static double combine_reals(StepKind step, double x, double c) {
    return step == STEP_RINT            ? round_double(x)
           : step == STEP_FLOOR         ? floor_double(x)
           : step == STEP_CEIL          ? -floor_double(-x)
           : step == STEP_ADD           ? x + c
           : step == STEP_SUBTRACT      ? x - c
           : step == STEP_SUBTRACT_FROM ? c - x
           : step == STEP_MULTIPLY      ? x * c
           : step == STEP_DIVIDE        ? x / c
                                        : c / x;
}

static double rounded(double value, rst_dtype dtype) {
    return dtype == RST_FLOAT32 ? (float)value : value;
}

/* NumPy scales by a real number as by any complex one, so each part meets the other times zero. It
 * divides by multiplying with a reciprocal. */
static void combine_complex(uint8_t *x, StepKind step, rst_dtype part, const uint8_t *c) {
    int64_t size = dtype_size(part);
    double real = load_real(x, part), imaginary = load_real(x + size, part),
           by = load_real(c, part);
    double by_imaginary = load_real(c + size, part);
    double results[] = {combine_reals(step, real, by),
                        combine_reals(step, imaginary, by_imaginary)};
    if (step == STEP_MULTIPLY) {
        results[0] = rounded(real * by, part) - rounded(imaginary * by_imaginary, part);
        results[1] = rounded(imaginary * by, part) + rounded(real * by_imaginary, part);
    } else if (step == STEP_DIVIDE && by == 0) {
        results[0] = real * (double)INFINITY;
        results[1] = imaginary * (double)INFINITY;
    } else if (step == STEP_DIVIDE) {
        results[0] = (real + imaginary * (0 / by)) * rounded(1 / by, part);
        results[1] = (imaginary - real * (0 / by)) * rounded(1 / by, part);
    }
    store_real(x, part, results[0]);
    store_real(x + size, part, results[1]);
}

void element_step(uint8_t *element, StepKind step, rst_dtype from, rst_dtype to,
                  const uint8_t *other) {
    bool is_binary = step >= STEP_ADD;
    if (step == STEP_SWAP_BYTES) {
        uint8_t before[LARGEST_NUMBER];
        memcpy(before, element, (size_t)dtype_size(to));
        for (int64_t i = 0; i < dtype_size(to); i++)
            element[i] = before[i ^ (dtype_word_size(to) - 1)];
    } else if (step == STEP_CAST) {
        element_cast(element, from, to);
    } else if (step <= STEP_IMAGINARY) {
        memmove(element, element + (step == STEP_IMAGINARY) * dtype_size(to),
                (size_t)dtype_size(to));
    } else if (step >= STEP_EQUAL) {
        *element = compare(step, order_of(element, other, from));
    } else if (step >= STEP_AND && step <= STEP_XOR) {
        combine_bits(element, step, to, other);
    } else if (step >= STEP_AT_LEAST && step <= STEP_MINIMUM) {
        bound(element, step, to, other);
    } else if (dtype_family(to) == FAMILY_COMPLEX) {
        combine_complex(element, step, dtype_part(to), other);
    } else if (!is_real(to)) {
        store_integer(element, to,
                      combine_integers(step, (uint64_t)element_integer(element, to),
                                       is_binary ? (uint64_t)element_integer(other, to) : 0,
                                       dtype_family(to) == FAMILY_SIGNED));
    } else if (is_binary || order_of(element, element, to).equal) { /* rounding keeps a NaN */
        store_real(
            element, to,
            combine_reals(step, load_real(element, to), is_binary ? load_real(other, to) : 0));
    }
}
