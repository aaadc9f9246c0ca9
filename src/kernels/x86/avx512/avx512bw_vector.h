/* The vector operations of vector_tmpl.h, for AVX-512: four lanes of 16 bytes. */
#pragma once

#include "kernels/x86/avx512/avx512.h"

#define LANE 16
#define LANES 4

INLINE Vector load_lanes(const uint8_t *const *at) {
    Vector v = _mm512_castsi128_si512(_mm_loadu_si128((const void *)at[0]));
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)at[1]), 1);
    v = _mm512_inserti32x4(v, _mm_loadu_si128((const void *)at[2]), 2);
    return _mm512_inserti32x4(v, _mm_loadu_si128((const void *)at[3]), 3);
}

/* Lane l of vector i becomes lane i of vector l. */
INLINE void transpose_lanes(Vector *v) {
    UNROLL
    for (int round = 0; round < 2; round++) {
        const Vector before[] = {v[0], v[1], v[2], v[3]};
        UNROLL
        for (ptrdiff_t i = 0; i < 2; i++) {
            v[i] = _mm512_shuffle_i32x4(before[2 * i], before[2 * i + 1], 0x88);
            v[i + 2] = _mm512_shuffle_i32x4(before[2 * i], before[2 * i + 1], 0xDD);
        }
    }
}

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return _mm512_shuffle_epi8(v, (Vector)mask);
}

INLINE Vector zip(Vector a, Vector b, bool upper, ptrdiff_t size) {
    switch (size) {
    case 1:
        return upper ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b);
    case 2:
        return upper ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b);
    case 4:
        return upper ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b);
    default:
        return upper ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b);
    }
}

/* `held` bytes that end at `before`, and then those that start at `after`. No others are read. */
INLINE Vector load_seam(const uint8_t *before, const uint8_t *after, ptrdiff_t held) {
    __mmask64 rest = UINT64_MAX << held;
    return load_over(load_some(before, -held, ~rest), after, -held, rest);
}

#ifndef PERMUTES_BYTES
INLINE Vector load_four_times(const uint8_t *at) {
    return _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)at));
}

/* Each lane rotates. Then the line does by whole lanes, and by one more for the bytes that wrapped.
 */
INLINE void rotate_line(Vector *v, ptrdiff_t bytes, ptrdiff_t unit) {
    if (unit >= 4) {
        *v = _mm512_permutexvar_epi32(load(word_rotation(bytes)), *v);
        return;
    }
    Vector turned = _mm512_shuffle_epi8(*v, load_four_times(lane_rotation(bytes & (LANE - 1))));
    *v = select_bytes(load_four_times(byte_rotation(bytes & (LANE - 1))),
                      _mm512_permutexvar_epi32(load(word_rotation((bytes & -LANE) + LANE)), turned),
                      _mm512_permutexvar_epi32(load(word_rotation(bytes & -LANE)), turned));
}
#endif
