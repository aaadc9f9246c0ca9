/* Transposes of elements whose size is a power of two. */
#pragma once

#include <assert.h>

#include "base/arith.h"
#include "kernels/moves/tiles_tmpl.h"

/* Of a matrix of whole line tiles. */
INLINE void run_line_tiles(const Matrix *matrix, ptrdiff_t size) {
    ptrdiff_t side = CACHE_LINE / size, skew = matrix->diagonal ? side : 0;
    for (ptrdiff_t first = 0; first < matrix->rows; first += side) {
        for (ptrdiff_t r = first, c = 0; c < matrix->columns; c += side) {
            line_tile(tile_at(matrix, r, c, size), TO_CACHE, size);
            r = r + skew < matrix->rows ? r + skew : 0;
        }
    }
}

/* Of a matrix that is no smaller than one. */
INLINE void run_tall_tiles(const Matrix *matrix, ptrdiff_t size) {
    FOR_BLOCKS (r, matrix->rows, VECTOR / size)
        FOR_BLOCKS (c, matrix->columns, LANE / size)
            tall_tile(tile_at(matrix, r, c, size), size);
}

/* Line tiles first. What they leave, at the right and below, takes tall tiles, which overlap them.
 * If those would do most of their work twice, narrower vectors take the last rows. */
INLINE void transpose_sized(const Matrix *given, ptrdiff_t size) {
    ptrdiff_t rows = given->rows, columns = given->columns, side = CACHE_LINE / size;
    assert(given->dst.step == size && given->src.step == size);
    ptrdiff_t height = VECTOR / size;
    if (rows < height || columns < LANE / size) {
        narrower.transpose[size](given);
        return;
    }
    ptrdiff_t done_rows = columns < side ? 0 : rows - rows % side;
    ptrdiff_t done_columns = rows < side ? 0 : columns - columns % side;
    Matrix part = matrix_part(*given, 0, done_rows, 0, done_columns);
    run_line_tiles(&part, size);

    NO_UNROLL
    for (int below = 0; below < 2; below++) {
        if (!below && done_columns < columns) {
            ptrdiff_t first = min64(done_columns, columns - LANE / size);
            part = matrix_part(*given, 0, rows, first, columns - first);
        } else if (below && done_columns && done_rows < rows) {
            ptrdiff_t first = min64(done_rows, rows - height);
            if (LANES > 1 && rows - done_rows <= height / 2) {
                Matrix rest = matrix_part(*given, rows - height / 2, height / 2, 0, done_columns);
                narrower.transpose[size](&rest);
                return;
            }
            part = matrix_part(*given, first, rows - first, 0, done_columns);
        } else {
            continue;
        }
        run_tall_tiles(&part, size);
    }
}

#define DEFINE_TRANSPOSE(SIZE)                                                                     \
    static void transpose_##SIZE(const Matrix *matrix) {                                           \
        transpose_sized(matrix, SIZE);                                                             \
    }
POWERS_OF_TWO(DEFINE_TRANSPOSE)

static void install_transposes(Kernels *kernels) {
#define INSTALL_TRANSPOSE(SIZE) kernels->transpose[SIZE] = transpose_##SIZE;
    POWERS_OF_TWO(INSTALL_TRANSPOSE)
}
