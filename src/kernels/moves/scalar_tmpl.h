/* Loops that move one element at a time. They are the portable kernels, and AVX2 compiles them
 * again, since wider registers move long elements faster. */
#pragma once

#include "kernels/moves/fill_tmpl.h"

enum { BAND = 4, FEWEST_COLUMNS = 6 };

INLINE void move_few(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                     ptrdiff_t count, ptrdiff_t size, ptrdiff_t width) {
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++)
        copy_element(dst + i * dst_step, src + i * src_step, size, width);
}

/* The last few move back to fit. */
INLINE void move_elements(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                          ptrdiff_t count, ptrdiff_t size, ptrdiff_t width) {
    if (COMPACT || !IS_CONSTANT(size) || count < BAND) {
        for (ptrdiff_t i = 0; i < count; i++)
            copy_element(dst + i * dst_step, src + i * src_step, size, width);
        return;
    }
    ptrdiff_t last = count - BAND;
    for (ptrdiff_t i = 0; i < last; i += BAND)
        move_few(dst + i * dst_step, dst_step, src + i * src_step, src_step, BAND, size, width);
    move_few(dst + last * dst_step, dst_step, src + last * src_step, src_step, BAND, size, width);
}

INLINE void move_block(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                       const Block block, ptrdiff_t size, ptrdiff_t width) {
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        move_elements(dst + r * block.dst_pitch, dst_step, src + r * block.src_pitch, src_step,
                      block.count, size, width);
        prefetch_more(block.prefetcher, block.count * size);
    }
}

/* A few rows at a time, whose addresses stay in registers. */
INLINE void transpose_band(const Matrix *matrix, ptrdiff_t first, ptrdiff_t band, ptrdiff_t size,
                           ptrdiff_t width) {
    const Rows to = matrix->dst, from = matrix->src;
    ptrdiff_t row[BAND], columns = matrix->columns;
    UNROLL
    for (ptrdiff_t i = 0; i < band; i++)
        row[i] = from.offsets[first + i];
    uint8_t *dst = to.base + first * to.step;
    for (ptrdiff_t c = 0; c < columns; c++) {
        uint8_t *column = dst + to.offsets[c];
        UNROLL
        for (ptrdiff_t i = 0; i < band; i++)
            copy_element(column + i * to.step, from.base + c * from.step + row[i], size, width);
    }
    prefetch_more(matrix->prefetcher, band * columns * size);
}

/* For long elements, or columns too few to be worth a loop. */
INLINE void transpose_by_columns(const Matrix *matrix, ptrdiff_t size, ptrdiff_t width) {
    const Rows to = matrix->dst, from = matrix->src;
    ptrdiff_t rows = matrix->rows;
    for (ptrdiff_t c = 0; c < matrix->columns; c++) {
        uint8_t *column = to.base + to.offsets[c];
        UNROLL_BY(2)
        for (ptrdiff_t r = 0; r < rows; r++)
            copy_element(column + r * to.step, from.base + c * from.step + from.offsets[r], size,
                         width);
        prefetch_more(matrix->prefetcher, rows * size);
    }
}

INLINE void transpose_elements(const Matrix *matrix, ptrdiff_t size, ptrdiff_t width) {
    if (COMPACT || size > CACHE_LINE || matrix->columns < FEWEST_COLUMNS) {
        transpose_by_columns(matrix, size, width);
        return;
    }
    ptrdiff_t r = 0;
    for (; r <= matrix->rows - BAND; r += BAND)
        transpose_band(matrix, r, BAND, size, width);
    for (; r < matrix->rows; r++)
        transpose_band(matrix, r, 1, size, width);
}

static void move_any(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                     ptrdiff_t count, ptrdiff_t size) {
    WITH_WIDTH(size, move_elements, dst, dst_step, src, src_step, count);
}

static void move_rows(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                      const Block *block, ptrdiff_t size) {
    WITH_WIDTH(size, move_block, dst, dst_step, src, src_step, *block);
}

static void transpose_exactly(const Matrix *matrix) {
    WITH_WIDTH(matrix->size, transpose_elements, matrix);
}

/* Dense elements of an odd size each take one move of the next power of two. What that reads and
 * writes in excess is the next element's, so the last row and column are done exactly, afterwards.
 */
static void transpose_any(const Matrix *matrix) {
    enum { FEWEST = 4 };
    ptrdiff_t size = matrix->size, rows = matrix->rows - 1, columns = matrix->columns - 1;
    if (COMPACT || size >= 32 || (size & (size - 1)) == 0 || rows < FEWEST || columns < FEWEST ||
        matrix->dst.step != size || matrix->src.step != size) {
        transpose_exactly(matrix);
        return;
    }
    Matrix part = matrix_part(*matrix, 0, rows, 0, columns);
    if (size < 4)
        transpose_elements(&part, 4, 4);
    else if (size < 8)
        transpose_elements(&part, 8, 8);
    else if (size < 16)
        transpose_elements(&part, 16, 16);
    else
        transpose_elements(&part, 32, 32);
    part = matrix_part(*matrix, 0, rows, columns, 1);
    transpose_exactly(&part);
    part = matrix_part(*matrix, rows, 1, 0, columns + 1);
    transpose_exactly(&part);
}

static void install_any_size(Kernels *kernels) {
    kernels->move = move_any;
    kernels->move_rows = move_rows;
    install_fills(kernels);
    kernels->transpose[0] = kernels->transpose_strided = transpose_any;
}
