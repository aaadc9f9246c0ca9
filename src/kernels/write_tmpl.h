/* Writing through a write buffer. */
#pragma once

#include <assert.h>

#include "base/arith.h"
#include "kernels/element_tmpl.h"
#include "kernels/vector_tmpl.h"

/* For less than a line. */
INLINE void copy_short(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    UNROLL
    for (int shift = 5; shift >= 0; shift--) {
        ptrdiff_t width = (ptrdiff_t)1 << shift;
        if (bytes >= width) {
            copy_fixed(dst, src, width);
            copy_fixed(dst + bytes - width, src + bytes - width, width);
            return;
        }
    }
}

static void store_scrap(const Scrap *scrap) {
    copy_short(scrap->dst, scrap->data, scrap->bytes);
}

/* A whole line can be read at `src`. */
static void add_scrap(WriteBuffer *buffer, uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    Scrap *scrap = &buffer->scraps[buffer->scraps_made % MAX_SCRAPS];
    prefetch_to_l1((uintptr_t)dst);
    if (buffer->scraps_made++ >= MAX_SCRAPS)
        store_scrap(scrap);
    scrap->dst = dst;
    scrap->bytes = bytes;
    UNROLL
    for (ptrdiff_t i = 0; i < CACHE_LINE; i += VECTOR)
        store(scrap->data + i, load(src + i));
}

INLINE void empty_slot(WriteBuffer *buffer, ptrdiff_t slot) {
    ptrdiff_t held = into_line(buffer->ends[slot]);
    if (held)
        add_scrap(buffer, buffer->ends[slot] - held, buffer->carried[slot + 1] - held, held);
    buffer->ends[slot] = NULL;
}

/* Streams a line made of the `held` bytes before `before_end`, and then those from `after` on. A
 * line on either side of both can be read. */
INLINE void stream_seam(uint8_t *line, const uint8_t *before_end, const uint8_t *after,
                        ptrdiff_t held) {
    static const int64_t masks[2][CACHE_LINE / 8] = {{-1, -1, -1, -1, -1, -1, -1, -1}};
    UNROLL
    for (ptrdiff_t i = 0; i < CACHE_LINE; i += VECTOR) {
        Vector is_before = load((const uint8_t *)masks + CACHE_LINE - held + i);
        store_streaming(line + i, (load(before_end - held + i) & is_before) |
                                      (load(after - held + i) & ~is_before));
    }
}

INLINE void write_piece(WriteBuffer *buffer, ptrdiff_t slot, uint8_t *dst, const uint8_t *src,
                        ptrdiff_t bytes, bool has_margins, Prefetcher *prefetcher) {
    ptrdiff_t at = to_next_line(dst);
    uint8_t *carried = buffer->carried[slot];
    if (buffer->ends[slot] != dst) {
        empty_slot(buffer, slot);
        if (at)
            add_scrap(buffer, dst, src, at);
    } else if (at) {
        _Alignas(CACHE_LINE) uint8_t copy[2][CACHE_LINE];
        if (!has_margins)
            memcpy(copy[1], src, CACHE_LINE);
        stream_seam(dst + at - CACHE_LINE, carried + CACHE_LINE, has_margins ? src : copy[1],
                    CACHE_LINE - at);
    }
    prefetch_more(prefetcher, at);
    for (; at <= bytes - CACHE_LINE; at += CACHE_LINE) {
        UNROLL
        for (ptrdiff_t i = 0; i < CACHE_LINE; i += VECTOR)
            store_streaming(dst + at + i, load(src + at + i));
        prefetch_more(prefetcher, CACHE_LINE);
    }
    prefetcher->due -= bytes - at;
    UNROLL
    for (ptrdiff_t i = 0; i < CACHE_LINE; i += VECTOR)
        store(carried + i, load(src + bytes - CACHE_LINE + i));
    buffer->ends[slot] = dst + bytes;
}

static NOINLINE void write_short_pieces(WriteBuffer *buffer, const Pieces *pieces) {
    for (ptrdiff_t i = 0; i < pieces->count; i++) {
        uint8_t line[CACHE_LINE] = {0};
        copy_short(line, pieces->src + i * pieces->src_step, pieces->bytes);
        add_scrap(buffer, pieces->dst + i * pieces->dst_step, line, pieces->bytes);
    }
    buffer->slot = (buffer->slot + pieces->count) % buffer->slots;
}

INLINE void write_long_pieces(WriteBuffer *buffer, Pieces pieces, bool has_margins,
                              Prefetcher *shared) {
    Prefetcher prefetcher = *shared; /* a copy that no store can alias, so it stays in registers */
    ptrdiff_t slot = buffer->slot;
    for (ptrdiff_t i = 0; i < pieces.count; i++) {
        write_piece(buffer, slot, pieces.dst + i * pieces.dst_step,
                    pieces.src + i * pieces.src_step, pieces.bytes, has_margins, &prefetcher);
        slot = slot + 1 < buffer->slots ? slot + 1 : 0;
    }
    buffer->slot = slot;
    *shared = prefetcher;
}

static void write_pieces(WriteBuffer *buffer, const Pieces *pieces, Prefetcher *prefetcher) {
    assert(pieces->bytes > 0 && buffer->slot < buffer->slots);
    if (pieces->bytes < CACHE_LINE)
        write_short_pieces(buffer, pieces);
    else if (pieces->has_margins)
        write_long_pieces(buffer, *pieces, true, prefetcher);
    else
        write_long_pieces(buffer, *pieces, false, prefetcher);
}

static void flush(WriteBuffer *buffer) {
    for (ptrdiff_t slot = 0; slot < buffer->slots; slot++)
        empty_slot(buffer, slot);
    for (size_t i = 0; i < MAX_SCRAPS && i < buffer->scraps_made; i++)
        store_scrap(&buffer->scraps[i]);
    buffer->scraps_made = 0;
}

static void install_writing(Kernels *kernels) {
    kernels->write = write_pieces;
    kernels->flush = flush;
}
