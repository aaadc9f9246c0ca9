/* The vector operations of vector_tmpl.h, for x86 without AVX2: one lane of 16 bytes. */
#pragma once

#include <tmmintrin.h>

#include "base/macros.h"
#include "kernels/kernels.h"
#include "kernels/x86/masks.h"

#define LANE 16
#define LANES 1
#define STREAMS

typedef __m128i Vector;
typedef uint8_t Bytes __attribute__((vector_size(16)));

INLINE Vector load(const uint8_t *at) {
    return _mm_loadu_si128((const void *)at);
}

INLINE void store(uint8_t *at, Vector v) {
    _mm_storeu_si128((void *)at, v);
}

INLINE void store_streaming(uint8_t *at, Vector v) {
    _mm_stream_si128((void *)at, v);
}

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return _mm_shuffle_epi8(v, (Vector)mask);
}

INLINE Vector zip(Vector a, Vector b, bool upper, ptrdiff_t size) {
    switch (size) {
    case 1:
        return upper ? _mm_unpackhi_epi8(a, b) : _mm_unpacklo_epi8(a, b);
    case 2:
        return upper ? _mm_unpackhi_epi16(a, b) : _mm_unpacklo_epi16(a, b);
    case 4:
        return upper ? _mm_unpackhi_epi32(a, b) : _mm_unpacklo_epi32(a, b);
    default:
        return upper ? _mm_unpackhi_epi64(a, b) : _mm_unpacklo_epi64(a, b);
    }
}

INLINE Vector select_bytes(Vector mask, Vector a, Vector b) {
    mask = _mm_cmplt_epi8(mask, _mm_setzero_si128());
    return (mask & a) | (~mask & b);
}

/* Each lane rotates, and takes its first bytes from the one before. Registers have no index, so
 * whole lanes rotate by way of the stack. */
INLINE void rotate_line(Vector *v, ptrdiff_t bytes, ptrdiff_t unit) {
    (void)unit;
    Vector from = load(lane_rotation(bytes & (LANE - 1))),
           wrapped = load(byte_rotation(bytes & (LANE - 1)));
    Vector turned[4], lanes[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        turned[i] = _mm_shuffle_epi8(v[i], from);
    UNROLL
    for (int i = 0; i < 4; i++)
        lanes[i] = select_bytes(wrapped, turned[(i + 3) % 4], turned[i]);
    UNROLL
    for (int i = 0; i < 4; i++)
        v[i] = lanes[(i - (bytes >> 4)) & 3];
}
