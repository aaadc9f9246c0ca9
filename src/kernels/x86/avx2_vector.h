/* The vector operations that the templates are written in, for AVX2.
 *
 * A vector is two lanes of 16 bytes. Shuffles across lanes are slow, so the templates run the same
 * shuffles on two blocks side by side, and let loads and stores bring the lanes together. */
#pragma once

#include <immintrin.h>

#include "base/macros.h"
#include "kernels/kernels.h"

enum { LANE = 16, VECTOR = 2 * LANE };

typedef __m256i Vector;

/* For computing shuffle masks: arithmetic on constants of this type folds at compile time. */
typedef uint8_t Bytes __attribute__((vector_size(VECTOR)));

INLINE Bytes lane_positions(void) {
    return (Bytes){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                   0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
}

INLINE Vector load(const uint8_t *at) {
    return _mm256_loadu_si256((const __m256i_u *)at);
}

INLINE Vector load_lane(const uint8_t *at) {
    return _mm256_castsi128_si256(_mm_loadu_si128((const __m128i_u *)at));
}

INLINE Vector load_half_lane(const uint8_t *at) {
    return _mm256_castsi128_si256(_mm_loadu_si64(at));
}

INLINE Vector load_lanes(const uint8_t *low, const uint8_t *high) {
    return _mm256_inserti128_si256(load_lane(low), _mm_loadu_si128((const __m128i_u *)high), 1);
}

INLINE void store(uint8_t *at, Vector v) {
    _mm256_storeu_si256((__m256i_u *)at, v);
}

INLINE void store_lane(uint8_t *at, Vector v, bool high) {
    _mm_storeu_si128((__m128i_u *)at,
                     high ? _mm256_extracti128_si256(v, 1) : _mm256_castsi256_si128(v));
}

/* One half of the low lane. */
INLINE void store_half_lane(uint8_t *at, Vector v, bool upper) {
    __m128i lane = _mm256_castsi256_si128(v);
    _mm_storeu_si64(at, upper ? _mm_unpackhi_epi64(lane, lane) : lane);
}

/* The first 12 bytes of each lane, one after the other. */
INLINE void store_three_quarters(uint8_t *at, Vector v) {
    v = _mm256_permutevar8x32_epi32(v, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0));
    store_lane(at, v, false);
    _mm_storeu_si64(at + LANE, _mm256_extracti128_si256(v, 1));
}

/* The low lanes of all the vectors, then their high lanes. */
INLINE void store_by_lanes(uint8_t *at, const Vector *v, ptrdiff_t count) {
    UNROLL
    for (ptrdiff_t i = 0; i < 2 * count; i += 2) {
        Vector a = v[i % count], b = v[(i + 1) % count];
        store(at + i * LANE, i + 1 < count ? _mm256_permute2x128_si256(a, b, 0x20)
                             : i < count   ? _mm256_blend_epi32(a, b, 0xF0)
                                           : _mm256_permute2x128_si256(a, b, 0x31));
    }
}

/* To an address aligned to the vector, past the cache. */
INLINE void store_streaming(uint8_t *at, Vector v) {
    _mm256_stream_si256((__m256i *)at, v);
}

static void fence_streaming(void) {
    _mm_sfence();
}

/* Within each lane. A mask byte of 0x80 or more gives 0. */
INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return _mm256_shuffle_epi8(v, (Vector)mask);
}

INLINE Vector swap_lanes(Vector v) {
    return _mm256_permute4x64_epi64(v, 0x4E);
}

/* Alternates the elements of the lower or upper halves of two vectors' lanes. */
INLINE Vector zip(Vector a, Vector b, bool upper, ptrdiff_t size) {
    switch (size) {
    case 1:
        return upper ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
    case 2:
        return upper ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b);
    case 4:
        return upper ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    default:
        return upper ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
    }
}
