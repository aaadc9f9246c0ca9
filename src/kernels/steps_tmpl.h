/* Element steps, as plain loops for the compiler to vectorise for each instruction set. */
#pragma once

#include "base/floats.h"
#include "kernels/kernels.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

#define UNALIGNED(Type) typedef Type __attribute__((aligned(1), may_alias))
UNALIGNED(uint8_t) BOOL;
UNALIGNED(int8_t) I8;
UNALIGNED(int16_t) I16;
UNALIGNED(int32_t) I32;
UNALIGNED(int64_t) I64;
UNALIGNED(uint8_t) U8;
UNALIGNED(uint16_t) U16;
UNALIGNED(uint32_t) U32;
UNALIGNED(uint64_t) U64;
UNALIGNED(float) F32;
UNALIGNED(double) F64;

/* `result` is an expression in the element x and the constant c. */
#define DEFINE_STEP(name, From, To, c_from, result)                                                \
    static void name(uint8_t *restrict dst, const uint8_t *restrict src,                           \
                     const uint8_t *restrict constant, ptrdiff_t count) {                          \
        (void)constant;                                                                            \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            From x = ((const From *)src)[i], c __attribute__((unused)) = c_from;                   \
            ((To *)dst)[i] = (To)(result);                                                         \
        }                                                                                          \
    }
#define DEFINE_UNARY(name, From, To, result) DEFINE_STEP(name, From, To, 0, result)

/* ---- Casts ---- */

/* Where a float holds the greatest value, clamping is enough. Otherwise the bound rounds up to a
 * power of two, which must not be converted. */
#define SATURATE(Float, x, Integer, least, greatest)                                               \
    (sizeof(Integer) <= sizeof(Float) / 2                                                          \
         ? (Integer)clamp_##Float(x, (Float)(least), (Float)(greatest))                            \
     : (x) >= (Float)(greatest)                                                                    \
         ? (Integer)(greatest)                                                                     \
         : (Integer)at_least_##Float((x) >= (Float)(greatest) ? 0 : (x), (Float)(least)))

#define DEFINE_CLAMPS(Float)                                                                       \
    INLINE Float at_least_##Float(Float x, Float least) {                                          \
        x = x == x ? x : 0;                                                                        \
        return x > least ? x : least;                                                              \
    }                                                                                              \
    INLINE Float clamp_##Float(Float x, Float least, Float greatest) {                             \
        x = at_least_##Float(x, least);                                                            \
        return x < greatest ? x : greatest;                                                        \
    }
DEFINE_CLAMPS(F32)
DEFINE_CLAMPS(F64)

/* clang-format off */
#define INTEGERS(X, other)                                                                         \
    X(other, I8, INT8_MIN, INT8_MAX)    X(other, U8, 0, UINT8_MAX)                                 \
    X(other, I16, INT16_MIN, INT16_MAX) X(other, U16, 0, UINT16_MAX)                               \
    X(other, I32, INT32_MIN, INT32_MAX) X(other, U32, 0, UINT32_MAX)                               \
    X(other, I64, INT64_MIN, INT64_MAX) X(other, U64, 0, UINT64_MAX)
#define WHOLE_NUMBERS(X) X(BOOL) X(I8) X(I16) X(I32) X(I64) X(U8) X(U16) X(U32) X(U64)
#define REALS(X) X(F32) X(F64)

/* An integer's sign matters only on the side that is read. */
#define WIDTHS(X, other) X(other, U8, I8) X(other, U16, I16) X(other, U32, I32) X(other, U64, I64)
/* clang-format on */

#define VALUE(From, x) (NUMBER_##From == NUMBER_BOOL ? (x) != 0 : (x))
#define DEFINE_PLAIN_CAST(From, To, ...) DEFINE_UNARY(cast_##From##_##To, From, To, VALUE(From, x))
#define DEFINE_SATURATING_CAST(From, To, least, greatest)                                          \
    DEFINE_UNARY(cast_##From##_##To, From, To, SATURATE(From, x, To, least, greatest))
#define DEFINE_COMMON_CASTS(From)                                                                  \
    DEFINE_UNARY(cast_##From##_BOOL, From, BOOL, x != 0)                                           \
    DEFINE_PLAIN_CAST(From, F32, )                                                                 \
    DEFINE_PLAIN_CAST(From, F64, )
#define DEFINE_CASTS_OF_WHOLE(From) DEFINE_COMMON_CASTS(From) WIDTHS(DEFINE_PLAIN_CAST, From)
#define DEFINE_CASTS_OF_FLOAT(From) DEFINE_COMMON_CASTS(From) INTEGERS(DEFINE_SATURATING_CAST, From)
WHOLE_NUMBERS(DEFINE_CASTS_OF_WHOLE)
REALS(DEFINE_CASTS_OF_FLOAT)

DEFINE_UNARY(cast_F16_F32, U16, F32, half_to_float(x))
DEFINE_UNARY(cast_F32_F16, F32, U16, half_from_double(x))
DEFINE_UNARY(cast_F64_F16, F64, U16, half_from_double(x))
DEFINE_UNARY(cast_BF16_F32, U16, F32, bfloat_to_float(x))
DEFINE_UNARY(cast_F32_BF16, F32, U16, bfloat_from_float(x))

#define DEFINE_COMPLEX_CAST(From, To, Bits)                                                        \
    static void cast_##From##_##To(uint8_t *restrict dst, const uint8_t *restrict src,             \
                                   const uint8_t *constant, ptrdiff_t count) {                     \
        (void)constant;                                                                            \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            ((Bits *)dst)[2 * i] = ((const Bits *)src)[i];                                         \
            ((Bits *)dst)[2 * i + 1] = 0;                                                          \
        }                                                                                          \
    }
DEFINE_COMPLEX_CAST(F32, C64, U32)
DEFINE_COMPLEX_CAST(F64, C128, U64)

/* For both parts of complex numbers. */
#define DEFINE_PAIRWISE(name, kernel)                                                              \
    static void name(uint8_t *dst, const uint8_t *src, const uint8_t *constant, ptrdiff_t count) { \
        kernel(dst, src, constant, 2 * count);                                                     \
    }
DEFINE_PAIRWISE(cast_C64_C128, cast_F32_F64)
DEFINE_PAIRWISE(cast_C128_C64, cast_F64_F32)

static void install_casts(Kernels *kernels) {
#define INSTALL_CAST(From, To, ...) kernels->cast[NUMBER_##From][NUMBER_##To] = cast_##From##_##To;
#define INSTALL_BOTH_SIGNS(From, To, Signed)                                                       \
    INSTALL_CAST(From, To, ) kernels->cast[NUMBER_##From][NUMBER_##Signed] = cast_##From##_##To;
#define INSTALL_COMMON_CASTS(From)                                                                 \
    INSTALL_CAST(From, BOOL, ) INSTALL_CAST(From, F32, ) INSTALL_CAST(From, F64, )
#define INSTALL_CASTS_OF_WHOLE(From) INSTALL_COMMON_CASTS(From) WIDTHS(INSTALL_BOTH_SIGNS, From)
#define INSTALL_CASTS_OF_FLOAT(From) INSTALL_COMMON_CASTS(From) INTEGERS(INSTALL_CAST, From)
    /* clang-format off */
    WHOLE_NUMBERS(INSTALL_CASTS_OF_WHOLE)
    REALS(INSTALL_CASTS_OF_FLOAT)
    INSTALL_CAST(F16, F32, )  INSTALL_CAST(F32, F16, )  INSTALL_CAST(F64, F16, )
    INSTALL_CAST(BF16, F32, ) INSTALL_CAST(F32, BF16, )
    INSTALL_CAST(F32, C64, )  INSTALL_CAST(F64, C128, ) INSTALL_CAST(C64, C128, )
    INSTALL_CAST(C128, C64, )
    /* clang-format on */
}

/* ---- The other steps ---- */

DEFINE_UNARY(swap_2, U16, U16, __builtin_bswap16(x))
DEFINE_UNARY(swap_4, U32, U32, __builtin_bswap32(x))
DEFINE_UNARY(swap_8, U64, U64, __builtin_bswap64(x))
DEFINE_PAIRWISE(swap_C64, swap_4)
DEFINE_PAIRWISE(swap_C128, swap_8)
DEFINE_UNARY(rint_F32, F32, F32, round_float(x))
DEFINE_UNARY(rint_F64, F64, F64, round_double(x))

/* Each row is the type that a kernel works in, the type that it serves, its step and its result.
 * Signed integers wrap as unsigned ones do, and 1U keeps narrow ones from becoming int. */
/* clang-format off */
#define SUMS(X, Type, Served)                                                                      \
    X(Type, Served, ADD, x + c)           X(Type, Served, SUBTRACT, x - c)                         \
    X(Type, Served, SUBTRACT_FROM, c - x) X(Type, Served, MULTIPLY, 1U * x * c)
#define INTEGER_SUMS(X, Type, Signed) SUMS(X, Type, Type)
#define SIGNED_SUMS(X, Type, Signed) SUMS(X, Type, Signed)
#define INTEGER_BOUNDS(X, Type, ...)                                                               \
    X(Type, Type, AT_LEAST, x < c ? c : x) X(Type, Type, AT_MOST, x > c ? c : x)
#define FLOAT_STEPS(X, Type)                                                                       \
    SUMS(X, Type, Type) X(Type, Type, DIVIDE, x / c) X(Type, Type, DIVIDE_INTO, c / x)             \
    X(Type, Type, AT_LEAST, ((x >= c) | (x != x)) ? x : c)                                         \
    X(Type, Type, AT_MOST, ((x <= c) | (x != x)) ? x : c)                                          \
    X(Type, Type, MAXIMUM, ((x > c) | (x != x)) ? x : c)                                           \
    X(Type, Type, MINIMUM, ((x < c) | (x != x)) ? x : c)
#define BINARY_STEPS(X)                                                                            \
    WIDTHS(INTEGER_SUMS, X) INTEGERS(INTEGER_BOUNDS, X) FLOAT_STEPS(X, F32) FLOAT_STEPS(X, F64)
/* clang-format on */

#define DEFINE_BINARY(Type, Served, KIND, result)                                                  \
    DEFINE_STEP(KIND##_##Type##_same, Type, Type, *(const Type *)constant, result)                 \
    DEFINE_STEP(KIND##_##Type##_each, Type, Type, ((const Type *)constant)[i], result)
BINARY_STEPS(DEFINE_BINARY)

/* NOLINTEND(bugprone-macro-parentheses) */

static void install_steps(Kernels *kernels) {
    install_casts(kernels);
#define INSTALL_BINARY(Type, Served, KIND, result)                                                 \
    kernels->step[STEP_##KIND][NUMBER_##Served][0] = KIND##_##Type##_same;                         \
    kernels->step[STEP_##KIND][NUMBER_##Served][1] = KIND##_##Type##_each;
    BINARY_STEPS(INSTALL_BINARY);
    WIDTHS(SIGNED_SUMS, INSTALL_BINARY);
    for (Number number = NUMBER_I8; number <= NUMBER_U64; number++) { /* they have one zero */
        for (int each = 0; each < 2; each++) {
            kernels->step[STEP_MAXIMUM][number][each] = kernels->step[STEP_AT_LEAST][number][each];
            kernels->step[STEP_MINIMUM][number][each] = kernels->step[STEP_AT_MOST][number][each];
        }
    }
    kernels->step[STEP_RINT][NUMBER_F32][0] = rint_F32;
    kernels->step[STEP_RINT][NUMBER_F64][0] = rint_F64;

    static StepKernel *const swaps[NUMBER_KINDS] = {
        [NUMBER_I16] = swap_2,  [NUMBER_U16] = swap_2,   [NUMBER_F16] = swap_2,
        [NUMBER_BF16] = swap_2, [NUMBER_I32] = swap_4,   [NUMBER_U32] = swap_4,
        [NUMBER_F32] = swap_4,  [NUMBER_C64] = swap_C64, [NUMBER_I64] = swap_8,
        [NUMBER_U64] = swap_8,  [NUMBER_F64] = swap_8,   [NUMBER_C128] = swap_C128};
    for (Number number = NUMBER_BOOL; number < NUMBER_KINDS; number++)
        kernels->step[STEP_SWAP_BYTES][number][0] = swaps[number];
}
