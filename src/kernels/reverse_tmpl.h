/* Reversal. */
#pragma once

#include "kernels/vector_tmpl.h"

/* One vector, or three: three lanes hold a whole number of three-channel pixels. */
INLINE void reverse_block(uint8_t *dst, const uint8_t *src, bool streams, ptrdiff_t size) {
    if (size % 3) {
        store_as(streams, dst, reverse_vector(load(src), size));
        return;
    }
    Vector v[3], reversed[3];
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        v[i] = load_spaced(src + 3 * (ptrdiff_t)(VECTOR - LANE) + i * LANE, -3 * (ptrdiff_t)LANE);
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        reversed[i] = gather_bytes(v, 3, reversed_positions(i, 3, size));
    order_by_lanes(reversed, 3);
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        store_as(streams, dst + i * VECTOR, reversed[i]);
}

INLINE void reverse_sized(uint8_t *dst, const uint8_t *src, ptrdiff_t count, ptrdiff_t size) {
    ptrdiff_t block = size % 3 ? VECTOR : 3 * VECTOR, last = count * size - block;
    if (last < 0) {
        narrower.reverse[size](dst, src, count, size);
        return;
    }
#pragma GCC unroll 2
    for (ptrdiff_t at = 0; at < last; at += block)
        reverse_block(dst + at, src + (last - at), false, size);
    reverse_block(dst + last, src, false, size);
}

INLINE void stream_reverse_sized(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes,
                                 Lookahead *shared, ptrdiff_t size) {
    ptrdiff_t vectors = size % 3 ? 1 : 3;
    Lookahead ahead = *shared;
    for (ptrdiff_t at = 0; at < bytes; look_ahead(&ahead, vectors * CACHE_LINE)) {
        UNROLL
        for (int i = 0; i < CACHE_LINE / VECTOR; i++, at += vectors * VECTOR)
            reverse_block(dst + at, src + (bytes - at - vectors * VECTOR), true, size);
    }
    *shared = ahead;
}

#define REVERSE_SIZES(X) X(1) X(2) X(4) X(8) X(16) X(3) X(6) X(12)

#define DEFINE_REVERSE(SIZE)                                                                       \
    static void reverse_##SIZE(uint8_t *dst, const uint8_t *src, ptrdiff_t count,                  \
                               ptrdiff_t size) {                                                   \
        (void)size;                                                                                \
        reverse_sized(dst, src, count, SIZE);                                                      \
    }
REVERSE_SIZES(DEFINE_REVERSE)

#ifdef STREAMS
#define DEFINE_STREAM_REVERSE(SIZE)                                                                \
    static void stream_reverse_##SIZE(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes,           \
                                      Lookahead *ahead) {                                          \
        stream_reverse_sized(dst, src, bytes, ahead, SIZE);                                        \
    }
REVERSE_SIZES(DEFINE_STREAM_REVERSE)
#endif

static void install_reversals(Kernels *kernels) {
#define INSTALL_REVERSE(SIZE) kernels->reverse[SIZE] = reverse_##SIZE;
    REVERSE_SIZES(INSTALL_REVERSE)
#ifdef STREAMS
#define INSTALL_STREAM_REVERSE(SIZE) kernels->stream_reverse[SIZE] = stream_reverse_##SIZE;
    REVERSE_SIZES(INSTALL_STREAM_REVERSE)
#endif
}
