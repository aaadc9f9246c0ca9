/* Reversal. */
#pragma once

#include "kernels/vector_tmpl.h"

/* One vector, or three: three lanes hold a whole number of three-channel pixels. */
INLINE void load_reversed(Vector *reversed, const uint8_t *src, ptrdiff_t size) {
    if (size % 3) {
        *reversed = load_backwards(src, size);
        return;
    }
    Vector v[3];
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        v[i] = load_spaced(src + 3 * (ptrdiff_t)(VECTOR - LANE) + i * LANE, -3 * (ptrdiff_t)LANE);
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        reversed[i] = gather_bytes(v, 3, reversed_positions(i, 3, size));
    order_by_lanes(reversed, 3);
}

INLINE void reverse_block(uint8_t *dst, const uint8_t *src, ptrdiff_t size) {
    Vector v[3];
    load_reversed(v, src, size);
    UNROLL
    for (ptrdiff_t i = 0; i < 3; i++)
        if (!i || size % 3 == 0)
            store(dst + i * VECTOR, v[i]);
}

INLINE void reverse_sized(uint8_t *dst, const uint8_t *src, const Block *given, ptrdiff_t size) {
    const Block block = *given;
    ptrdiff_t width = size % 3 ? VECTOR : 3 * VECTOR, last = block.count * size - width;
    if (last < 0) {
        narrower.reverse[size](dst, src, given, size);
        return;
    }
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        uint8_t *to = dst + r * block.dst_pitch;
        const uint8_t *from = src + r * block.src_pitch;
        UNROLL_BY(2)
        for (ptrdiff_t at = 0; at < last; at += width)
            reverse_block(to + at, from + (last - at), size);
        reverse_block(to + last, from, size);
        prefetch_more(block.prefetcher, block.count * size);
    }
}

#define REVERSE_SIZES(X) X(1) X(2) X(4) X(8) X(16) X(3) X(6) X(12)

#define DEFINE_REVERSE(SIZE)                                                                       \
    static void reverse_##SIZE(uint8_t *dst, const uint8_t *src, const Block *block,               \
                               ptrdiff_t size) {                                                   \
        (void)size;                                                                                \
        reverse_sized(dst, src, block, SIZE);                                                      \
    }
REVERSE_SIZES(DEFINE_REVERSE)

static void install_reversals(Kernels *kernels) {
#define INSTALL_REVERSE(SIZE) kernels->reverse[SIZE] = reverse_##SIZE;
    REVERSE_SIZES(INSTALL_REVERSE)
}
