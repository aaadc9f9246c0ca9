/* Casts in vectors. A block is converted to elements of a working size, which are then packed until
 * they have the size of the result. */
#pragma once

#include <string.h>

#include "kernels/steps/convert_tmpl.h"

enum { CAST_BLOCK = CAST_BYTES }; /* elements */

INLINE ptrdiff_t working_size(Number from, Number to) {
    return max64(min64(number_size(from), 4), number_size(to));
}

/* One vector of the result, from as many as it takes of the working size. */
INLINE Vector pack_result(Vector *v, Number from, Number to) {
    ptrdiff_t size = working_size(from, to), count = size / number_size(to);
    if (to == NUMBER_F16)
        return (Vector)pack_halves((Floats[]){(Floats)v[0], (Floats)v[1]});
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++) /* integers wrap, so packing must find nothing to cut */
        if (count > 1 && !is_real(from) && to != NUMBER_BOOL)
            v[i] = (Vector)((U32s)v[i] & (size == 2 ? 0xFF00FFU : count == 2 ? 0xFFFFU : 0xFFU));
    Vector packed =
        count == 1   ? *v
        : count == 2 ? pack(v[0], v[1], size, is_signed(to))
                     : pack(pack(v[0], v[1], 4, true), pack(v[2], v[3], 4, true), 2, is_signed(to));
    bool is_split = number_size(from) > size &&
                    (to == NUMBER_BOOL || !(is_real(from) || is_real(to))); /* by low_words */
    return count > 1 || is_split ? order_packed(packed, 16 / count / (1 + is_split)) : packed;
}

INLINE Vector cast_vector(const uint8_t *src, Number from, Number to) {
    ptrdiff_t size = working_size(from, to);
    Vector v[4];
    UNROLL
    for (ptrdiff_t i = 0; i < size / number_size(to); i++) {
        const uint8_t *at = src + i * CAST_BYTES / size * number_size(from);
        v[i] = to == NUMBER_BOOL ? convert_to_bools(at, from)
               : size == 8       ? convert_to_longs(at, from, to)
               : size == 4       ? convert_to_words(at, from, to)
                                 : load_integers(at, from, size);
    }
    return pack_result(v, from, to);
}

/* For a cast that a graph holds as one step. */
INLINE void cast_directly(uint8_t *dst, const uint8_t *src, Number from, Number to) {
    ptrdiff_t vectors = number_size(to), step = CAST_BLOCK * number_size(from) / vectors;
    if (!has_usual_way(from, to)) {
        MAY_UNROLL
        for (ptrdiff_t i = 0; i < vectors; i++)
            store(dst + i * CAST_BYTES, cast_vector(src + i * step, from, to));
        return;
    }
    Vector v[4];
    I32s unusual = {0};
    UNROLL
    for (ptrdiff_t i = 0; i < 4; i++)
        v[i] = convert_usual(src + i * CAST_BLOCK / 4 * number_size(from), from, to, &unusual);
    if (LIKELY(!any_negative((Vector)unusual))) {
        UNROLL
        for (ptrdiff_t i = 0; i < vectors; i++)
            store(dst + i * CAST_BYTES, pack_result(v + i * 4 / vectors, from, to));
        return;
    }
    NO_UNROLL
    for (ptrdiff_t i = 0; i < vectors; i++)
        store(dst + i * CAST_BYTES, cast_vector(src + i * step, from, to));
}

/* Each lane first gets one number from each half of the vector. */
INLINE void store_as_complex(uint8_t *dst, Vector reals) {
    reals = LANES > 1 ? order_packed(reals, 8) : reals;
    reals = LANES > 2 ? order_packed(reals, 8) : reals;
    store(dst, zip(reals, (Vector){0}, false, 8));
    store(dst + CAST_BYTES, zip(reals, (Vector){0}, true, 8));
}

/* A cast from or to bfloat16 stops at float32, and one to a complex type at the type of its parts.
 */
INLINE void cast_block(uint8_t *dst, const uint8_t *src, Number from, Number to) {
    Vector floats[4];
    if (from != NUMBER_F32 && to != NUMBER_F32 &&
        (from == NUMBER_BF16 || to == NUMBER_BF16 || to == NUMBER_C64)) {
        cast_directly((uint8_t *)floats, src, from, NUMBER_F32);
        src = (uint8_t *)floats;
        from = NUMBER_F32;
    }
    if (to == NUMBER_C128) {
        MAY_UNROLL
        for (ptrdiff_t i = 0; i < 8; i++)
            store_as_complex(
                dst + 2 * i * CAST_BYTES,
                (Vector)load_doubles(src + i * CAST_BLOCK / 8 * number_size(from), from));
    } else if (to == NUMBER_C64) {
        cast_directly(dst, src, NUMBER_U32, NUMBER_U64);
    } else {
        cast_directly(dst, src, from, to);
    }
}

/* For less than a block. */
static NOINLINE void cast_padded(StepKernel *kernel, uint8_t *dst, size_t dst_bytes,
                                 const uint8_t *src, size_t src_bytes) {
    Vector given[8] = {0}, result[16];
    memcpy(given, src, src_bytes);
    kernel((uint8_t *)result, (uint8_t *)given, NULL, CAST_BLOCK);
    memcpy(dst, result, dst_bytes);
}

/* The second block moves back to align the wider end, and the last moves back to fit. */
INLINE void cast_blocks(StepKernel *self, uint8_t *dst, const uint8_t *src, ptrdiff_t count,
                        Number from, Number to) {
    ptrdiff_t from_size = number_size(from), to_size = number_size(to), last = count - CAST_BLOCK;
    if (last < 0) {
        cast_padded(self, dst, (size_t)(count * to_size), src, (size_t)(count * from_size));
        return;
    }
    ptrdiff_t skew = into_line(from_size > to_size ? src : dst) % CAST_BYTES;
    ptrdiff_t next = CAST_BLOCK - (count / 8 > CAST_BLOCK ? skew / max64(from_size, to_size) : 0);
    for (ptrdiff_t at = 0;; at = min64(next, last), next += CAST_BLOCK) {
        cast_block(dst + at * to_size, src + at * from_size, from, to);
        if (at == last)
            break;
    }
}

/* The casts that differ. An integer's sign matters only where it is widened or saturated. */
/* clang-format off */
#define EACH_WHOLE(X, Y) X(Y, BOOL) X(Y, I8) X(Y, I16) X(Y, I32) X(Y, I64)                          \
                         X(Y, U8) X(Y, U16) X(Y, U32) X(Y, U64)
#define WITH_REALS(X, Whole) X(Whole, F32) X(Whole, F64) X(F32, Whole) X(F64, Whole)
#define DIRECT_CASTS(X)                                                                            \
    EACH_WHOLE(WITH_REALS, X)                                                                      \
    X(BOOL, U8) X(BOOL, U16) X(BOOL, U32) X(BOOL, U64)                                             \
    X(U8, BOOL) X(U16, BOOL) X(U32, BOOL) X(U64, BOOL)                                             \
    X(I8, U16) X(I8, U32) X(I8, U64) X(I16, U32) X(I16, U64) X(I32, U64)                           \
    X(U8, U16) X(U8, U32) X(U8, U64) X(U16, U32) X(U16, U64) X(U32, U64)                           \
    X(U16, U8) X(U32, U8) X(U64, U8) X(U32, U16) X(U64, U16) X(U64, U32)                           \
    X(F32, F64) X(F64, F32) X(F16, F32) X(F32, F16) X(F64, F16) X(BF16, F32) X(F32, BF16)          \
    X(F64, C128)

/* These take the place of several steps. */
#define WITH_A_STOP(X, Type) X(Type, BF16) X(BF16, Type) X(Type, C64) X(Type, C128)
#if COMPACT
#define VECTOR_CASTS(X) DIRECT_CASTS(X)
#else
#define VECTOR_CASTS(X)                                                                            \
    DIRECT_CASTS(X) EACH_WHOLE(WITH_A_STOP, X)                                                     \
    X(F64, BF16) X(BF16, F64) X(F64, C64) X(F32, C128) X(BF16, C64) X(BF16, C128)
#endif
/* clang-format on */

#define DEFINE_VECTOR_CAST(From, To)                                                               \
    static void vector_cast_##From##_##To(uint8_t *dst, const uint8_t *src,                        \
                                          const uint8_t *constant, ptrdiff_t count) {              \
        (void)constant;                                                                            \
        cast_blocks(vector_cast_##From##_##To, dst, src, count, NUMBER_##From, NUMBER_##To);       \
    }
VECTOR_CASTS(DEFINE_VECTOR_CAST)

/* Both parts of a complex number are cast alike. */
static void vector_cast_C64_C128(uint8_t *dst, const uint8_t *src, const uint8_t *constant,
                                 ptrdiff_t count) {
    vector_cast_F32_F64(dst, src, constant, 2 * count);
}

static void vector_cast_C128_C64(uint8_t *dst, const uint8_t *src, const uint8_t *constant,
                                 ptrdiff_t count) {
    vector_cast_F64_F32(dst, src, constant, 2 * count);
}

INLINE Number without_sign(Number number) {
    return is_signed(number) ? number + (NUMBER_U8 - NUMBER_I8) : number;
}

static void install_vector_casts(Kernels *kernels) {
#define INSTALL_VECTOR_CAST(From, To)                                                              \
    kernels->cast[NUMBER_##From][NUMBER_##To] = vector_cast_##From##_##To;
    VECTOR_CASTS(INSTALL_VECTOR_CAST)
    INSTALL_VECTOR_CAST(C64, C128)
    INSTALL_VECTOR_CAST(C128, C64)
    kernels->cast[NUMBER_F32][NUMBER_C64] = vector_cast_U32_U64;
    for (Number from = NUMBER_BOOL; from <= NUMBER_U64; from++)
        for (Number to = NUMBER_BOOL; to <= NUMBER_U64; to++)
            kernels->cast[from][to] =
                kernels->cast[number_size(to) > number_size(from) ? from : without_sign(from)]
                             [without_sign(to)];
}
