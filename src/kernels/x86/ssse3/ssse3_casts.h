/* The operations of cast_tmpl.h, for SSSE3. */
#pragma once

#include "kernels/x86/ssse3/ssse3_floats.h"
#include "kernels/x86/ssse3/ssse3_vector.h"

#define EMULATES_LONGS 1
#define SATURATES 0

typedef __m128d Doubles;

INLINE Vector load_widened(const uint8_t *src, ptrdiff_t from, ptrdiff_t to, bool is_signed) {
    Vector v = to == 2 * from   ? _mm_loadu_si64(src)
               : to == 4 * from ? _mm_loadu_si32(src)
                                : _mm_loadu_si16(src);
    Vector upper = _mm_setzero_si128();
    if (is_signed)
        upper = from == 1   ? _mm_cmplt_epi8(v, upper)
                : from == 2 ? _mm_srai_epi16(v, 15)
                            : _mm_srai_epi32(v, 31);
    UNROLL
    for (int doubling = 0; doubling < __builtin_ctz((unsigned)(to / from)); doubling++) {
        v = zip(v, upper, false, from << doubling);
        upper = is_signed ? zip(upper, upper, false, from << doubling) : upper;
    }
    return v;
}

INLINE Doubles load_floats_widened(const uint8_t *src) {
    return _mm_cvtps_pd((Floats)_mm_loadu_si64(src));
}

INLINE Floats pack_doubles(Doubles a, Doubles b) {
    return _mm_movelh_ps(_mm_cvtpd_ps(a), _mm_cvtpd_ps(b));
}

INLINE Vector low_words(Vector a, Vector b) {
    return (Vector)_mm_shuffle_ps((Floats)a, (Floats)b, 0x88);
}

/* From the range of uint16 into that of int16, for which there is a pack. */
INLINE Vector center_words(Vector v) {
    return (Vector)(((Integers)v & ((Integers)v > 0)) - 0x8000);
}

INLINE Vector pack(Vector a, Vector b, ptrdiff_t size, bool is_signed) {
    if (size == 2)
        return is_signed ? _mm_packs_epi16(a, b) : _mm_packus_epi16(a, b);
    return is_signed ? _mm_packs_epi32(a, b)
                     : _mm_xor_si128(_mm_packs_epi32(center_words(a), center_words(b)),
                                     _mm_set1_epi16(INT16_MIN));
}

INLINE Vector truncate_floats(Floats x) {
    return _mm_cvttps_epi32(x);
}

INLINE Vector truncate_doubles(Doubles a, Doubles b) {
    return zip(_mm_cvttpd_epi32(a), _mm_cvttpd_epi32(b), false, 8);
}

INLINE bool any_negative(Vector v) {
    return _mm_movemask_ps((Floats)v);
}

INLINE Floats load_halves(const uint8_t *src) {
    return from_halves((Words)load_widened(src, 2, 4, false));
}

INLINE Vector pack_halves(const Floats *v) {
    return pack_shorts(v, NUMBER_F16);
}

INLINE Doubles clamp_doubles(Doubles x, double least, double greatest) {
    return _mm_min_pd(_mm_max_pd(x, _mm_set1_pd(least)), _mm_set1_pd(greatest));
}

/* A sum with 2^52 has no room for a fraction, and neither has a number that large. */
INLINE Doubles round_to_zero(Doubles x) {
    Doubles sign = _mm_and_pd(x, _mm_set1_pd(-0.0)), size = _mm_xor_pd(x, sign);
    Doubles large = _mm_and_pd(_mm_cmplt_pd(size, _mm_set1_pd(0x1p52)), _mm_set1_pd(0x1p52));
    Doubles nearest = size + large - large;
    return _mm_or_pd(nearest - _mm_and_pd(_mm_cmpgt_pd(nearest, size), _mm_set1_pd(1)), sign);
}
