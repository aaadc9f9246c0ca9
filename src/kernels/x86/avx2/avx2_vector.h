/* The vector operations of vector_tmpl.h, for AVX2: two lanes of 16 bytes. */
#pragma once

#include <immintrin.h>

#include "base/macros.h"
#include "kernels/kernels.h"
#include "kernels/x86/masks.h"

#define LANE 16
#define LANES 2
#define STREAMS

typedef __m256i Vector;
typedef uint8_t Bytes __attribute__((vector_size(32)));

INLINE Vector load(const uint8_t *at) {
    return _mm256_loadu_si256((const void *)at);
}

INLINE Vector load_lanes(const uint8_t *const *at) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const void *)at[0])),
                                   _mm_loadu_si128((const void *)at[1]), 1);
}

INLINE void store(uint8_t *at, Vector v) {
    _mm256_storeu_si256((void *)at, v);
}

INLINE void store_lane(uint8_t *at, Vector v, ptrdiff_t lane) {
    _mm_storeu_si128((void *)at, lane ? _mm256_extracti128_si256(v, 1) : _mm256_castsi256_si128(v));
}

INLINE void order_by_lanes(Vector *v, ptrdiff_t count) {
    Vector ordered[MAX_PLANES];
    UNROLL
    for (ptrdiff_t i = 0; i < 2 * count; i += 2) {
        Vector a = v[i % count], b = v[(i + 1) % count];
        ordered[i / 2] = i + 1 < count ? _mm256_permute2x128_si256(a, b, 0x20)
                         : i < count   ? _mm256_blend_epi32(a, b, 0xF0)
                                       : _mm256_permute2x128_si256(a, b, 0x31);
    }
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++)
        v[i] = ordered[i];
}

INLINE void store_streaming(uint8_t *at, Vector v) {
    _mm256_stream_si256((void *)at, v);
}

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return _mm256_shuffle_epi8(v, (Vector)mask);
}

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

INLINE Vector select_bytes(Vector mask, Vector a, Vector b) {
    return _mm256_blendv_epi8(b, a, mask);
}

INLINE Vector load_twice(const uint8_t *at) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)at));
}

INLINE void rotate_words(Vector *v, ptrdiff_t bytes) {
    Vector from = load(word_rotation(bytes));
    __m256 low = (__m256)_mm256_permutevar8x32_epi32(v[0], from),
           high = (__m256)_mm256_permutevar8x32_epi32(v[1], from);
    v[0] = (Vector)_mm256_blendv_ps(low, high, (__m256)from);
    v[1] = (Vector)_mm256_blendv_ps(high, low, (__m256)from);
}

/* By whole lanes; then each lane rotates, and takes its first bytes from the one before. */
INLINE void rotate_line(Vector *v, ptrdiff_t bytes, ptrdiff_t unit) {
    rotate_words(v, unit >= 4 ? bytes : bytes & -LANE);
    if (unit >= 4)
        return;
    Vector from = load_twice(lane_rotation(bytes & (LANE - 1))),
           wrapped = load_twice(byte_rotation(bytes & (LANE - 1)));
    Vector low = _mm256_shuffle_epi8(v[0], from), high = _mm256_shuffle_epi8(v[1], from);
    v[0] = select_bytes(wrapped, _mm256_permute2x128_si256(high, low, 0x21), low);
    v[1] = select_bytes(wrapped, _mm256_permute2x128_si256(low, high, 0x21), high);
}
