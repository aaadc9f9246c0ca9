/* Transposes of wide elements, down a few columns at a time. */
#pragma once

#include "kernels/moves/tiles_tmpl.h"

INLINE void walk_sized(const Matrix *given, ptrdiff_t size) {
    enum { WIDTH = 2 * LANE };
    const Matrix matrix = *given;
    ptrdiff_t n = LANE / size, height = VECTOR / size;
    if (matrix.rows < height || matrix.columns < 2 * n) {
        narrower.transpose[size](given);
        return;
    }
    FOR_BLOCKS (c, matrix.columns, 2 * n) {
        uint8_t *column[WIDTH]; /* copies that no store can alias, so they stay in registers */
        UNROLL
        for (ptrdiff_t i = 0; i < 2 * n; i++)
            column[i] = matrix.dst.base + matrix.dst.offsets[c + i];
        const uint8_t *src = matrix.src.base + c * size;
        FOR_BLOCKS (r, matrix.rows, height) {
            Vector v[2 * LANE];
            load_tall(v, src, matrix.src.offsets + r, size);
            load_tall(v + n, src + LANE, matrix.src.offsets + r, size);
            UNROLL
            for (ptrdiff_t i = 0; i < 2 * n; i++)
                store(column[i] + r * size, v[i]);
        }
        prefetch_more(matrix.prefetcher, matrix.rows * WIDTH);
    }
}

static void walk_8(const Matrix *matrix) {
    walk_sized(matrix, 8);
}

static void walk_16(const Matrix *matrix) {
    walk_sized(matrix, 16);
}

static void install_walks(Kernels *kernels) {
    kernels->walk[8] = walk_8;
    kernels->walk[16] = walk_16;
}
