/* The steps on bits and integers, comparisons and choices, as loops for the compiler to vectorise.
 */
#pragma once

#include "kernels/steps/loops_tmpl.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* ---- Bits ---- */

#define DEFINE_BITS(KIND, sign)                                                                    \
    DEFINE_BOTH(KIND##_BOOL, BOOL, BOOL, (x != 0) sign(c != 0))                                    \
    DEFINE_EACH(KIND##_U8, U8, U8, x sign c)                                                       \
    static NOINLINE void KIND##_pattern(uint8_t *restrict dst, const uint8_t *restrict src,        \
                                        const uint8_t *restrict pattern, ptrdiff_t bytes) {        \
        ptrdiff_t at = 0;                                                                          \
        for (Bits c = *(const Bits *)pattern; at <= bytes - LOOP_BYTES; at += LOOP_BYTES)          \
            COMBINE(*(Bits *)(dst + at), *(const Bits *)(src + at), sign, c);                      \
        KIND##_U8_each(dst + at, src + at, pattern, bytes - at);                                   \
    }                                                                                              \
    SIZES(DEFINE_SIZED_BITS, KIND)

/* Any number is only its bytes to these, and one constant is a pattern of them. */
#define DEFINE_SIZED_BITS(KIND, size)                                                              \
    static void KIND##_##size##_each(uint8_t *dst, const uint8_t *src, const uint8_t *constant,    \
                                     ptrdiff_t count) {                                            \
        KIND##_U8_each(dst, src, constant, (size)*count);                                          \
    }                                                                                              \
    static void KIND##_##size##_same(uint8_t *dst, const uint8_t *src, const uint8_t *constant,    \
                                     ptrdiff_t count) {                                            \
        Bits pattern = repeated(constant, size);                                                   \
        KIND##_pattern(dst, src, (const uint8_t *)&pattern, (size)*count);                         \
    }
#define SIZES(X, other) X(other, 1) X(other, 2) X(other, 4) X(other, 8) X(other, 16)

#if GNU_C
#define LOOP_VECTOR(Type) Type __attribute__((vector_size(LOOP_BYTES), aligned(1), may_alias))
typedef LOOP_VECTOR(uint64_t) Bits;

INLINE Bits repeated(const uint8_t *element, int size) {
    uint64_t low = size == 1   ? *element * UINT64_C(0x0101010101010101)
                   : size == 2 ? *(const U16 *)element * UINT64_C(0x0001000100010001)
                   : size == 4 ? *(const U32 *)element * UINT64_C(0x0000000100000001)
                               : *(const U64 *)element;
    Bits pattern = (Bits){0} + low;
    for (int i = 1; size == 16 && i < LOOP_BYTES / 8; i += 2)
        pattern[i] = ((const U64 *)element)[1];
    return pattern;
}

#define COMBINE(result, a, sign, b) result = a sign b
#else
typedef struct {
    uint8_t bytes[LOOP_BYTES];
} Bits;

INLINE Bits repeated(const uint8_t *element, int size) {
    Bits pattern;
    for (int i = 0; i < LOOP_BYTES; i++)
        pattern.bytes[i] = element[i % size];
    return pattern;
}

#define COMBINE(result, a, sign, b)                                                                \
    for (int i = 0; i < LOOP_BYTES; i++)                                                           \
    (result).bytes[i] = (a).bytes[i] sign(b).bytes[i]
#endif

DEFINE_BITS(AND, &)
DEFINE_BITS(OR, |)
DEFINE_BITS(XOR, ^)

/* ---- Shifts ---- */

#define BITS_IN(Type) (8 * (int)sizeof(Type))
#define IS_SIGNED(Type) ((Type)-1 < 1)
#define FITS(Type, count) ((uint64_t)(count) < 8 * sizeof(Type))

/* The compiler would widen narrow elements to shift them, so this takes whole vectors. No set can
 * shift bytes: they go in pairs, and lose what came from their neighbours. Signed ones are shifted
 * as unsigned numbers that are 128 greater. */
#if GNU_C
#define DEFINE_SHIFT(name, Type, Lane, sign, result)                                               \
    DEFINE_EACH(name, Type, Type, result)                                                          \
    UNLESS_COMPACT(static void name##_same(uint8_t *restrict dst, const uint8_t *restrict src,     \
                                           const uint8_t *restrict constant, ptrdiff_t count) {    \
        typedef LOOP_VECTOR(Lane) Lanes;                                                           \
        typedef LOOP_VECTOR(uint8_t) Octets;                                                       \
        const Type c = *(const Type *)constant;                                                    \
        const uint8_t bias = IS_SIGNED(Type) && sizeof(Type) == 1 ? 0x80 : 0;                      \
        ptrdiff_t at = 0, bytes = count * (ptrdiff_t)sizeof(Type);                                 \
        for (; FITS(Type, c) && at <= bytes - LOOP_BYTES; at += LOOP_BYTES) {                      \
            Octets v = *(const Octets *)(src + at);                                                \
            v = (Octets)((Lanes)(v ^ bias) sign(int) c);                                           \
            if (sizeof(Type) == 1)                                                                 \
                v = (v & (uint8_t)(0xFF sign(c & 7))) - (uint8_t)(bias sign(c & 7));               \
            *(Octets *)(dst + at) = v;                                                             \
        }                                                                                          \
        for (; at < bytes; at += (ptrdiff_t)sizeof(Type)) {                                        \
            Type x = *(const Type *)(src + at);                                                    \
            *(Type *)(dst + at) = (Type)(result);                                                  \
        }                                                                                          \
    })
#else
#define DEFINE_SHIFT(name, Type, Lane, sign, result) DEFINE_BOTH(name, Type, Type, result)
#endif
#define DEFINE_SHIFTS(Type, Signed, Lane, SignedLane)                                              \
    DEFINE_SHIFT(SHIFT_LEFT_##Type, Type, Lane, <<, FITS(Type, c) ? 1U * x << c : 0)               \
    DEFINE_SHIFT(SHIFT_RIGHT_##Type, Type, Lane, >>, FITS(Type, c) ? x >> c : 0)                   \
    DEFINE_SHIFT(SHIFT_RIGHT_##Signed, Signed, SignedLane, >>,                                     \
                 x >> (FITS(Type, (Type)c) ? c : BITS_IN(Type) - 1))
DEFINE_SHIFTS(U8, I8, uint16_t, uint16_t)
DEFINE_SHIFTS(U16, I16, uint16_t, int16_t)
DEFINE_SHIFTS(U32, I32, uint32_t, int32_t)
DEFINE_SHIFTS(U64, I64, uint64_t, int64_t)

/* ---- Division ---- */

/* Vectors divide only floats, but the whole part of the quotient is exact in one with more digits
 * than the integers have. The divisors that could trap are replaced by 1. */
#define DEFINE_DIVISION(Type, Whole, Quotient)                                                     \
    INLINE Type divide_##Type(Type x, Type c, bool wants_remainder) {                              \
        bool negates = IS_SIGNED(Type) & (c == (Type)-1);                                          \
        Whole by = ((c == 0) | negates) ? 1 : c;                                                   \
        Whole quotient = (Whole)((Quotient)x / (Quotient)by), rest = x - quotient * by;            \
        bool is_above =                                                                            \
            IS_SIGNED(Type) & (rest != 0) & ((rest ^ by) >> (BITS_IN(Whole) - 1) != 0);            \
        Type floored = negates ? (Type)(0 - (uint64_t)x) : (Type)(quotient - is_above);            \
        return wants_remainder ? (Type)(rest + (is_above ? by : 0)) : c ? floored : 0;             \
    }                                                                                              \
    DEFINE_EACH(FLOOR_DIVIDE_##Type, Type, Type, divide_##Type(x, c, false))                       \
    DEFINE_EACH(REMAINDER_##Type, Type, Type, divide_##Type(x, c, true))
/* clang-format off */
DEFINE_DIVISION(I8, int32_t, float)     DEFINE_DIVISION(U8, int32_t, float)
DEFINE_DIVISION(I16, int32_t, float)    DEFINE_DIVISION(U16, int32_t, float)
DEFINE_DIVISION(I32, int32_t, double)   DEFINE_DIVISION(U32, uint32_t, double)
DEFINE_DIVISION(I64, int64_t, int64_t)  DEFINE_DIVISION(U64, uint64_t, uint64_t)
/* clang-format on */

#define DEFINE_ABSOLUTE(other, Type, Signed)                                                       \
    DEFINE_UNARY(absolute_##Signed, Signed, Type, x < 0 ? 0 - (Type)x : (Type)x)
WIDTHS(DEFINE_ABSOLUTE, )

/* ---- Comparisons and choices ---- */

#define DEFINE_EQUALITY(other, Type, ...)                                                          \
    DEFINE_BOTH(EQUAL_##Type, Type, BOOL, x == c) DEFINE_BOTH(NOT_EQUAL_##Type, Type, BOOL, x != c)
#define DEFINE_MIRRORED(name, mirror)                                                              \
    static void name##_each(uint8_t *dst, const uint8_t *a, const uint8_t *b, ptrdiff_t count) {   \
        mirror##_each(dst, b, a, count);                                                           \
    }
#define DEFINE_ORDER(other, Type, ...)                                                             \
    DEFINE_BOTH(LESS_##Type, Type, BOOL, x < c)                                                    \
    DEFINE_BOTH(LESS_EQUAL_##Type, Type, BOOL, x <= c)                                             \
    DEFINE_MIRRORED(GREATER_##Type, LESS_##Type)                                                   \
    DEFINE_MIRRORED(GREATER_EQUAL_##Type, LESS_EQUAL_##Type)                                       \
    UNLESS_COMPACT(DEFINE_SAME(GREATER_##Type, Type, BOOL, x > c)                                  \
                       DEFINE_SAME(GREATER_EQUAL_##Type, Type, BOOL, x >= c))
#define FLOATS_AS_WIDTHS(X, other) X(other, F32, F32) X(other, F64, F64)
WIDTHS(DEFINE_EQUALITY, )
FLOATS_AS_WIDTHS(DEFINE_EQUALITY, )
INTEGERS(DEFINE_ORDER, )
FLOATS_AS_WIDTHS(DEFINE_ORDER, )

#define DEFINE_SELECT(words, Type, ...)                                                            \
    static void select_##words##_##Type(uint8_t *restrict dst, const uint8_t *restrict a,          \
                                        const uint8_t *restrict b, const uint8_t *restrict mask,   \
                                        ptrdiff_t count) {                                         \
        for (ptrdiff_t i = 0; i < count; i++) {                                                    \
            for (ptrdiff_t at = i * words; at < (i + 1) * words; at++) {                           \
                Type x = ((const Type *)a)[at], y = ((const Type *)b)[at];                         \
                ((Type *)dst)[at] = mask[i] ? x : y;                                               \
            }                                                                                      \
        }                                                                                          \
    }
WIDTHS(DEFINE_SELECT, 1)
DEFINE_SELECT(2, U64, )

/* NOLINTEND(bugprone-macro-parentheses) */

static void install_bits(Kernels *kernels) {
#define SIZED_BITS(KIND, size) [size] = {KIND##_##size##_same, KIND##_##size##_each},
    static StepKernel *const of_size[][MAX_SIZED + 1][2] = {
        {SIZES(SIZED_BITS, AND)}, {SIZES(SIZED_BITS, OR)}, {SIZES(SIZED_BITS, XOR)}};
    for (StepKind kind = STEP_AND; kind <= STEP_XOR; kind++)
        for (Number number = NUMBER_I8; number < NUMBER_KINDS; number++)
            memcpy(kernels->step[kind][number], of_size[kind - STEP_AND][number_size(number)],
                   sizeof kernels->step[kind][number]);
    /* clang-format off */
    INSTALL_BOTH(AND, NUMBER_BOOL, AND_BOOL)
    INSTALL_BOTH(OR, NUMBER_BOOL, OR_BOOL)
    INSTALL_BOTH(XOR, NUMBER_BOOL, XOR_BOOL)
    /* clang-format on */
}

static void install_logic(Kernels *kernels) {
#define INSTALL_FOR_BOTH_SIGNS(KIND, Type, Signed)                                                 \
    INSTALL_BOTH(KIND, NUMBER_##Type, KIND##_##Type)                                               \
    INSTALL_BOTH(KIND, NUMBER_##Signed, KIND##_##Type)
#define INSTALL_FOR_ONE(KIND, Type, ...) INSTALL_BOTH(KIND, NUMBER_##Type, KIND##_##Type)
#define INSTALL_EACH(KIND, Type, ...)                                                              \
    kernels->step[STEP_##KIND][NUMBER_##Type][1] = KIND##_##Type##_each;
#define INSTALL_BY_WIDTH(other, Type, Signed)                                                      \
    kernels->step[STEP_ABSOLUTE][NUMBER_##Signed][0] = absolute_##Signed;                          \
    kernels->select[sizeof(Type)] = select_1_##Type;
#define INSTALL_EQUALITY(KIND)                                                                     \
    WIDTHS(INSTALL_FOR_BOTH_SIGNS, KIND)                                                           \
    FLOATS_AS_WIDTHS(INSTALL_FOR_ONE, KIND)
#define INSTALL_ORDER(KIND)                                                                        \
    INTEGERS(INSTALL_FOR_ONE, KIND)                                                                \
    FLOATS_AS_WIDTHS(INSTALL_FOR_ONE, KIND)
    /* clang-format off */
    WIDTHS(INSTALL_FOR_BOTH_SIGNS, SHIFT_LEFT) INTEGERS(INSTALL_FOR_ONE, SHIFT_RIGHT)
    INTEGERS(INSTALL_EACH, FLOOR_DIVIDE)       INTEGERS(INSTALL_EACH, REMAINDER)
    INSTALL_EQUALITY(EQUAL)                    INSTALL_EQUALITY(NOT_EQUAL)
    INSTALL_ORDER(LESS)                        INSTALL_ORDER(LESS_EQUAL)
    INSTALL_ORDER(GREATER)                     INSTALL_ORDER(GREATER_EQUAL)
    WIDTHS(INSTALL_BY_WIDTH, )
    kernels->select[MAX_SIZED] = select_2_U64;
    /* clang-format on */
    install_bits(kernels);
}
