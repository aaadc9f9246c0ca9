/* The base of the steps that are plain loops over elements. */
#pragma once

#include "base/numbers/floats.h"
#include "kernels/kernels.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

UNALIGNED_TYPEDEF(uint8_t) BOOL;
UNALIGNED_TYPEDEF(int8_t) I8;
UNALIGNED_TYPEDEF(int16_t) I16;
UNALIGNED_TYPEDEF(int32_t) I32;
UNALIGNED_TYPEDEF(int64_t) I64;
UNALIGNED_TYPEDEF(uint8_t) U8;
UNALIGNED_TYPEDEF(uint16_t) U16;
UNALIGNED_TYPEDEF(uint32_t) U32;
UNALIGNED_TYPEDEF(uint64_t) U64;
UNALIGNED_TYPEDEF(float) F32;
UNALIGNED_TYPEDEF(double) F64;

#if defined(__AVX512BW__)
#define LOOP_BYTES 64
#elif defined(__AVX2__)
#define LOOP_BYTES 32
#else
#define LOOP_BYTES 16
#endif

#if LOOP_BYTES == 32
#define STEP_UNROLL UNROLL_BY(2)
#else
#define STEP_UNROLL
#endif

/* `result` is an expression in the element x and the constant c. */
#define DEFINE_STEP(name, From, To, c_from, result)                                                \
    static void name(uint8_t *restrict dst, const uint8_t *restrict src,                           \
                     const uint8_t *restrict constant, ptrdiff_t count) {                          \
        (void)constant;                                                                            \
        STEP_UNROLL for (ptrdiff_t i = 0; i < count; i++) {                                        \
            From x = ((const From *)src)[i], c MAYBE_UNUSED = c_from;                              \
            ((To *)dst)[i] = (To)(result);                                                         \
        }                                                                                          \
    }
#define DEFINE_UNARY(name, From, To, result) DEFINE_STEP(name, From, To, 0, result)

/* A step with one constant, and the same with one for each element. A compact build has only
 * the second, where the first is not much used. */
#define DEFINE_EACH(name, From, To, result)                                                        \
    DEFINE_STEP(name##_each, From, To, ((const From *)constant)[i], result)
#define DEFINE_SAME(name, From, To, result)                                                        \
    DEFINE_STEP(name##_same, From, To, *(const From *)constant, result)
#if COMPACT
#define UNLESS_COMPACT(...)
#else
#define UNLESS_COMPACT(...) __VA_ARGS__
#endif
#define DEFINE_BOTH(...) DEFINE_EACH(__VA_ARGS__) UNLESS_COMPACT(DEFINE_SAME(__VA_ARGS__))
#define INSTALL_BOTH(KIND, number, name)                                                           \
    UNLESS_COMPACT(kernels->step[STEP_##KIND][number][0] = name##_same;)                           \
    kernels->step[STEP_##KIND][number][1] = name##_each;

/* For both parts of complex numbers. */
#define DEFINE_PAIRWISE(name, kernel)                                                              \
    static void name(uint8_t *dst, const uint8_t *src, const uint8_t *constant, ptrdiff_t count) { \
        kernel(dst, src, constant, 2 * count);                                                     \
    }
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

/* NOLINTEND(bugprone-macro-parentheses) */
