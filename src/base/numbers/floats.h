/* Floating point without libm: 16-bit formats, rounding, and the CPU's modes. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

/* cmake/flags.cmake undoes such flags. Any other build system must do the same. */
#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || __FINITE_MATH_ONLY__ + 0 ||                   \
    FLT_EVAL_METHOD == 2
#error "restride's results are exact only without -ffast-math, and without the x87's long numbers"
#endif

static inline uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* NaNs become quiet and keep the top of their payload, as in hardware. */
static inline float half_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7FFFU;
    uint32_t bits = rest > 0x7C00    ? rest << 13 | 0x7FC00000
                    : rest == 0x7C00 ? 0x7F800000
                    : rest >= 0x0400 ? (rest << 13) + ((127U - 15) << 23)
                                     : float_bits((float)(int32_t)rest * 0x1p-24F);
    return float_from_bits(sign | bits);
}

/* To nearest even. A float fits a double exactly, so this serves both. */
static inline uint16_t half_from_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = bits >> 48 & 0x8000, fraction = bits & ((UINT64_C(1) << 52) - 1);
    int exponent = (int)(bits >> 52 & 0x7FF) - 1023;
    if (exponent == 1024 && fraction)
        return (uint16_t)(sign | 0x7E00 | fraction >> 42);
    if (exponent > 15 || exponent < -25)
        return (uint16_t)(sign | (exponent > 15 ? 0x7C00 : 0));

    /* The leading bit adds one to the exponent's field, and so may a carry from rounding. */
    int dropped = exponent < -14 ? 28 - exponent : 42;
    uint64_t digits = fraction | UINT64_C(1) << 52;
    digits += (UINT64_C(1) << (dropped - 1)) - 1 + (digits >> dropped & 1);
    return (uint16_t)(sign | ((digits >> dropped) +
                              (exponent < -14 ? 0 : (uint64_t)(exponent + 14) << 10)));
}

static inline float bfloat_to_float(uint16_t bfloat) {
    return float_from_bits((uint32_t)bfloat << 16);
}

static inline uint16_t bfloat_from_float(float value) {
    uint32_t bits = float_bits(value), rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    return (uint16_t)((bits & 0x7FFFFFFF) > 0x7F800000 ? (bits >> 16 & 0x8000) | 0x7FC0 : rounded);
}

/* To nearest even: a sum this large has no room for a fraction. */

static inline float round_float(float value) {
    float size = BUILTIN(fabsf)(value);
    return size < 0x1p23F ? BUILTIN(copysignf)(size + 0x1p23F - 0x1p23F, value) : value;
}

static inline double round_double(double value) {
    double size = BUILTIN(fabs)(value);
    return size < 0x1p52 ? BUILTIN(copysign)(size + 0x1p52 - 0x1p52, value) : value;
}

/* Towards minus infinity. A zero keeps the sign of the value. */

static inline float floor_float(float value) {
    float nearest = round_float(value);
    return nearest > value ? nearest - 1 : nearest;
}

static inline double floor_double(double value) {
    double nearest = round_double(value);
    return nearest > value ? nearest - 1 : nearest;
}

/* A thread's rounding mode, flushing of tiny values, traps and flags. */
typedef struct {
    uint64_t vector;
    uint16_t x87; /* where the C library looks for the rounding mode */
} FloatMode;

/* Sets IEEE 754's defaults, and returns what to restore. */
FloatMode float_mode_standard(void);
void float_mode_restore(FloatMode mode);
