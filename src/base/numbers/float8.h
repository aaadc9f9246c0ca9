/* The 8-bit floats, with the bits that the package ml_dtypes gives. The functions have no branches,
 * so that the compiler can vectorise loops over them. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"
#include "base/numbers/floats.h"

typedef struct {
    uint8_t fraction_bits; /* 0 for the powers of two, which have no sign and no zero either */
    uint8_t bias;
    /* Without a sign: the greatest number, what a greater one becomes, and what a NaN becomes. A
     * NaN of 0x80 takes the place of negative zero. */
    uint8_t greatest, overflow, nan;
} Float8Format;

enum { FLOAT_INFINITY = 0x7F800000, FLOAT_NAN = 0x7FC00000 };

INLINE float float8_to_float(uint8_t byte, Float8Format format) {
    int32_t rest = byte & 0x7F, bits = format.fraction_bits, rebias = (127 - format.bias) << 23;
    float unit = float_from_bits((uint32_t)(rebias + (1 - bits) * (1 << 23)));
    int32_t finite =
        rest < 1 << bits ? (int32_t)float_bits((float)rest * unit) : (rest << (23 - bits)) + rebias;
    int32_t infinity = format.overflow == format.nan ? -1 : format.overflow;
    int32_t special = rest == infinity ? FLOAT_INFINITY : FLOAT_NAN;
    bool is_special = (rest > format.greatest) | (byte == format.nan);
    return float_from_bits((uint32_t)(is_special ? special : finite) | (byte & 0x80U) << 24);
}

/* To nearest even. Adding a large number rounds a value that is too small to be normal. */
INLINE uint8_t float8_from_float(float value, Float8Format format) {
    uint32_t sign = float_bits(value) >> 24 & 0x80, rest = float_bits(value) & 0x7FFFFFFF;
    uint32_t dropped = 23U - format.fraction_bits, rebias = (127U - format.bias) << 23;
    uint32_t large = rebias + ((1 + dropped) << 23);
    uint32_t tiny = float_bits(float_from_bits(rest) + float_from_bits(large)) - large;
    uint32_t normal =
        (rest - rebias + (1U << (dropped - 1)) - 1 + (rest >> dropped & 1)) >> dropped;
    int32_t code = (int32_t)((int32_t)rest < (int32_t)(rebias + (1 << 23)) ? tiny : normal);
    code = code > format.greatest ? format.overflow : code;
    code = (int32_t)rest > FLOAT_INFINITY ? format.nan : code;
    return (uint8_t)((uint32_t)code | (((code != 0) | (format.nan != 0x80)) ? sign : 0));
}

INLINE float power_to_float(uint8_t byte) {
    return float_from_bits(byte == 0xFF ? FLOAT_NAN : byte ? (uint32_t)byte << 23 : 1U << 22);
}

/* Halves go up. What is not positive, or too large, is a NaN. */
INLINE uint8_t power_from_float(float value) {
    int32_t bits = (int32_t)float_bits(value);
    uint32_t code = ((uint32_t)bits + 0x3FFFFF + (bits >= 1 << 23)) >> 23;
    return (uint8_t)(((bits <= 0) | (bits >= FLOAT_INFINITY)) ? 0xFF : code);
}
