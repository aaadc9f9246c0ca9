/* Arithmetic, rounding, byte swaps and the checks of indices, as plain loops for the compiler to
 * vectorise. */
#pragma once

#include "base/bits.h"
#include "kernels/steps/loops_tmpl.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

DEFINE_UNARY(swap_2, U16, U16, SWAP_BYTES(16, x))
DEFINE_UNARY(swap_4, U32, U32, SWAP_BYTES(32, x))
DEFINE_UNARY(swap_8, U64, U64, SWAP_BYTES(64, x))
DEFINE_PAIRWISE(swap_C64, swap_4)
DEFINE_PAIRWISE(swap_C128, swap_8)
DEFINE_UNARY(rint_F32, F32, F32, round_float(x))
DEFINE_UNARY(rint_F64, F64, F64, round_double(x))
DEFINE_UNARY(floor_F32, F32, F32, floor_float(x))
DEFINE_UNARY(floor_F64, F64, F64, floor_double(x))
DEFINE_UNARY(ceil_F32, F32, F32, -floor_float(-x))
DEFINE_UNARY(ceil_F64, F64, F64, -floor_double(-x))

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
    DEFINE_SAME(KIND##_##Type, Type, Type, result) DEFINE_EACH(KIND##_##Type, Type, Type, result)
BINARY_STEPS(DEFINE_BINARY)

#define DEFINE_CLIP(other, Type, ...)                                                              \
    static void clip_##Type(uint8_t *restrict dst, const uint8_t *restrict src,                    \
                            const uint8_t *restrict bounds, ptrdiff_t count) {                     \
        const Type low = ((const Type *)bounds)[0], high = ((const Type *)bounds)[1];              \
        STEP_UNROLL for (ptrdiff_t i = 0; i < count; i++) {                                        \
            Type x = ((const Type *)src)[i];                                                       \
            x = x < low ? low : x;                                                                 \
            ((Type *)dst)[i] = x > high ? high : x;                                                \
        }                                                                                          \
    }
INTEGERS(DEFINE_CLIP, )

/* With one bound that is no NaN, one comparison is enough. */
#define DEFINE_PLAIN_BOUND(Type, KIND, passes)                                                     \
    DEFINE_STEP(KIND##_##Type##_number, Type, Type, *(const Type *)constant, passes ? c : x)       \
    static void KIND##_##Type##_one(uint8_t *dst, const uint8_t *src, const uint8_t *constant,     \
                                    ptrdiff_t count) {                                             \
        (*(const Type *)constant != *(const Type *)constant                                        \
             ? KIND##_##Type##_same                                                                \
             : KIND##_##Type##_number)(dst, src, constant, count);                                 \
    }
#define PLAIN_BOUNDS(X, Type)                                                                      \
    X(Type, AT_LEAST, c > x)                                                                       \
    X(Type, AT_MOST, c < x) X(Type, MAXIMUM, x <= c) X(Type, MINIMUM, x >= c)
PLAIN_BOUNDS(DEFINE_PLAIN_BOUND, F32)
PLAIN_BOUNDS(DEFINE_PLAIN_BOUND, F64)

/* Less the least, an integer in range is small when it is read without a sign. */
#define DEFINE_RANGE_CHECK(Type)                                                                   \
    static bool check_range_##Type(const uint8_t *integers, ptrdiff_t count, int64_t least,        \
                                   int64_t greatest) {                                             \
        Type most = 0;                                                                             \
        UNROLL_BY(4)                                                                               \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            Type x = (Type)(((const Type *)integers)[i] - (Type)least);                            \
            most = x > most ? x : most;                                                            \
        }                                                                                          \
        return most <= greatest - least;                                                           \
    }
DEFINE_RANGE_CHECK(U8)
DEFINE_RANGE_CHECK(U16)
DEFINE_RANGE_CHECK(U32)

/* Few sets have a maximum of 8 bytes, so this gathers the signs of the distances to both bounds. */
static bool check_range_U64(const uint8_t *integers, ptrdiff_t count, int64_t least,
                            int64_t greatest) {
    enum { STREAMS_READ = 4 }; /* memory serves several faster than one */
    const U64 *x = (const U64 *)integers;
    uint64_t signs = 0;
    ptrdiff_t each = count / STREAMS_READ;
    for (ptrdiff_t i = 0; i < each; i++) {
        UNROLL
        for (ptrdiff_t at = 0; at < STREAMS_READ; at++)
            signs |= (x[at * each + i] - (uint64_t)least) | ((uint64_t)greatest - x[at * each + i]);
    }
    for (ptrdiff_t i = STREAMS_READ * each; i < count; i++)
        signs |= (x[i] - (uint64_t)least) | ((uint64_t)greatest - x[i]);
    return signs <= INT64_MAX;
}

/* NOLINTEND(bugprone-macro-parentheses) */

static void install_steps(Kernels *kernels) {
#define INSTALL_BINARY(Type, Served, KIND, result)                                                 \
    kernels->step[STEP_##KIND][NUMBER_##Served][0] = KIND##_##Type##_same;                         \
    kernels->step[STEP_##KIND][NUMBER_##Served][1] = KIND##_##Type##_each;
    BINARY_STEPS(INSTALL_BINARY);
    WIDTHS(SIGNED_SUMS, INSTALL_BINARY);
#define INSTALL_CLIP(other, Type, ...) kernels->clip[NUMBER_##Type] = clip_##Type;
    INTEGERS(INSTALL_CLIP, );
#define INSTALL_PLAIN_BOUND(Type, KIND, passes)                                                    \
    kernels->step[STEP_##KIND][NUMBER_##Type][0] = KIND##_##Type##_one;
    PLAIN_BOUNDS(INSTALL_PLAIN_BOUND, F32);
    PLAIN_BOUNDS(INSTALL_PLAIN_BOUND, F64);
    for (Number number = NUMBER_I8; number <= NUMBER_U64; number++) { /* they have one zero */
        for (int each = 0; each < 2; each++) {
            kernels->step[STEP_MAXIMUM][number][each] = kernels->step[STEP_AT_LEAST][number][each];
            kernels->step[STEP_MINIMUM][number][each] = kernels->step[STEP_AT_MOST][number][each];
        }
    }
#define INSTALL_RANGE_CHECK(other, Type, Signed)                                                   \
    kernels->check_range[sizeof(Type)] = check_range_##Type;
    WIDTHS(INSTALL_RANGE_CHECK, )
    kernels->step[STEP_RINT][NUMBER_F32][0] = rint_F32;
    kernels->step[STEP_RINT][NUMBER_F64][0] = rint_F64;
    kernels->step[STEP_FLOOR][NUMBER_F32][0] = floor_F32;
    kernels->step[STEP_FLOOR][NUMBER_F64][0] = floor_F64;
    kernels->step[STEP_CEIL][NUMBER_F32][0] = ceil_F32;
    kernels->step[STEP_CEIL][NUMBER_F64][0] = ceil_F64;

    static StepKernel *const swaps[NUMBER_KINDS] = {
        [NUMBER_I16] = swap_2,  [NUMBER_U16] = swap_2,   [NUMBER_F16] = swap_2,
        [NUMBER_BF16] = swap_2, [NUMBER_I32] = swap_4,   [NUMBER_U32] = swap_4,
        [NUMBER_F32] = swap_4,  [NUMBER_C64] = swap_C64, [NUMBER_I64] = swap_8,
        [NUMBER_U64] = swap_8,  [NUMBER_F64] = swap_8,   [NUMBER_C128] = swap_C128};
    for (Number number = NUMBER_BOOL; number < NUMBER_KINDS; number++)
        kernels->step[STEP_SWAP_BYTES][number][0] = swaps[number];
}
