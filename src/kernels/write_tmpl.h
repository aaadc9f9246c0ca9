/* Writing through a write buffer. */
#pragma once

#include <assert.h>

#include "base/arith.h"
#include "kernels/element_tmpl.h"
#include "kernels/line_tmpl.h"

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
    Vector line[LINE_VECTORS];
    load_line(line, src);
    store_line(scrap->data, line);
}

INLINE void empty_slot(WriteBuffer *buffer, ptrdiff_t slot) {
    ptrdiff_t held = into_line(buffer->ends[slot]);
    if (held)
        add_scrap(buffer, buffer->ends[slot] - held, buffer->carried[slot], held);
    buffer->ends[slot] = NULL;
}

static NOINLINE void start_run(WriteBuffer *buffer, ptrdiff_t slot, uint8_t *dst,
                               const uint8_t *src) {
    empty_slot(buffer, slot);
    if (into_line(dst))
        add_scrap(buffer, dst, src, to_next_line(dst));
}

/* What is in flight waits in the CPU's queue of stores, so the loops that stream should store
 * little else, not even a spilled register. */

INLINE void stream_lines(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    UNROLL
    for (ptrdiff_t i = 0; i < bytes; i += VECTOR)
        store_streaming(dst + i, load(src + i));
}

/* The lines from `at` on that end by `stop`, of a piece that has `bytes`. Returns where they end.
 */
INLINE ptrdiff_t stream_middle(uint8_t *dst, const uint8_t *src, ptrdiff_t at, ptrdiff_t stop,
                               ptrdiff_t bytes, Prefetcher *prefetcher) {
    enum { TURN = 4 * CACHE_LINE };
    for (; at <= stop - TURN; at += TURN, bytes -= TURN) {
        stream_lines(dst + at, src + at, TURN);
        prefetch_more(prefetcher, TURN);
    }
    prefetch_more(prefetcher, bytes);
    for (; at <= stop - CACHE_LINE; at += CACHE_LINE)
        stream_lines(dst + at, src + at, CACHE_LINE);
    return at;
}

/* ---- Parts. Nothing outside them may be read, so their ends are shifted in registers. ---- */

/* A line of which `held` bytes, some whole lanes, end at `before`, and the rest start at `after`.
 */
INLINE void stream_seam(uint8_t *line, const uint8_t *before, const uint8_t *after,
                        ptrdiff_t held) {
    FOR_LINE (k) {
        const uint8_t *lanes[LANES];
        UNROLL
        for (ptrdiff_t l = 0, at = k * VECTOR; l < LANES; l++, at += LANE)
            lanes[l] = (at < held ? before : after) + (at - held);
        store_streaming(line + k * VECTOR, load_lanes(lanes));
    }
}

/* All addresses and lengths are multiples of `unit`: 1, 4 or a lane. */
INLINE void join_parts(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                       ptrdiff_t count, ptrdiff_t unit, Prefetcher *shared) {
    ptrdiff_t slot = buffer->slot;
    const uint8_t *before =
        buffer->ends[slot] == dst ? buffer->carried[slot] + into_line(dst) : NULL;
    if (!before)
        start_run(buffer, slot, dst, parts->src);
    Prefetcher prefetcher = *shared;
    Vector carried[LINE_VECTORS], line[LINE_VECTORS];
    load_line(carried, buffer->carried[slot]);
    for (ptrdiff_t i = 0; i < count; i++) {
        for (const Part *part = parts; part < parts + part_count; part++) {
            const uint8_t *src = part->src + i * part->step;
            ptrdiff_t bytes = part->bytes, held = into_line(dst);
            if (held && before && unit == LANE) {
                stream_seam(dst - held, before, src, held);
            } else if (held && before) {
                load_line(line, src);
                rotate_line(line, held, unit == 4);
                splice_line(line, carried, line, held);
                stream_line(dst - held, line);
            }
            stream_middle(dst, src, to_next_line(dst), bytes, bytes, &prefetcher);
            dst += bytes;
            before = src + bytes;
            if (unit != LANE) {
                load_line(carried, before - CACHE_LINE);
                rotate_line(carried, into_line(dst), unit == 4);
            }
        }
    }
    if (unit == LANE && before) {
        load_line(carried, before - CACHE_LINE);
        rotate_line(carried, into_line(dst), true);
    }
    store_line(buffer->carried[slot], carried);
    buffer->ends[slot] = dst;
    buffer->slot = slot + 1 < buffer->slots ? slot + 1 : 0;
    prefetcher_update(shared, &prefetcher);
}

#define DEFINE_JOIN(name, UNIT)                                                                    \
    static NOINLINE void name(WriteBuffer *buffer, uint8_t *dst, const Part *parts,                \
                              int part_count, ptrdiff_t count, Prefetcher *prefetcher) {           \
        if (part_count == 1) {                                                                     \
            const Part only = *parts;                                                              \
            join_parts(buffer, dst, &only, 1, count, UNIT, prefetcher);                            \
        } else {                                                                                   \
            join_parts(buffer, dst, parts, part_count, count, UNIT, prefetcher);                   \
        }                                                                                          \
    }
DEFINE_JOIN(join_bytes, 1)
DEFINE_JOIN(join_words, 4)
DEFINE_JOIN(join_lanes, LANE)

static void join(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                 ptrdiff_t count, Prefetcher *prefetcher) {
    ptrdiff_t bits = into_line(dst);
    for (int p = 0; p < part_count; p++) {
        assert(parts[p].bytes >= CACHE_LINE);
        bits |= parts[p].bytes;
    }
    JoinKernel *kernel = bits % 4 ? join_bytes : bits % LANE ? join_words : join_lanes;
    kernel(buffer, dst, parts, part_count, count, prefetcher);
}

/* ---- Pieces. They have margins, so loads do the shifting. ---- */

/* For no more than the slots that are left. If `all_join`, each continues its slot's run. */
INLINE void stream_each_piece(WriteBuffer *buffer, const Pieces *pieces, ptrdiff_t bytes,
                              bool all_join, Prefetcher *shared) {
    Prefetcher prefetcher = *shared;
    uint8_t *slot = buffer->carried[buffer->slot], *dst = pieces->dst;
    uint8_t *const *end = buffer->ends + buffer->slot;
    const uint8_t *src = pieces->src, *stop = slot + pieces->count * CACHE_LINE;
    const ptrdiff_t dst_step = pieces->dst_step, src_step = pieces->src_step;
    for (;; dst += dst_step, src += src_step) {
        ptrdiff_t held = into_line(dst), at = CACHE_LINE - held;
        Vector line[LINE_VECTORS], carried[LINE_VECTORS];
        if (all_join || *end++ == dst || !held) {
            load_line(line, src - held);
            load_line(carried, slot);
            splice_line(line, carried, line, held);
            stream_line(dst - held, line);
        }
        ptrdiff_t whole = __builtin_constant_p(bytes) ? bytes - CACHE_LINE : bytes - at;
        at += stream_middle(dst + at, src + at, 0, whole, bytes, &prefetcher);
        load_line(line, src + at);
        store_line(slot, line);
        if ((slot += CACHE_LINE) == stop)
            break;
    }
    prefetcher_update(shared, &prefetcher);
}

static NOINLINE void write_long_pieces(WriteBuffer *buffer, const Pieces *pieces,
                                       Prefetcher *prefetcher) {
    enum { USUAL = 4 * CACHE_LINE };
    uint8_t **ends = buffer->ends + buffer->slot, *dst = pieces->dst;
    const ptrdiff_t count = pieces->count, step = pieces->dst_step, bytes = pieces->bytes;
    bool all_join = true;
    for (ptrdiff_t i = 0; i < count; i++) {
        if (ends[i] != dst + i * step) {
            start_run(buffer, buffer->slot + i, dst + i * step, pieces->src + i * pieces->src_step);
            all_join = false;
        }
    }
    if (!all_join)
        stream_each_piece(buffer, pieces, bytes, false, prefetcher);
    else if (bytes == USUAL)
        stream_each_piece(buffer, pieces, USUAL, true, prefetcher);
    else
        stream_each_piece(buffer, pieces, bytes, true, prefetcher);
    for (ptrdiff_t i = 0; i < count; i++)
        ends[i] = dst + i * step + bytes;
}

static void write_pieces(WriteBuffer *buffer, const Pieces *given, Prefetcher *prefetcher) {
    assert(given->bytes > 0 && buffer->slot < buffer->slots);
    for (ptrdiff_t done = 0, count; done < given->count; done += count) {
        count = min64(given->count - done, buffer->slots - buffer->slot);
        const Pieces pieces = {given->dst + done * given->dst_step,
                               given->src + done * given->src_step,
                               given->dst_step,
                               given->src_step,
                               count,
                               given->bytes};
        if (pieces.bytes >= CACHE_LINE)
            write_long_pieces(buffer, &pieces, prefetcher);
        for (ptrdiff_t i = 0; pieces.bytes < CACHE_LINE && i < count; i++)
            add_scrap(buffer, pieces.dst + i * pieces.dst_step, pieces.src + i * pieces.src_step,
                      pieces.bytes);
        buffer->slot = buffer->slot + count < buffer->slots ? buffer->slot + count : 0;
    }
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
    kernels->join = join;
    kernels->flush = flush;
}
