/* The operations of cast_tmpl.h, for AVX2. */
#pragma once

#include "kernels/x86/avx2/avx2_floats.h"
#include "kernels/x86/avx2/avx2_vector.h"

#define EMULATES_LONGS 1
#define SATURATES 0

typedef __m256d Doubles;

#define EXTEND(from, to, v)                                                                        \
    (is_signed ? _mm256_cvtepi##from##_epi##to(v) : _mm256_cvtepu##from##_epi##to(v))

INLINE Vector load_widened(const uint8_t *src, ptrdiff_t from, ptrdiff_t to, bool is_signed) {
    __m128i v = to == 2 * from   ? _mm_loadu_si128((const void *)src)
                : to == 4 * from ? _mm_loadu_si64(src)
                                 : _mm_loadu_si32(src);
    return from == 4   ? EXTEND(32, 64, v)
           : from == 2 ? (to == 4 ? EXTEND(16, 32, v) : EXTEND(16, 64, v))
           : to == 2   ? EXTEND(8, 16, v)
           : to == 4   ? EXTEND(8, 32, v)
                       : EXTEND(8, 64, v);
}

INLINE Doubles load_floats_widened(const uint8_t *src) {
    return _mm256_cvtps_pd(_mm_loadu_ps((const float *)src));
}

INLINE Floats pack_doubles(Doubles a, Doubles b) {
    return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}

INLINE Vector low_words(Vector a, Vector b) {
    return (Vector)_mm256_shuffle_ps((Floats)a, (Floats)b, 0x88);
}

INLINE Vector pack(Vector a, Vector b, ptrdiff_t size, bool is_signed) {
    return size == 4   ? (is_signed ? _mm256_packs_epi32(a, b) : _mm256_packus_epi32(a, b))
           : is_signed ? _mm256_packs_epi16(a, b)
                       : _mm256_packus_epi16(a, b);
}

INLINE Vector order_packed(Vector v, ptrdiff_t unit) {
    if (unit == 4)
        return _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    const Bytes pairs = {0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15,
                         0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15};
    v = _mm256_permute4x64_epi64(v, 0xD8);
    return unit == 2 ? shuffle_bytes(v, pairs) : v;
}

INLINE Vector permute_words(Vector v, Vector from) {
    return _mm256_permutevar8x32_epi32(v, from);
}

INLINE Vector truncate_floats(Floats x) {
    return _mm256_cvttps_epi32(x);
}

INLINE Vector truncate_doubles(Doubles a, Doubles b) {
    return _mm256_set_m128i(_mm256_cvttpd_epi32(b), _mm256_cvttpd_epi32(a));
}

INLINE bool any_negative(Vector v) {
    return _mm256_movemask_ps((Floats)v);
}

INLINE Doubles clamp_doubles(Doubles x, double least, double greatest) {
    return _mm256_min_pd(_mm256_max_pd(x, _mm256_set1_pd(least)), _mm256_set1_pd(greatest));
}

INLINE Doubles round_to_zero(Doubles x) {
    return _mm256_round_pd(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}
