/* Transposes of pixels of three channels, each widened to four on the way. A lane of n pixels is
 * loaded and stored whole, so it spills four bytes into the next pixels. */
#pragma once

#include "base/arith.h"
#include "kernels/moves/tiles_tmpl.h"

enum { PIXEL_BYTES = LANE / 4 * 3, SPILL = LANE - PIXEL_BYTES };

/* The lanes in order, so that each mends the spill of the last. `exact` leaves none. */
INLINE void store_pixels(uint8_t *at, Vector v, bool exact) {
    UNROLL
    for (ptrdiff_t l = 0; l < LANES; l++) {
        uint8_t last[LANE];
        bool cut = exact && l == LANES - 1;
        store_lane(cut ? last : at + l * PIXEL_BYTES, v, l);
        if (cut)
            memcpy(at + l * PIXEL_BYTES, last, PIXEL_BYTES);
    }
}

/* The last tile of a row is loaded from `early` bytes before it, to stay inside the row. */
INLINE void pixel_tile(Tile tile, ptrdiff_t early, bool exact, ptrdiff_t size) {
    uint8_t narrow = (uint8_t)size, wide = (uint8_t)(size / 3 * 4);
    ptrdiff_t n = LANE / wide;
    Bytes widen = positions(0) / wide * narrow + positions(0) % wide + (uint8_t)early;
    Bytes tighten = positions(0) / narrow * wide + positions(0) % narrow;
    Vector v[4];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++) {
        v[i] = load_rows(tile.src - early, tile.row + i, n);
        v[i] = n > 1 || early ? shuffle_bytes(v[i], widen) : v[i];
    }
    zip_transpose(v, n, n, wide);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store_pixels(tile.dst + tile.column[i], n > 1 ? shuffle_bytes(v[i], tighten) : v[i], exact);
}

INLINE void pixel_band(const Matrix *matrix, ptrdiff_t r, bool exact, ptrdiff_t size) {
    ptrdiff_t n = PIXEL_BYTES / size, row[LANES * 4];
    UNROLL
    for (ptrdiff_t i = 0; i < LANES * n; i++)
        row[i] = matrix->src.offsets[r + i]; /* a copy that stays in registers */
    Tile tile = tile_at(matrix, r, 0, size);
    tile.row = row;
    ptrdiff_t left = matrix->columns;
    for (; left * size >= LANE; left -= n, tile.src += PIXEL_BYTES, tile.column += n)
        pixel_tile(tile, 0, exact, size);
    for (ptrdiff_t back; left > 0; left -= n - back) {
        back = max64(n - left, 0);
        tile.src -= back * size;
        tile.column -= back;
        pixel_tile(tile, SPILL, exact, size);
        tile.src += PIXEL_BYTES;
        tile.column += n;
    }
    prefetch_more(matrix->prefetcher, matrix->columns * LANES * PIXEL_BYTES);
}

INLINE void pixels_sized(const Matrix *given, ptrdiff_t size) {
    const Matrix matrix = *given;
    ptrdiff_t height = LANES * (PIXEL_BYTES / size);
    if (matrix.rows < height || matrix.columns * size < LANE) {
        narrower.transpose[size](given);
        return;
    }
    FOR_BLOCKS (r, matrix.rows, height) {
        if ((matrix.rows - r - height) * size < SPILL)
            pixel_band(&matrix, r, true, size);
        else
            pixel_band(&matrix, r, false, size);
    }
}

#define DEFINE_PIXELS(SIZE)                                                                        \
    static void pixels_##SIZE(const Matrix *matrix) {                                              \
        pixels_sized(matrix, SIZE);                                                                \
    }
DEFINE_PIXELS(3)
DEFINE_PIXELS(6)
DEFINE_PIXELS(12)

static void install_pixels(Kernels *kernels) {
    kernels->transpose[3] = pixels_3;
    kernels->transpose[6] = pixels_6;
    kernels->transpose[12] = pixels_12;
}
