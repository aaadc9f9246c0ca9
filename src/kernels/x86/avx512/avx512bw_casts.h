/* The operations of cast_tmpl.h, for AVX-512. */
#pragma once

#include "kernels/x86/avx512/avx512bw_floats.h"
#include "kernels/x86/avx512/avx512bw_vector.h"

#define EMULATES_LONGS 0
#define SATURATES 0

typedef __m512d Doubles;

#define EXTEND(from, to, v)                                                                        \
    (is_signed ? _mm512_cvtepi##from##_epi##to(v) : _mm512_cvtepu##from##_epi##to(v))

INLINE Vector load_widened(const uint8_t *src, ptrdiff_t from, ptrdiff_t to, bool is_signed) {
    if (to == 2 * from) {
        __m256i v = _mm256_loadu_si256((const void *)src);
        return from == 1 ? EXTEND(8, 16, v) : from == 2 ? EXTEND(16, 32, v) : EXTEND(32, 64, v);
    }
    __m128i v = to == 4 * from ? _mm_loadu_si128((const void *)src) : _mm_loadu_si64(src);
    return from == 2 ? EXTEND(16, 64, v) : to == 4 ? EXTEND(8, 32, v) : EXTEND(8, 64, v);
}

INLINE Doubles load_floats_widened(const uint8_t *src) {
    return _mm512_cvtps_pd(_mm256_loadu_ps((const float *)src));
}

INLINE Floats pack_doubles(Doubles a, Doubles b) {
    return (Floats)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)_mm512_cvtpd_ps(a)),
                                      (__m256i)_mm512_cvtpd_ps(b), 1);
}

INLINE Vector low_words(Vector a, Vector b) {
    return (Vector)_mm512_shuffle_ps((Floats)a, (Floats)b, 0x88);
}

INLINE Vector pack(Vector a, Vector b, ptrdiff_t size, bool is_signed) {
    return size == 4   ? (is_signed ? _mm512_packs_epi32(a, b) : _mm512_packus_epi32(a, b))
           : is_signed ? _mm512_packs_epi16(a, b)
                       : _mm512_packus_epi16(a, b);
}

INLINE Vector order_packed(Vector v, ptrdiff_t unit) {
    typedef uint16_t Shorts __attribute__((vector_size(64)));
    const Shorts from = {0, 8,  16, 24, 1, 9,  17, 25, 2, 10, 18, 26, 3, 11, 19, 27,
                         4, 12, 20, 28, 5, 13, 21, 29, 6, 14, 22, 30, 7, 15, 23, 31};
    return unit == 2 ? _mm512_permutexvar_epi16((Vector)from, v)
           : unit == 4
               ? _mm512_permutexvar_epi32(
                     _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0), v)
               : _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), v);
}

INLINE Vector permute_words(Vector v, Vector from) {
    return _mm512_permutexvar_epi32(from, v);
}

INLINE Vector truncate_floats(Floats x) {
    return _mm512_cvttps_epi32(x);
}

INLINE Vector truncate_doubles(Doubles a, Doubles b) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvttpd_epi32(a)),
                              _mm512_cvttpd_epi32(b), 1);
}

INLINE bool any_negative(Vector v) {
    return _mm512_movepi32_mask(v);
}

INLINE Doubles clamp_doubles(Doubles x, double least, double greatest) {
    return _mm512_min_pd(_mm512_max_pd(x, _mm512_set1_pd(least)), _mm512_set1_pd(greatest));
}
