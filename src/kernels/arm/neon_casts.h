/* The operations of cast_tmpl.h, for NEON. */
#pragma once

#include <string.h>

#include "kernels/arm/neon_floats.h"
#include "kernels/arm/neon_vector.h"

#define EMULATES_LONGS 0
#define SATURATES 1

typedef float64x2_t Doubles;

#define EXTEND(bits, count, v)                                                                     \
    (is_signed ? (Vector)vmovl_s##bits(vget_low_s##bits((int##bits##x##count##_t)(v)))             \
               : (Vector)vmovl_u##bits(vget_low_u##bits((uint##bits##x##count##_t)(v))))

INLINE Vector load_widened(const uint8_t *src, ptrdiff_t from, ptrdiff_t to, bool is_signed) {
    uint64_t bits = 0;
    memcpy(&bits, src, (size_t)(LANE * from / to));
    Vector v = {bits};
    v = from == 1 ? EXTEND(8, 16, v) : v;
    v = from <= 2 && to > 2 ? EXTEND(16, 8, v) : v;
    return to > 4 ? EXTEND(32, 4, v) : v;
}

INLINE Doubles load_floats_widened(const uint8_t *src) {
    return vcvt_f64_f32((float32x2_t)vld1_u8(src));
}

INLINE Floats pack_doubles(Doubles a, Doubles b) {
    return vcvt_high_f32_f64(vcvt_f32_f64(a), b);
}

INLINE Vector low_words(Vector a, Vector b) {
    return (Vector)vuzp1q_u32((uint32x4_t)a, (uint32x4_t)b);
}

#define PACK(how, bits, count)                                                                     \
    (Vector)                                                                                       \
        how##_high_s##bits(how##_s##bits((int##bits##x##count##_t)a), (int##bits##x##count##_t)b)

INLINE Vector pack(Vector a, Vector b, ptrdiff_t size, bool is_signed) {
    return size == 4   ? (is_signed ? PACK(vqmovn, 32, 4) : PACK(vqmovun, 32, 4))
           : is_signed ? PACK(vqmovn, 16, 8)
                       : PACK(vqmovun, 16, 8);
}

INLINE Vector truncate_floats(Floats x) {
    return (Vector)vcvtq_s32_f32(x);
}

INLINE Vector truncate_doubles(Doubles a, Doubles b) {
    return (Vector)vqmovn_high_s64(vqmovn_s64(vcvtq_s64_f64(a)), vcvtq_s64_f64(b));
}

INLINE bool any_negative(Vector v) {
    return vminvq_s32((int32x4_t)v) < 0;
}

INLINE Floats load_halves(const uint8_t *src) {
    return vcvt_f32_f16((float16x4_t)vld1_u8(src));
}

INLINE Doubles clamp_doubles(Doubles x, double least, double greatest) {
    return vminq_f64(vmaxq_f64(x, vdupq_n_f64(least)), vdupq_n_f64(greatest));
}
