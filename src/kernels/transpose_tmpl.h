/* Transposes in register tiles. A lane holds n elements. A tile reads at row[i] + from, and writes
 * at column[i] + to. */
#pragma once

#include "base/arith.h"
#include "kernels/network_tmpl.h"
#include "kernels/scalar_tmpl.h"

typedef uint8_t *const *Pointers;

/* Hides how a pointer was computed. A compiler that knows spends a register on each entry. */
INLINE Pointers opaque(Pointers pointers) {
    __asm__("" : "+r"(pointers));
    return pointers;
}

/* 2n rows become n vectors, one for each column. */
INLINE void load_tall(Vector *v, Pointers row, ptrdiff_t from, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_lanes(row[i] + from, row[n + i] + from);
    zip_transpose(v, n, n, size);
}

/* 4n by 4n: a cache line of each row and of each column. Every line is read or written at one go,
 * so strides that crowd the lines into one set of the cache cost little. */
INLINE void transpose_lines(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                            ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Vector upper[CACHE_LINE], lower[LANE];
    UNROLL
    for (ptrdiff_t part = 0; part < 4; part++) {
        load_tall(upper + part * n, row, from + part * LANE, size);
    }
    uint8_t *held[8]; /* a copy that no store can alias, so it stays in registers */
    ptrdiff_t holding = size >= 4 ? 2 * n : 0;
    UNROLL
    for (ptrdiff_t i = 0; i < holding; i++)
        held[i] = row[2 * n + i];
    Pointers below = holding ? held : row + 2 * n;
    UNROLL
    for (ptrdiff_t part = 0; part < 4; part++) {
        load_tall(lower, below, from + part * LANE, size);
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++) {
            uint8_t *line = column[part * n + i] + to;
            store(line, upper[part * n + i]);
            store(line + VECTOR, lower[i]);
        }
    }
}

/* 4n rows by n columns, streamed: a cache line of each column. */
INLINE void transpose_streamed(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                               ptrdiff_t size) {
    Vector upper[LANE], lower[LANE];
    load_tall(upper, row, from, size);
    load_tall(lower, row + VECTOR / size, from, size);
    UNROLL
    for (ptrdiff_t i = 0; i < LANE / size; i++) {
        uint8_t *line = column[i] + to;
        store_streaming(line, upper[i]);
        store_streaming(line + VECTOR, lower[i]);
    }
}

/* 2n rows by n columns. */
INLINE void transpose_tall(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                           ptrdiff_t size) {
    Vector v[LANE];
    load_tall(v, row, from, size);
    UNROLL
    for (ptrdiff_t i = 0; i < LANE / size; i++)
        store(column[i] + to, v[i]);
}

/* n by n. */
INLINE void transpose_square(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                             ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Vector v[LANE];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_lane(row[i] + from);
    zip_transpose(v, n, n, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store_lane(column[i] + to, v[i], false);
}

/* n / 2 by n / 2. */
INLINE void transpose_small(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                            ptrdiff_t size) {
    ptrdiff_t n = LANE / size / 2;
    Vector v[LANE];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_half_lane(row[i] + from);
    zip_transpose(v, n, n, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store_half_lane(column[i] + to, v[i / 2], i % 2);
}

/* 2n by 2n pixels of three channels, each widened to four on the way. The 24 bytes of a row are
 * read as two lanes that overlap. */
INLINE void transpose_pixel_tile(Pointers column, ptrdiff_t to, Pointers row, ptrdiff_t from,
                                 ptrdiff_t size) {
    uint8_t narrow = (uint8_t)size, wide = (uint8_t)(size / 3 * 4);
    ptrdiff_t n = LANE / wide;
    Bytes widen = positions(0) / wide * narrow + positions(0) % wide;
    Bytes tighten = positions(0) / narrow * wide + positions(0) % narrow;
    UNROLL
    for (ptrdiff_t half = 0; half < 2; half++) {
        ptrdiff_t at = from + 8 * half;
        Vector v[LANE];
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++)
            v[i] = shuffle_bytes(load_lanes(row[i] + at, row[n + i] + at),
                                 widen + (uint8_t)(4 * half));
        zip_transpose(v, n, n, wide);
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++)
            store_three_quarters(column[half * n + i] + to, shuffle_bytes(v[i], tighten));
    }
}

/* The arguments of a kernel, by value. */
typedef struct {
    Rows dst, src;
    ptrdiff_t rows, columns;
    Lookahead *ahead;
} Matrix;

/* Over a matrix of at least `height` by `width`. */
#define RUN_TILES(tile, matrix, height, width)                                                     \
    FOR_BLOCKS (r, (matrix).rows, height) {                                                        \
        FOR_BLOCKS (c, (matrix).columns, width) {                                                  \
            tile(opaque((matrix).dst.start + c), (matrix).dst.offset + r * size,                   \
                 opaque((matrix).src.start + r), (matrix).src.offset + c * size, size);            \
            look_ahead((matrix).ahead, (height) * (width)*size);                                   \
        }                                                                                          \
    }

/* What is left of a matrix from a row and a column on. */
INLINE Matrix matrix_from(Matrix matrix, ptrdiff_t row, ptrdiff_t column, ptrdiff_t size) {
    return (Matrix){{matrix.dst.start + column, matrix.dst.offset + row * size, size},
                    {matrix.src.start + row, matrix.src.offset + column * size, size},
                    matrix.rows - row,
                    matrix.columns - column,
                    matrix.ahead};
}

/* Whole lines first. What they leave, at the right and below, takes smaller tiles. */
INLINE void transpose_large(Matrix matrix, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Matrix lines = matrix;
    lines.columns -= matrix.columns % (4 * n);
    lines.rows -= lines.columns ? matrix.rows % (4 * n) : matrix.rows;
    lines.columns = lines.rows ? lines.columns : 0;
    RUN_TILES(transpose_lines, lines, 4 * n, 4 * n)

    for (int below = 0; below < 2; below++) {
        Matrix rest;
        if (!below && lines.columns < matrix.columns) {
            rest = matrix_from(matrix, 0, min64(lines.columns, matrix.columns - n), size);
        } else if (below && lines.rows && lines.rows < matrix.rows) {
            rest = matrix_from(matrix, min64(lines.rows, matrix.rows - 2 * n), 0, size);
            rest.columns = lines.columns;
        } else {
            continue;
        }
        RUN_TILES(transpose_tall, rest, 2 * n, n)
    }
}

/* Each of these returns false if the matrix is too small for it. */

INLINE bool transpose_power_of_two(Matrix matrix, ptrdiff_t size) {
    ptrdiff_t n = LANE / size, side = min64(matrix.rows, matrix.columns);
    if (side >= n && matrix.rows >= 2 * n) {
        transpose_large(matrix, size);
    } else if (side >= n) {
        RUN_TILES(transpose_square, matrix, n, n)
    } else if (side >= n / 2 && size <= 2) {
        RUN_TILES(transpose_small, matrix, n / 2, n / 2)
    } else {
        return false;
    }
    return true;
}

INLINE bool transpose_downwards(Matrix matrix, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    if (min64(matrix.rows, matrix.columns) < 2 * n)
        return false;
    FOR_BLOCKS (c, matrix.columns, 2 * n) {
        uint8_t *column[VECTOR]; /* a copy that no store can alias, so it stays in registers */
        UNROLL
        for (ptrdiff_t i = 0; i < 2 * n; i++)
            column[i] = matrix.dst.start[c + i] + matrix.dst.offset;
        ptrdiff_t from = matrix.src.offset + c * size;
        FOR_BLOCKS (r, matrix.rows, 2 * n) {
            uint8_t *row[VECTOR];
            UNROLL
            for (ptrdiff_t i = 0; i < 2 * n; i++)
                row[i] = matrix.src.start[r + i];
            transpose_tall(column, r * size, row, from, size);
            transpose_tall(column + n, r * size, row, from + LANE, size);
        }
        look_ahead(matrix.ahead, matrix.rows * VECTOR);
    }
    return true;
}

INLINE bool transpose_streaming(Matrix matrix, ptrdiff_t size) {
    if (matrix.columns < LANE / size)
        return false;
    RUN_TILES(transpose_streamed, matrix, CACHE_LINE / size, LANE / size)
    return true;
}

INLINE bool transpose_pixels(Matrix matrix, ptrdiff_t size) {
    if (min64(matrix.rows, matrix.columns) < 24 / size)
        return false;
    RUN_TILES(transpose_pixel_tile, matrix, 24 / size, 24 / size)
    return true;
}

/* clang-format off */
#define TRANSPOSES(X)                                                                              \
    X(transpose, power_of_two, 1)  X(stream_transpose, streaming, 1)  X(transpose, pixels, 3)      \
    X(transpose, power_of_two, 2)  X(stream_transpose, streaming, 2)  X(transpose, pixels, 6)      \
    X(transpose, power_of_two, 4)  X(stream_transpose, streaming, 4)  X(transpose, pixels, 12)     \
    X(transpose, power_of_two, 8)  X(stream_transpose, streaming, 8)  X(walk, downwards, 8)        \
    X(transpose, power_of_two, 16) X(stream_transpose, streaming, 16) X(walk, downwards, 16)
/* clang-format on */

#define DEFINE_TRANSPOSE(table, kind, SIZE)                                                        \
    static void table##_##SIZE(const Rows *dst, const Rows *src, ptrdiff_t rows,                   \
                               ptrdiff_t columns, ptrdiff_t size, Lookahead *ahead) {              \
        if (!transpose_##kind((Matrix){*dst, *src, rows, columns, ahead}, SIZE))                   \
            transpose_any(dst, src, rows, columns, size, ahead);                                   \
    }
TRANSPOSES(DEFINE_TRANSPOSE)

static void install_transposes(Kernels *kernels) {
#define INSTALL_TRANSPOSE(table, kind, SIZE) kernels->table[SIZE] = table##_##SIZE;
    TRANSPOSES(INSTALL_TRANSPOSE)
}
