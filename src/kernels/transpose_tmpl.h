/* Transposes in register tiles. A lane holds n elements; a tile is n x n in each lane. */
#pragma once

#include "kernels/network_tmpl.h"
#include "kernels/scalar_tmpl.h"

/* 2n rows by n columns. */
INLINE void transpose_tall(Rows dst, Rows src, ptrdiff_t r, ptrdiff_t c, ptrdiff_t size) {
    ptrdiff_t n = LANE / size, from = src.offset + c * size, to = dst.offset + r * size;
    Vector v[LANE];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_lanes(src.start[r + i] + from, src.start[r + n + i] + from);
    zip_transpose(v, n, n, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store(dst.start[c + i] + to, v[i]);
}

/* n by n. */
INLINE void transpose_square(Rows dst, Rows src, ptrdiff_t r, ptrdiff_t c, ptrdiff_t size) {
    ptrdiff_t n = LANE / size, from = src.offset + c * size, to = dst.offset + r * size;
    Vector v[LANE];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_lane(src.start[r + i] + from);
    zip_transpose(v, n, n, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store_lane(dst.start[c + i] + to, v[i], false);
}

/* n / 2 by n / 2. */
INLINE void transpose_small(Rows dst, Rows src, ptrdiff_t r, ptrdiff_t c, ptrdiff_t size) {
    ptrdiff_t n = LANE / size / 2, from = src.offset + c * size, to = dst.offset + r * size;
    Vector v[LANE];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_half_lane(src.start[r + i] + from);
    zip_transpose(v, n, n, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store_half_lane(dst.start[c + i] + to, v[i / 2], i % 2);
}

#define FOR_TILES(tile, height, width)                                                             \
    FOR_BLOCKS (r, rows, height)                                                                   \
        FOR_BLOCKS (c, columns, width)                                                             \
    tile(to, from, r, c, size)

INLINE void transpose_power_of_two(const Rows *dst, const Rows *src, ptrdiff_t rows,
                                   ptrdiff_t columns, ptrdiff_t size) {
    const Rows to = *dst, from = *src;
    ptrdiff_t n = LANE / size;
    if (rows >= 2 * n && columns >= n)
        FOR_TILES(transpose_tall, 2 * n, n);
    else if (rows >= n && columns >= n)
        FOR_TILES(transpose_square, n, n);
    else if (size <= 2 && rows >= n / 2 && columns >= n / 2)
        FOR_TILES(transpose_small, n / 2, n / 2);
    else
        transpose_any(dst, src, rows, columns, size);
}

/* 2n by 2n pixels of three channels, each widened to four on the way. The 24 bytes of a row are
 * read as two lanes that overlap. */
INLINE void transpose_pixel_tile(Rows dst, Rows src, ptrdiff_t r, ptrdiff_t c, ptrdiff_t size) {
    uint8_t narrow = (uint8_t)size, wide = (uint8_t)(size / 3 * 4);
    ptrdiff_t n = LANE / wide, to = dst.offset + r * size;
    Bytes widen = positions(0) / wide * narrow + positions(0) % wide;
    Bytes tighten = positions(0) / narrow * wide + positions(0) % narrow;
    UNROLL
    for (ptrdiff_t half = 0; half < 2; half++) {
        ptrdiff_t from = src.offset + c * size + 8 * half;
        Vector v[LANE];
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++)
            v[i] = shuffle_bytes(load_lanes(src.start[r + i] + from, src.start[r + n + i] + from),
                                 widen + (uint8_t)(4 * half));
        zip_transpose(v, n, n, wide);
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++)
            store_three_quarters(dst.start[c + half * n + i] + to, shuffle_bytes(v[i], tighten));
    }
}

INLINE void transpose_pixels(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t columns,
                             ptrdiff_t size) {
    const Rows to = *dst, from = *src;
    ptrdiff_t side = 24 / size;
    if (rows >= side && columns >= side)
        FOR_TILES(transpose_pixel_tile, side, side);
    else
        transpose_any(dst, src, rows, columns, size);
}

#define TRANSPOSE_SIZES(X)                                                                         \
    X(1, power_of_two)                                                                             \
    X(2, power_of_two)                                                                             \
    X(4, power_of_two)                                                                             \
    X(8, power_of_two) X(16, power_of_two) X(3, pixels) X(6, pixels) X(12, pixels)

#define DEFINE_TRANSPOSE(SIZE, kind)                                                               \
    static void transpose_##SIZE(const Rows *dst, const Rows *src, ptrdiff_t rows,                 \
                                 ptrdiff_t columns, ptrdiff_t size) {                              \
        (void)size;                                                                                \
        transpose_##kind(dst, src, rows, columns, SIZE);                                           \
    }
TRANSPOSE_SIZES(DEFINE_TRANSPOSE)

static void install_transposes(Kernels *kernels) {
#define INSTALL_TRANSPOSE(SIZE, kind) kernels->transpose[SIZE] = transpose_##SIZE;
    TRANSPOSE_SIZES(INSTALL_TRANSPOSE)
}
