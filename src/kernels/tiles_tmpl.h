/* Register tiles: each transposes a small matrix. A lane holds n elements. */
#pragma once

#include "kernels/line_tmpl.h"

/* For a tile that is streamed. Column i goes `offset` bytes past starts[i]. */
typedef struct {
    uint8_t *slots, *const *starts;
    ptrdiff_t offset;
    uintptr_t later; /* with each line, one is prefetched at later + later_row[i] */
    const ptrdiff_t *later_row;

    /* At the edges of a matrix: */
    ptrdiff_t skipped; /* the first columns, which another tile has done */
    ptrdiff_t bytes;   /* of each column that are real */
    uint8_t *heads;    /* if nothing is carried: takes the lines that would lack their start */
} Band;

typedef enum {
    TO_CACHE,        /* by ordinary stores */
    TO_LINES,        /* streamed, where each column starts a line */
    TO_JOINED_LINES, /* streamed, after what the column's slot carries */
    TO_EDGES,        /* the same, with the exceptions in the band */
} Sink;

/* Row i is read at src + row[i], and column i is written at dst + column[i]. */
typedef struct {
    uint8_t *dst;
    const ptrdiff_t *column;
    const uint8_t *src;
    const ptrdiff_t *row;
    Prefetcher *prefetcher;
    const Band *band;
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
    prefetch_to_l2(band->later + (uintptr_t)band->later_row[i]);
    if (sink == TO_EDGES && i < band->skipped)
        return;
    uint8_t *dst = band->starts[i] + band->offset, *slot = band->slots + i * CACHE_LINE;
    if (sink == TO_LINES) {
        stream_line(dst, v);
        return;
    }
    ptrdiff_t held = into_line(dst);
    Vector line[LINE_VECTORS];
    rotate_line(v, held, size >= 4);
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
    stream_line(dst - held, line);
    store_line(slot, v);
#endif
}

INLINE void tile_moved(Tile tile, Sink sink, ptrdiff_t bytes) {
    if (sink == TO_CACHE)
        prefetch_more(tile.prefetcher, bytes);
}

/* The two tiles below move a cache line of each row and of each column. Every line is read or
 * written at one go, eight or fewer at a time, so strides that crowd them into one set cost little.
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
        tile_moved(tile, sink, n * CACHE_LINE);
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
    tile_moved(tile, sink, 4 * n * CACHE_LINE);
}
#endif

/* For sizes 1 and 2, which fit no registers. Bands of eight rows are transposed lane by lane into a
 * buffer, from which the columns gather their lanes. */
INLINE void line_tile_of_narrow(Tile tile, Sink sink, ptrdiff_t size) {
    enum { BAND = 8 };
    ptrdiff_t bands = CACHE_LINE / BAND / size, pair = 2 / size; /* the columns in such a lane */
    _Alignas(CACHE_LINE) uint8_t held[BAND][CACHE_LINE / BAND * CACHE_LINE];
    NO_UNROLL
    for (ptrdiff_t band = 0; band < bands; band++) {
        ptrdiff_t row[BAND];
        UNROLL
        for (ptrdiff_t i = 0; i < BAND; i++)
            row[i] = tile.row[band * BAND + i];
        MAY_UNROLL
        for (ptrdiff_t at = 0; at < CACHE_LINE; at += VECTOR) {
            Vector v[BAND];
            UNROLL
            for (ptrdiff_t i = 0; i < BAND; i++)
                v[i] = load(tile.src + at + row[i]);
            zip_transpose(v, BAND, BAND, size);
            UNROLL
            for (ptrdiff_t i = 0; i < BAND; i++)
                store(held[i] + band * CACHE_LINE + at, v[i]);
        }
        tile_moved(tile, sink, BAND * CACHE_LINE / 2);
    }
    NO_UNROLL
    for (ptrdiff_t at = 0; at < CACHE_LINE; at += LANE) {
        MAY_UNROLL
        for (ptrdiff_t i = 0; i < BAND; i++) {
            Vector v[LINE_VECTORS][2];
            FOR_LINE (k) {
                UNROLL
                for (ptrdiff_t j = 0; j < pair; j++)
                    v[k][j] = load_spaced(held[i] + (k * LANES * pair + j) * CACHE_LINE + at,
                                          pair * CACHE_LINE);
                zip_transpose(v[k], pair, pair, LANE / 2);
            }
            UNROLL
            for (ptrdiff_t j = 0; j < pair; j++) {
                Vector line[LINE_VECTORS];
                FOR_LINE (k)
                    line[k] = v[k][j];
                put_line(tile, at / size + i * pair + j, line, sink, size);
            }
        }
        tile_moved(tile, sink, BAND * pair * CACHE_LINE / 2);
    }
}

INLINE void line_tile(Tile tile, Sink sink, ptrdiff_t size) {
    if (size <= 2)
        line_tile_of_narrow(tile, sink, size);
    else
        line_tile_of_words(tile, sink, size);
}
