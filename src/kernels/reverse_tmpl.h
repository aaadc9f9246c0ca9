/* Reversal. */
#pragma once

#include "kernels/network_tmpl.h"
#include "kernels/scalar_tmpl.h"

INLINE void reverse_sized(uint8_t *dst, const uint8_t *src, ptrdiff_t count, ptrdiff_t size) {
    /* Three lanes hold a whole number of three-channel pixels. */
    ptrdiff_t vectors = size % 3 ? 1 : 3, block = vectors * VECTOR, bytes = count * size;
    if (bytes < block) {
        reverse_any(dst, src, count, size);
        return;
    }
    FOR_BLOCKS (at, bytes, block) {
        const uint8_t *from = src + (bytes - block - at);
        if (vectors == 1) {
            store(dst + at, reverse_vector(load(from), size));
            continue;
        }
        Vector v[3], reversed[3];
        UNROLL
        for (ptrdiff_t i = 0; i < 3; i++)
            v[i] = load_lanes(from + (3 + i) * LANE, from + i * LANE);
        UNROLL
        for (ptrdiff_t i = 0; i < 3; i++)
            reversed[i] = gather_bytes(v, 3, reversed_positions(i, 3, size));
        store_by_lanes(dst + at, reversed, 3);
    }
}

#define REVERSE_SIZES(X) X(1) X(2) X(4) X(8) X(16) X(3) X(6) X(12)

#define DEFINE_REVERSE(SIZE)                                                                       \
    static void reverse_##SIZE(uint8_t *dst, const uint8_t *src, ptrdiff_t count,                  \
                               ptrdiff_t size) {                                                   \
        (void)size;                                                                                \
        reverse_sized(dst, src, count, SIZE);                                                      \
    }
REVERSE_SIZES(DEFINE_REVERSE)

static void install_reversals(Kernels *kernels) {
#define INSTALL_REVERSE(SIZE) kernels->reverse[SIZE] = reverse_##SIZE;
    REVERSE_SIZES(INSTALL_REVERSE)
}
