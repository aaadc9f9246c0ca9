/* Register tiles: each transposes a small matrix. A lane holds n elements. */
#pragma once

#include "kernels/streaming/line_tmpl.h"

#define POWERS_OF_TWO(X) X(1) X(2) X(4) X(8) X(16)

/* For a tile that is streamed. Column i goes `offset` bytes past starts[i]. */
typedef struct {
    uint8_t *slots, *const *starts;
    ptrdiff_t offset;
    uintptr_t later; /* for each line, one is prefetched at later + *later_row++ */
    const ptrdiff_t *later_row;
    bool is_near;

    /* At the edges of a matrix: */
    ptrdiff_t skipped; /* the first columns, which another tile has done */
    ptrdiff_t bytes;   /* of each column that are real */
    uint8_t *heads;    /* if nothing is carried: takes the lines that would lack their start */
} Band;

typedef enum {
    TO_CACHE,        /* by ordinary stores */
    TO_LINES,        /* streamed, where each column starts a line */
    TO_JOINED_LINES, /* streamed, after what the column's slot carries; the offset is whole lines */
    TO_EDGES,        /* the same at any offset, with the exceptions in the band */
} Sink;

/* Row i is read at src + row[i], and column i is written at dst + column[i]. */
typedef struct {
    uint8_t *dst;
    const ptrdiff_t *column;
    const uint8_t *src;
    const ptrdiff_t *row;
    Prefetcher *prefetcher;
    Band *band;
} Tile;

/* Hides how the pointers were computed. A compiler that knows spends a register on each row. */
INLINE Tile tile_at(const Matrix *matrix, ptrdiff_t r, ptrdiff_t c, ptrdiff_t size) {
    Tile tile = {matrix->dst.base + r * size, matrix->dst.offsets + c, matrix->src.base + c * size,
                 matrix->src.offsets + r,     matrix->prefetcher,      NULL};
    __asm__("" : "+r"(tile.dst), "+r"(tile.column), "+r"(tile.src), "+r"(tile.row));
    return tile;
}

/* A lane from every n-th row. */
INLINE Vector load_rows(const uint8_t *src, const ptrdiff_t *row, ptrdiff_t n) {
    const uint8_t *lanes[LANES];
    UNROLL
    for (ptrdiff_t l = 0; l < LANES; l++)
        lanes[l] = src + row[l * n];
    return load_lanes(lanes);
}

/* A vector's worth of rows become n vectors, one for each column. */
INLINE void load_tall(Vector *v, const uint8_t *src, const ptrdiff_t *row, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        v[i] = load_rows(src, row + i, n);
    zip_transpose(v, n, n, size);
}

/* A vector of each of n columns. */
INLINE void tall_tile(Tile tile, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Vector v[LANE];
    load_tall(v, tile.src, tile.row, size);
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++)
        store(tile.dst + tile.column[i], v[i]);
    prefetch_more(tile.prefetcher, VECTOR * n);
}

/* Writes a line's worth of column i. */
INLINE void put_line(Tile tile, ptrdiff_t i, Vector *v, Sink sink, ptrdiff_t size) {
    if (sink == TO_CACHE) {
        store_line(tile.dst + tile.column[i], v);
        return;
    }
    (void)size;
#ifdef STREAMS
    const Band *band = tile.band;
    if (sink == TO_EDGES && i < band->skipped)
        return;
    uint8_t *start = band->starts[i], *slot = band->slots + i * CACHE_LINE;
    if (sink == TO_LINES) {
        stream_line(start + band->offset, v);
        return;
    }
    start += sink == TO_EDGES ? band->offset : 0;
    uint8_t *dst =
        (uint8_t *)((uintptr_t)start & -(uintptr_t)CACHE_LINE); /* NOLINT(*-no-int-to-ptr) */
    ptrdiff_t held = into_line(start);
    Vector line[LINE_VECTORS];
    rotate_line(v, held, size);
    if (sink == TO_EDGES && band->heads && held) {
        store_line(band->heads + i * CACHE_LINE, v);
        store_line(slot, v);
        return;
    }
    load_line(line, slot);
    splice_line(line, line, v, held);
    if (sink == TO_EDGES && held + band->bytes < CACHE_LINE) {
        store_line(slot, line);
        return;
    }
    stream_line(dst + (sink == TO_EDGES ? 0 : band->offset), line);
    store_line(slot, v);
#endif
}

/* Prefetches as much as the work that was just done is worth. */
INLINE void tile_moved(Tile tile, Sink sink, ptrdiff_t lines) {
    if (sink == TO_CACHE) {
        prefetch_more(tile.prefetcher, lines * CACHE_LINE);
        return;
    }
    prefetch_lines(tile.band->later, tile.band->later_row, lines, tile.band->is_near);
    tile.band->later_row += lines;
}

/* Makes column `count` the first. A loop that counts columns itself runs out of registers. */
INLINE void tile_advance(Tile *tile, Sink sink, ptrdiff_t count) {
    if (sink == TO_CACHE) {
        tile->column += count;
        return;
    }
    Band *band = tile->band;
    band->slots += count * CACHE_LINE;
    band->starts += count;
    band->skipped -= count;
    if (sink == TO_EDGES && band->heads)
        band->heads += count * CACHE_LINE;
}

/* The two tiles below move a cache line of each row and of each column. Every line is read or
 * written at one go, eight or fewer at a time, so strides that put them into one set cost little.
 */

#if LANES == 4
INLINE void line_tile_of_words(Tile tile, Sink sink, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Vector parts[4][4];
    UNROLL
    for (ptrdiff_t i = 0; i < n; i++) {
        Vector lines[4];
        UNROLL
        for (ptrdiff_t l = 0; l < 4; l++)
            lines[l] = load(tile.src + tile.row[l * n + i]);
        transpose_lanes(lines);
        UNROLL
        for (ptrdiff_t part = 0; part < 4; part++)
            parts[part][i] = lines[part];
    }
    UNROLL
    for (ptrdiff_t part = 0; part < 4; part++) {
        zip_transpose(parts[part], n, n, size);
        UNROLL
        for (ptrdiff_t i = 0; i < n; i++)
            put_line(tile, part * n + i, &parts[part][i], sink, size);
        tile_moved(tile, sink, n);
    }
}
#else
INLINE void line_tile_of_words(Tile tile, Sink sink, ptrdiff_t size) {
    ptrdiff_t n = LANE / size;
    Vector v[LINE_VECTORS][4][4];
    FOR_LINE (band) {
        ptrdiff_t row[LANES * 4]; /* a copy that no store can alias, so it stays in registers */
        UNROLL
        for (ptrdiff_t i = 0; i < LANES * n; i++)
            row[i] = tile.row[band * LANES * n + i];
        UNROLL
        for (ptrdiff_t part = 0; part < 4; part++) {
            load_tall(v[band][part], tile.src + part * LANE, row, size);
            if (band < LINE_VECTORS - 1)
                continue;
            UNROLL
            for (ptrdiff_t i = 0; i < n; i++) {
                Vector line[LINE_VECTORS];
                FOR_LINE (k)
                    line[k] = v[k][part][i];
                put_line(tile, part * n + i, line, sink, size);
            }
        }
    }
    tile_moved(tile, sink, 4 * n);
}
#endif

/* Sizes 1 and 2 fit no registers. Bands of eight rows are transposed lane by lane into a buffer.
 * There each lane has eight elements of a column, or of a pair of columns. */
enum { BAND_ROWS = 8 };
typedef uint8_t BandLines[CACHE_LINE / BAND_ROWS][CACHE_LINE];

#if LANES == 4
INLINE void gather_columns(Tile tile, BandLines *held, Sink sink, ptrdiff_t size) {
    ptrdiff_t pair = 2 / size;
    NO_UNROLL
    for (ptrdiff_t i = 0; i < BAND_ROWS; i++, tile_advance(&tile, sink, pair)) {
        Vector v[2][4];
        UNROLL
        for (ptrdiff_t l = 0; l < 4; l++) {
            Vector upper = load(held[i][l * pair]), lower = load(held[i][l * pair + pair - 1]);
            UNROLL
            for (ptrdiff_t j = 0; j < pair; j++)
                v[j][l] = pair == 1 ? upper : zip(upper, lower, j, LANE / 2);
        }
        UNROLL
        for (ptrdiff_t j = 0; j < pair; j++) {
            transpose_lanes(v[j]);
            UNROLL
            for (ptrdiff_t l = 0; l < 4; l++)
                put_line(tile, l * LANE / size + j, &v[j][l], sink, size);
        }
        tile_moved(tile, sink, 2 * pair);
    }
}
#else
INLINE void gather_columns(Tile tile, BandLines *held, Sink sink, ptrdiff_t size) {
    ptrdiff_t pair = 2 / size;
    NO_UNROLL
    for (ptrdiff_t at = 0; at < CACHE_LINE; at += LANE, tile_advance(&tile, sink, LANE / size)) {
        MAY_UNROLL
        for (ptrdiff_t i = 0; i < BAND_ROWS; i++) {
            Vector v[LINE_VECTORS][2];
            FOR_LINE (k) {
                UNROLL
                for (ptrdiff_t j = 0; j < pair; j++)
                    v[k][j] =
                        load_spaced((uint8_t *)held[i] + (k * LANES * pair + j) * CACHE_LINE + at,
                                    pair * CACHE_LINE);
                zip_transpose(v[k], pair, pair, LANE / 2);
            }
            UNROLL
            for (ptrdiff_t j = 0; j < pair; j++) {
                Vector line[LINE_VECTORS];
                FOR_LINE (k)
                    line[k] = v[k][j];
                put_line(tile, i * pair + j, line, sink, size);
            }
            if (sink != TO_CACHE && i % 2)
                tile_moved(tile, sink, pair);
        }
        if (sink == TO_CACHE)
            tile_moved(tile, sink, BAND_ROWS * pair / 2);
    }
}
#endif

INLINE void line_tile_of_narrow(Tile tile, Sink sink, ptrdiff_t size) {
    _Alignas(CACHE_LINE) BandLines held[BAND_ROWS];
    NO_UNROLL
    for (ptrdiff_t band = 0; band < CACHE_LINE / BAND_ROWS / size; band++) {
        ptrdiff_t row[BAND_ROWS];
        UNROLL
        for (ptrdiff_t i = 0; i < BAND_ROWS; i++)
            row[i] = tile.row[band * BAND_ROWS + i];
        MAY_UNROLL
        for (ptrdiff_t at = 0; at < CACHE_LINE; at += VECTOR) {
            Vector v[BAND_ROWS];
            UNROLL
            for (ptrdiff_t i = 0; i < BAND_ROWS; i++)
                v[i] = load(tile.src + at + row[i]);
            zip_transpose(v, BAND_ROWS, BAND_ROWS, size);
            UNROLL
            for (ptrdiff_t i = 0; i < BAND_ROWS; i++)
                store(held[i][band] + at, v[i]);
        }
        tile_moved(tile, sink, BAND_ROWS / 2);
    }
    gather_columns(tile, held, sink, size);
}

INLINE void line_tile(Tile tile, Sink sink, ptrdiff_t size) {
    if (size <= 2)
        line_tile_of_narrow(tile, sink, size);
    else
        line_tile_of_words(tile, sink, size);
}
