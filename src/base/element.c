#include "base/element.h"

#include "base/floats.h"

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

static double load_real(const uint8_t *element, rst_dtype dtype) {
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
    } else if (dtype_family(from) == FAMILY_FLOAT) {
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

/* Whether a bounding step gives the constant, from how the element compares with it. */
static bool takes_constant(StepKind step, bool below, bool above) {
    return step == STEP_AT_LEAST  ? below
           : step == STEP_AT_MOST ? above
           : step == STEP_MAXIMUM ? !above
                                  : !below;
}

static uint64_t combine_integers(StepKind step, uint64_t x, uint64_t c, bool is_signed) {
    uint64_t bias = is_signed ? UINT64_C(1) << 63 : 0;
    return step == STEP_ADD                                              ? x + c
           : step == STEP_SUBTRACT                                       ? x - c
           : step == STEP_SUBTRACT_FROM                                  ? c - x
           : step == STEP_MULTIPLY                                       ? x * c
           : takes_constant(step, x + bias<c + bias, x + bias> c + bias) ? c
                                                                         : x;
}

/* A double has more than twice a float's digits, so rounding these to float is exact too. */
static double combine_reals(StepKind step, double x, double c) {
    return step == STEP_ADD             ? x + c
           : step == STEP_SUBTRACT      ? x - c
           : step == STEP_SUBTRACT_FROM ? c - x
           : step == STEP_MULTIPLY      ? x * c
           : step == STEP_DIVIDE        ? x / c
                                        : c / x;
}

static void step_real(uint8_t *element, StepKind step, rst_dtype dtype, const uint8_t *constant) {
    double x = load_real(element, dtype), c = step == STEP_RINT ? 0 : load_real(constant, dtype);
    if (step > STEP_RINT && step < STEP_AT_LEAST)
        store_real(element, dtype, combine_reals(step, x, c));
    else if (x != x)
        return;
    else if (step == STEP_RINT)
        store_real(element, dtype, round_double(x));
    else if (c != c || takes_constant(step, x<c, x> c))
        memcpy(element, constant, (size_t)dtype_size(dtype));
}

void element_step(uint8_t *element, StepKind step, rst_dtype from, rst_dtype to,
                  const uint8_t *constant) {
    if (step == STEP_SWAP_BYTES) {
        uint8_t before[LARGEST_NUMBER];
        memcpy(before, element, (size_t)dtype_size(to));
        for (int64_t i = 0; i < dtype_size(to); i++)
            element[i] = before[i ^ (dtype_word_size(to) - 1)];
    } else if (step == STEP_CAST) {
        element_cast(element, from, to);
    } else if (dtype_family(to) == FAMILY_FLOAT) {
        step_real(element, step, to, constant);
    } else {
        store_integer(element, to,
                      combine_integers(step, (uint64_t)element_integer(element, to),
                                       (uint64_t)element_integer(constant, to),
                                       dtype_family(to) == FAMILY_SIGNED));
    }
}
