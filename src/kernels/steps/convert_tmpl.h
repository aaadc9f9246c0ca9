/* Converting one vector of numbers, for cast_tmpl.h. This is included after an instruction set's
 * Vector, load, store, zip, Floats, Doubles and apply, and:
 *
 *   load_widened         a vector's worth of integers, each extended from one size to another
 *   load_floats_widened  half a vector of float32, as float64
 *   load_halves          a vector's worth of float16, as float32
 *   pack_halves          two vectors of float32, as float16
 *   pack_doubles         two vectors of float64, as float32
 *   low_words            of the 8-byte elements of two vectors, lane by lane
 *   pack                 two vectors of signed elements into half their size with saturation,
 *                        lane by lane
 *   order_packed         puts the result of those two in order, given the bytes that each lane
 *                        has from each of the original vectors
 *   truncate_floats      to int32. A NaN or a number out of range gives INT32_MIN, unless
 *                        SATURATES is 1 because the set does as our casts do
 *   truncate_doubles     the same, for two vectors
 *   clamp_doubles        of no NaN
 *   any_negative         among 4-byte elements
 *
 * EMULATES_LONGS is 1 if the set cannot convert 64-bit integers. It then adds round_to_zero for
 * doubles. */
#pragma once

#include "base/arith.h"
#include "kernels/kernels.h"

enum { CAST_BYTES = sizeof(Vector) };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first argument is a type */
#define VECTOR_OF(Type, bytes) typedef Type __attribute__((vector_size(bytes)))
VECTOR_OF(uint8_t, CAST_BYTES) U8s;
VECTOR_OF(uint16_t, CAST_BYTES) U16s;
VECTOR_OF(uint32_t, CAST_BYTES) U32s;
VECTOR_OF(int32_t, CAST_BYTES) I32s;
VECTOR_OF(uint64_t, CAST_BYTES) U64s;
VECTOR_OF(int64_t, CAST_BYTES) I64s;

#if LANES == 1
INLINE Vector order_packed(Vector v, ptrdiff_t unit) {
    (void)unit;
    return v;
}
#endif

INLINE bool is_real(Number number) {
    return number >= NUMBER_F16;
}

INLINE bool is_signed(Number number) {
    return number >= NUMBER_I8 && number <= NUMBER_I64;
}

INLINE uint64_t greatest_of(Number number) {
    return UINT64_MAX >> (64 - 8 * number_size(number) + is_signed(number));
}

INLINE double least_of(Number number) {
    return is_signed(number) ? -(double)greatest_of(number) - 1 : 0;
}

/* All bits of each element that is no NaN. */
#define IS_NUMBER(x) ((x) >= -__builtin_inff())

INLINE Vector as_bools(Vector v, ptrdiff_t size) {
    return size == 1   ? (Vector)(((U8s)v == 0) + 1)
           : size == 2 ? (Vector)(((U16s)v == 0) + 1)
                       : (Vector)(((U32s)v == 0) + 1);
}

INLINE Vector load_integers(const uint8_t *src, Number from, ptrdiff_t size) {
    Vector v = number_size(from) == size
                   ? load(src)
                   : load_widened(src, number_size(from), size, is_signed(from));
    return from != NUMBER_BOOL ? v
           : size == 8         ? (Vector)((U32s)((I32s)v > 0) >> 31)
                               : as_bools(v, size);
}

/* Clears the bits in `low`, but sets the one above them if any was set. A later rounding to at
 * least two bits fewer then gives what it would have given before. */
#define ROUND_TO_ODD(x, low) (((x) | (((x) & (low)) + (low))) & ~(low))

/* ---- To 8 bytes ---- */

/* Adding this to a whole number below 2^51 leaves that number in the sum's lowest bits. */
#define MAGIC 0x1.8p52
#define MAGIC_BITS UINT64_C(0x4338000000000000)

INLINE Doubles small_to_doubles(U64s x) {
    return (Doubles)(x + MAGIC_BITS) - MAGIC;
}

/* As the upper word of a double, these make the lower one count 2^32 or 1, above 2^84 or 2^52. */
enum { HIGH_EXPONENT = 0x45300000, LOW_EXPONENT = 0x43300000 };

/* A 64-bit integer, from its halves as such doubles. The sign bit of a signed one is flipped. Only
 * the last sum is rounded. */
INLINE Doubles add_halves(Vector high, Vector low, Number from) {
    return (Doubles)high - (0x1p84 + 0x1p52 + (is_signed(from) ? 0x1p63 : 0)) + (Doubles)low;
}

#if EMULATES_LONGS
INLINE Doubles longs_to_doubles(U64s x, Number from) {
    U64s high = x >> 32 ^ ((uint64_t)HIGH_EXPONENT << 32 | (uint64_t)is_signed(from) << 31);
    return add_halves((Vector)high, (Vector)((x & UINT32_MAX) | (uint64_t)LOW_EXPONENT << 32),
                      from);
}

/* Of doubles in range. The nearest multiple of 2^32 and the rest are both small enough. */
INLINE U64s doubles_to_longs(Doubles x, Number to) {
    (void)to;
    x = round_to_zero(x);
    Doubles high = x + MAGIC * 0x1p32, low = x - (high - MAGIC * 0x1p32) + MAGIC;
    return ((U64s)high << 32) + ((U64s)low - MAGIC_BITS);
}
#else
INLINE Doubles longs_to_doubles(U64s x, Number from) {
    return is_signed(from) ? __builtin_convertvector((I64s)x, Doubles)
                           : __builtin_convertvector(x, Doubles);
}

INLINE U64s doubles_to_longs(Doubles x, Number to) {
    return is_signed(to) ? (U64s) __builtin_convertvector(x, I64s)
                         : __builtin_convertvector(x, U64s);
}
#endif

INLINE Doubles saturate_doubles(Doubles x, Number to, double greatest) {
    return clamp_doubles((Doubles)((I64s)x & (I64s)IS_NUMBER(x)), least_of(to), greatest);
}

/* No double holds the greatest integer, so those that pass it get its last bits afterwards. */
INLINE U64s saturate_to_longs(Doubles x, Number to) {
#if EMULATES_LONGS
    I32s is_small = is_signed(to) ? (I32s)((Doubles)((U64s)x & INT64_MAX) < 0x1p51)
                                  : (I32s)(x < 0x1p51) & (I32s)(x > -1);
    if (LIKELY(!any_negative((Vector)~is_small)))
        return (U64s)(round_to_zero(x) + MAGIC) - MAGIC_BITS;
#endif
    double past = (double)greatest_of(to);
    return doubles_to_longs(saturate_doubles(x, to, past * (1 - 0x1p-53)), to) |
           ((U64s)(x >= past) & greatest_of(to));
}

INLINE Doubles load_doubles(const uint8_t *src, Number from) {
    return from == NUMBER_F64       ? (Doubles)load(src)
           : from == NUMBER_F32     ? load_floats_widened(src)
           : number_size(from) == 8 ? longs_to_doubles((U64s)load(src), from)
                                    : small_to_doubles((U64s)load_integers(src, from, 8));
}

INLINE Vector convert_to_longs(const uint8_t *src, Number from, Number to) {
    return to == NUMBER_F64 ? (Vector)load_doubles(src, from)
           : is_real(from)  ? (Vector)saturate_to_longs(load_doubles(src, from), to)
                            : load_integers(src, from, 8);
}

/* ---- To 4 bytes ---- */

INLINE Vector narrow_doubles(const uint8_t *src, Number to) {
    Doubles x[2];
    UNROLL
    for (ptrdiff_t i = 0; i < 2; i++) {
        U64s bits = (U64s)load(src + i * CAST_BYTES);
        x[i] = to == NUMBER_F32   ? (Doubles)bits
               : to == NUMBER_F16 ? (Doubles)ROUND_TO_ODD(bits, (UINT64_C(1) << 29) - 1)
                                  : saturate_doubles((Doubles)bits, to, (double)greatest_of(to));
    }
    return is_real(to)        ? (Vector)pack_doubles(x[0], x[1])
           : to != NUMBER_U32 ? truncate_doubles(x[0], x[1])
                              : order_packed(low_words((Vector)doubles_to_longs(x[0], NUMBER_I64),
                                                       (Vector)doubles_to_longs(x[1], NUMBER_I64)),
                                             8);
}

/* The halves of two vectors of 64-bit integers, lane by lane. */
typedef struct {
    U32s low, high;
} SplitLongs;

INLINE SplitLongs load_split(const uint8_t *src) {
    Vector a = load(src), b = load(src + CAST_BYTES);
    return (SplitLongs){(U32s)low_words(a, b),
                        (U32s)low_words((Vector)((U64s)a >> 32), (Vector)((U64s)b >> 32))};
}

/* By way of doubles. A number with too many bits for one is rounded to odd first. */
INLINE Vector longs_to_floats(SplitLongs x, Number from) {
    U32s excess = (x.high + (is_signed(from) ? 1U << 21 : 0)) >> (21 + is_signed(from));
    U32s dropped = (U32s)((I32s)excess > 0) >> 21, low = ROUND_TO_ODD(x.low, dropped);
    U32s high = x.high ^ (is_signed(from) ? 1U << 31 : 0);
    Doubles sums[2];
    UNROLL
    for (int i = 0; i < 2; i++)
        sums[i] = add_halves(zip((Vector)high, (Vector)((U32s){0} + HIGH_EXPONENT), i, 4),
                             zip((Vector)low, (Vector)((U32s){0} + LOW_EXPONENT), i, 4), from);
    return (Vector)pack_doubles(sums[0], sums[1]);
}

INLINE U32s saturate_to_words(Floats x, Number to) {
    bool is_held = number_size(to) < 4; /* a float holds the greatest integer */
    float past = (float)greatest_of(to);
    Floats within =
        apply(STEP_AT_LEAST, (Floats)((I32s)x & IS_NUMBER(x)), (float)least_of(to) - (Floats){0});
    within = apply(STEP_AT_MOST, within, (is_held ? past : past * (1 - 0x1p-24F)) - (Floats){0});
    U32s words = to == NUMBER_U32 ? __builtin_convertvector(within, U32s)
                                  : (U32s) __builtin_convertvector(within, I32s);
    return is_held ? words : words | ((U32s)(x >= past) & (uint32_t)greatest_of(to));
}

INLINE U32s round_for_bfloats(U32s x) {
    return x + 0x7FFF + (x >> 16 & 1);
}

/* As bfloat_from_float. */
INLINE U32s round_to_bfloats(U32s x) {
    U32s is_nan = ~(U32s)IS_NUMBER((Floats)x), rounded = round_for_bfloats(x);
    return ((rounded & ~is_nan) | (((x & 0x80000000) | 0x7FC00000) & is_nan)) >> 16;
}

/* Gives float32 on the way to float16. 64-bit integers that stay integers are left to be ordered.
 */
INLINE Vector convert_to_words(const uint8_t *src, Number from, Number to) {
    if (number_size(from) == 8)
        return is_real(from) ? narrow_doubles(src, to)
               : is_real(to) ? longs_to_floats(load_split(src), from)
                             : low_words(load(src), load(src + CAST_BYTES));
    if (from == NUMBER_F16)
        return (Vector)load_halves(src);
    if (from == NUMBER_BOOL && to == NUMBER_F32)
        return (Vector)(((I32s)load_integers(src, NUMBER_U8, 4) > 0) & 0x3F800000);
    Vector v = load_integers(src, from, 4);
    if (from == NUMBER_BF16)
        return (Vector)((U32s)v << 16);
    if (from == NUMBER_F32)
        return to == NUMBER_F16    ? v
               : to == NUMBER_BF16 ? (Vector)round_to_bfloats((U32s)v)
                                   : (Vector)saturate_to_words((Floats)v, to);
    return to != NUMBER_F32     ? v
           : from == NUMBER_U32 ? (Vector) __builtin_convertvector((U32s)v, Floats)
                                : (Vector) __builtin_convertvector((I32s)v, Floats);
}

/* Nearly all floats and 64-bit integers fit int32, and nearly no float is a NaN. Those that are
 * usual in this way take far less work. */
INLINE bool has_usual_way(Number from, Number to) {
    if (from == NUMBER_F32 || from == NUMBER_F64)
        return to == NUMBER_BF16 || (!is_real(to) && to != NUMBER_BOOL && number_size(to) <= 4);
    return number_size(from) == 8 && to == NUMBER_F32;
}

/* As convert_to_words, unless it makes an element of `unusual` negative. */
INLINE Vector convert_usual(const uint8_t *src, Number from, Number to, I32s *unusual) {
    Vector a = load(src), b = from == NUMBER_F32 ? a : load(src + CAST_BYTES);
    if (to == NUMBER_BF16) {
        *unusual |= ~IS_NUMBER((Floats)a);
        return (Vector)(round_for_bfloats((U32s)a) >> 16);
    }
    if (!is_real(from)) {
        SplitLongs x = load_split(src);
        I32s sign = (I32s)x.low >> 31;
        *unusual |= is_signed(from) ? (I32s)x.high != sign : ((I32s)x.high != 0) | sign;
        return (Vector) __builtin_convertvector((I32s)order_packed((Vector)x.low, 8), Floats);
    }
    I32s words = (I32s)(from == NUMBER_F32 ? truncate_floats((Floats)a)
                                           : truncate_doubles((Doubles)a, (Doubles)b));
    if (to == NUMBER_U32)
        *unusual |= SATURATES ? words | (words == INT32_MAX) : words;
    else if (!SATURATES)
        *unusual |= words == INT32_MIN;
    return (Vector)words;
}

/* ---- To bool ---- */

/* From 8 bytes, they are left to be ordered. */
INLINE Vector convert_to_bools(const uint8_t *src, Number from) {
    Vector v = load(src);
    if (number_size(from) < 8)
        return from == NUMBER_F32 ? (Vector)(((Floats)v == 0) + 1) : as_bools(v, number_size(from));
    U64s a = (U64s)v, b = (U64s)load(src + CAST_BYTES);
    if (from == NUMBER_F64)
        return (Vector)((I32s)low_words((Vector)((Doubles)a == 0), (Vector)((Doubles)b == 0)) + 1);
    return as_bools(low_words((Vector)(a | a >> 32), (Vector)(b | b >> 32)), 4);
}
