/* Transposes with a side shorter than a lane, for a set whose vectors are one lane. */
#pragma once

#include "kernels/moves/tiles_tmpl.h"

typedef uint64_t Halves __attribute__((vector_size(LANE)));
typedef uint32_t Quarters __attribute__((vector_size(LANE)));

INLINE Vector load_piece(const uint8_t *at, ptrdiff_t bytes) {
    uint64_t half = 0;
    uint32_t quarter = 0;
    if (bytes == LANE)
        return load(at);
    memcpy(bytes == 8 ? (void *)&half : &quarter, at, (size_t)bytes);
    return bytes == 8 ? (Vector)(Halves){half} : (Vector)(Quarters){quarter};
}

INLINE void store_piece(uint8_t *at, Vector v, ptrdiff_t index, ptrdiff_t bytes) {
    uint64_t half = ((Halves)v)[index % 2];
    uint32_t quarter = ((Quarters)v)[index];
    if (bytes == LANE)
        store(at, v);
    else
        memcpy(at, bytes == 8 ? (void *)&half : &quarter, (size_t)bytes);
}

/* In tiles that take `height` bytes of each column and `width` bytes of each row. */
INLINE void run_thin_tiles(const Matrix *given, ptrdiff_t height, ptrdiff_t width, ptrdiff_t size) {
    const Matrix matrix = *given;
    ptrdiff_t rows = height / size, pieces = LANE / height;
    FOR_BLOCKS (c, matrix.columns, width / size) {
        FOR_BLOCKS (r, matrix.rows, rows) {
            Tile tile = tile_at(&matrix, r, c, size);
            Vector v[LANE];
            UNROLL
            for (ptrdiff_t i = 0; i < rows; i++)
                v[i] = load_piece(tile.src + tile.row[i], width);
            zip_transpose(v, rows, rows, size);
            UNROLL
            for (ptrdiff_t i = 0; i < width / size; i++)
                store_piece(tile.dst + tile.column[i], v[i / pieces], i % pieces, height);
        }
    }
    prefetch_more(matrix.prefetcher, matrix.rows * matrix.columns * size);
}

INLINE void thin_of_height(const Matrix *matrix, ptrdiff_t height, ptrdiff_t size) {
    ptrdiff_t width = matrix->columns * size;
    if (width >= LANE && height < LANE)
        run_thin_tiles(matrix, height, LANE, size);
    else if (width >= 8 || size > 2)
        run_thin_tiles(matrix, height, 8, size);
    else
        run_thin_tiles(matrix, height, 4, size);
}

/* A piece has at least two elements and four bytes. */
INLINE void thin_sized(const Matrix *matrix, ptrdiff_t size) {
    ptrdiff_t least = size > 2 ? 8 : 4, height = matrix->rows * size;
    if (height < least || matrix->columns * size < least)
        narrower.transpose_strided(matrix);
    else if (height >= LANE)
        thin_of_height(matrix, LANE, size);
    else if (height >= 8 || size > 2)
        thin_of_height(matrix, 8, size);
    else
        thin_of_height(matrix, 4, size);
}

#define DEFINE_THIN(SIZE)                                                                          \
    static void thin_##SIZE(const Matrix *matrix) {                                                \
        thin_sized(matrix, SIZE);                                                                  \
    }
DEFINE_THIN(1)
DEFINE_THIN(2)
DEFINE_THIN(4)

/* They go into the table of what is narrower than the set's own tiles. */
static void install_thin_transposes(void) {
    narrower.transpose[1] = thin_1;
    narrower.transpose[2] = thin_2;
    narrower.transpose[4] = thin_4;
}
