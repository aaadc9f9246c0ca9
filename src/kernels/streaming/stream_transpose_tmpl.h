/* Transposes that stream from registers, at any alignment. They go across the matrix in bands that
 * are one line of the destination tall. Each column carries the end of its last band in a slot. */
#pragma once

#include "kernels/moves/tiles_tmpl.h"
#include "kernels/streaming/slots_tmpl.h"

/* Both aim the prefetches of the tile that is `at` bytes into the rows from `r` on. */

/* For rows that touch. A later band is fetched in order of address, which memory gives fastest. */
INLINE void aim_in_order(Band *band, const StreamedMatrix *matrix, ptrdiff_t r, ptrdiff_t at,
                         ptrdiff_t size) {
#define LINE_OFFSET(n, i) ((ptrdiff_t)(i)*CACHE_LINE)
    static const ptrdiff_t lines[] = {BYTES_ROW(LINE_OFFSET, 0)};
    uint32_t before = (uint32_t)(at * (CACHE_LINE / size)),
             width = (uint32_t)(matrix->columns * size);
    band->later_row = lines;
    band->later = (uintptr_t)matrix->src +
                  (uintptr_t)matrix->offsets[r + matrix->rows_ahead + before / width] +
                  before % width;
}

/* Along the rows, and from their ends on to the band that is `height` below. Each is for the last
 * byte of a line's worth, which leaves the line with a row's first byte to be fetched here. */
INLINE void aim_along_rows(Band *band, const StreamedMatrix *matrix, ptrdiff_t r, ptrdiff_t at,
                           ptrdiff_t height, ptrdiff_t size) {
    ptrdiff_t width = matrix->columns * size, later = at + matrix->ahead;
    ptrdiff_t padded = (width + CACHE_LINE - 1) & -CACHE_LINE;
    band->later_row = matrix->offsets + r + matrix->rows_ahead;
    if (later >= padded) {
        later -= padded;
        band->later_row += height;
    }
    band->later = (uintptr_t)matrix->src + (uintptr_t)min64(later | (CACHE_LINE - 1), width - 1);
    for (ptrdiff_t i = 0; later < CACHE_LINE && i < CACHE_LINE / size; i += 2)
        prefetch_lines((uintptr_t)matrix->src, band->later_row + i, 2, band->is_near);
}

/* The tile at row `r` and column `c`, which reads its rows from the table `row`. The rest of `band`
 * is for an edge. */
INLINE void stream_tile(const StreamedMatrix *matrix, Band band, const ptrdiff_t *row, ptrdiff_t r,
                        ptrdiff_t c, ptrdiff_t height, Sink sink, ptrdiff_t size) {
    band.is_near = matrix->is_near;
    if (matrix->rows_touch)
        aim_in_order(&band, matrix, r, (c + band.skipped) * size, size);
    else
        aim_along_rows(&band, matrix, r, (c + band.skipped) * size, height, size);
    band.slots += c * CACHE_LINE;
    band.starts += c;
    band.offset = r * size;
    Tile tile = {.src = matrix->src + c * size, .row = row, .band = &band};
    __asm__("" : "+r"(tile.src), "+r"(tile.row), "+r"(band.offset));
    line_tile(tile, sink, size);
}

/* One band of up to a line, for the columns from `first` on. */
INLINE void stream_edge(const StreamedMatrix *given, WriteBuffer *buffer, ptrdiff_t r,
                        ptrdiff_t rows, ptrdiff_t first, ptrdiff_t size) {
    const StreamedMatrix matrix = *given;
    ptrdiff_t side = CACHE_LINE / size;
    ptrdiff_t repeated[CACHE_LINE];
    for (ptrdiff_t i = 0; rows < side && i < side; i++)
        repeated[i] = matrix.offsets[r + min64(i, rows - 1)];
    const ptrdiff_t *row = rows < side ? repeated : matrix.offsets + r;
    bool has_heads = !r && matrix.starts_runs;
    Band band = {*buffer->carried, buffer->ends, .bytes = rows * size, .heads = NULL};
    for (; first < matrix.columns; first += side) {
        ptrdiff_t c = min64(first, matrix.columns - side);
        band.skipped = first - c;
        if (has_heads)
            band.heads = buffer->carried[c + (matrix.neighbour ? matrix.columns : 0)];
        stream_tile(&matrix, band, row, r, c, rows, TO_EDGES, size);
        for (ptrdiff_t i = band.skipped; has_heads && !matrix.neighbour && i < side; i++) {
            uint8_t *dst = buffer->ends[c + i];
            if (into_line(dst))
                add_partial_line(buffer, dst, buffer->carried[c + i] + into_line(dst),
                                 to_next_line(dst));
        }
    }
}

/* Whole bands, for the columns that make whole tiles. */
INLINE void stream_bands(const StreamedMatrix *given, WriteBuffer *buffer, ptrdiff_t top,
                         ptrdiff_t height, Sink sink, ptrdiff_t size) {
    const StreamedMatrix matrix = *given;
    const Band band = {*buffer->carried, buffer->ends, .heads = NULL};
    ptrdiff_t side = CACHE_LINE / size;
    for (ptrdiff_t c = 0; c <= matrix.columns - side; c += side)
        for (ptrdiff_t r = top; r < top + height; r += side)
            stream_tile(&matrix, band, matrix.offsets + r, r, c, height, sink, size);
}

/* For whole columns, whose heads have waited. One that follows another shares a line with it. */
static void join_columns(const StreamedMatrix *matrix, WriteBuffer *buffer, ptrdiff_t bytes) {
    ptrdiff_t columns = matrix->columns, neighbour = matrix->neighbour;
    uint8_t **ends = buffer->ends, (*tails)[CACHE_LINE] = buffer->carried,
            (*heads)[CACHE_LINE] = tails + columns;
    for (ptrdiff_t c = 0; c < columns; c++) {
        uint8_t *start = ends[c] - bytes;
        ptrdiff_t held = into_line(start), before = c - neighbour;
        if (before >= 0 && ends[before] == start) {
            Vector line[LINE_VECTORS], tail[LINE_VECTORS];
            load_line(line, heads[c]);
            load_line(tail, tails[before]);
            splice_line(line, tail, line, held);
            if (held)
                stream_line(start - held, line);
            ends[before] = NULL;
        } else if (held) {
            add_partial_line(buffer, start, heads[c] + held, CACHE_LINE - held);
        }
    }
}

typedef void EdgeKernel(const StreamedMatrix *matrix, WriteBuffer *buffer, ptrdiff_t r,
                        ptrdiff_t rows, ptrdiff_t first);
typedef void BandsKernel(const StreamedMatrix *matrix, WriteBuffer *buffer, ptrdiff_t top,
                         ptrdiff_t height);

/* Where all columns lie alike in their lines, a short first band brings them to the start of one.
 * After that nothing need be carried. */
static void stream_matrix(const StreamedMatrix *matrix, WriteBuffer *buffer, EdgeKernel *edge,
                          BandsKernel *joined, BandsKernel *aligned, ptrdiff_t size) {
    ptrdiff_t side = CACHE_LINE / size;
    assert(matrix->rows >= side && matrix->columns >= side);
    assert(matrix->columns * (matrix->neighbour ? 2 : 1) <= buffer->slots);
    assert(matrix->ahead < matrix->columns * size && matrix->ahead % CACHE_LINE == 0 &&
           (size < 4 || into_line(*buffer->ends) % 4 == 0));
    ptrdiff_t head = to_next_line(*buffer->ends), ragged = matrix->columns % side;
    bool aligns = matrix->is_lined_up && head % size == 0;
    ptrdiff_t r = aligns ? head / size : matrix->starts_runs ? side : 0;
    if (r)
        edge(matrix, buffer, 0, r, 0);
    while (matrix->rows - r >= side) {
        ptrdiff_t height = min64(matrix->bands, (matrix->rows - r) / side) * side,
                  stop = r + height;
        (aligns ? aligned : joined)(matrix, buffer, r, height);
        for (; ragged && r < stop; r += side)
            edge(matrix, buffer, r, side, matrix->columns - ragged);
        r = stop;
    }
    if (r < matrix->rows)
        edge(matrix, buffer, r, matrix->rows - r, 0);
    for (ptrdiff_t c = 0, bytes = matrix->rows * size; c < matrix->columns; c++)
        buffer->ends[c] += bytes;
    if (matrix->neighbour && matrix->starts_runs)
        join_columns(matrix, buffer, matrix->rows * size);
}

#define DEFINE_BANDS(name, SINK, SIZE)                                                             \
    static void name##_##SIZE(const StreamedMatrix *matrix, WriteBuffer *buffer, ptrdiff_t top,    \
                              ptrdiff_t height) {                                                  \
        stream_bands(matrix, buffer, top, height, SINK, SIZE);                                     \
    }
#define DEFINE_STREAM_TRANSPOSE(SIZE)                                                              \
    DEFINE_BANDS(joined_bands, TO_JOINED_LINES, SIZE)                                              \
    DEFINE_BANDS(aligned_bands, TO_LINES, SIZE)                                                    \
    static void edge_##SIZE(const StreamedMatrix *matrix, WriteBuffer *buffer, ptrdiff_t r,        \
                            ptrdiff_t rows, ptrdiff_t first) {                                     \
        stream_edge(matrix, buffer, r, rows, first, SIZE);                                         \
    }                                                                                              \
    static void stream_transpose_##SIZE(const StreamedMatrix *matrix, WriteBuffer *buffer) {       \
        stream_matrix(matrix, buffer, edge_##SIZE, joined_bands_##SIZE, aligned_bands_##SIZE,      \
                      SIZE);                                                                       \
    }
POWERS_OF_TWO(DEFINE_STREAM_TRANSPOSE)

/* They would be a quarter of a compact build, which stages its transposes instead. */
static void install_stream_transposes(Kernels *kernels) {
    if (COMPACT)
        return;
#define INSTALL_STREAM_TRANSPOSE(SIZE) kernels->stream_transpose[SIZE] = stream_transpose_##SIZE;
    POWERS_OF_TWO(INSTALL_STREAM_TRANSPOSE)
}
