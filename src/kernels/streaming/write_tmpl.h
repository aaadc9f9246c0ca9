/* Copying through a write buffer. */
#pragma once

#include "kernels/streaming/slots_tmpl.h"

enum { TURN = PREFETCH_STEP * CACHE_LINE }; /* the bytes between two prefetches */

/* What is in flight waits in the CPU's queue of stores, so the loops that stream should store
 * little else, not even a spilled register. */

/* A load waits for an earlier store at the same place in any page, so the loads come first. */
INLINE void stream_lines(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    Vector v[TURN / VECTOR];
    UNROLL
    for (ptrdiff_t i = 0; i < bytes / VECTOR; i++)
        v[i] = load(src + i * VECTOR);
    UNROLL
    for (ptrdiff_t i = 0; i < bytes / VECTOR; i++)
        store_streaming(dst + i * VECTOR, v[i]);
}

/* The whole lines of a part. */
INLINE void stream_middle(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes,
                          Prefetcher *prefetcher) {
    ptrdiff_t at = to_next_line(dst), stop = bytes;
    for (; at <= stop - TURN; at += TURN, bytes -= TURN) {
        stream_lines(dst + at, src + at, TURN);
        prefetch_more(prefetcher, TURN);
    }
    prefetch_more(prefetcher, bytes);
    UNROLL
    for (ptrdiff_t i = 1; i < TURN / CACHE_LINE; i++, at += CACHE_LINE) {
        if (at > stop - CACHE_LINE)
            break;
        stream_lines(dst + at, src + at, CACHE_LINE);
    }
}

/* ---- Parts. Nothing outside them may be read, so their ends are shifted in registers. ---- */

/* Whether a line can be loaded from two places, where all lengths are multiples of `unit`. */
INLINE bool loads_seams(ptrdiff_t unit) {
    return MASKS || unit == LANE;
}

/* A line of which `held` bytes end at `before`, and the rest start at `after`. */
INLINE void stream_seam(uint8_t *line, const uint8_t *before, const uint8_t *after,
                        ptrdiff_t held) {
#if MASKS
    store_streaming(line, load_seam(before, after, held));
#else
    FOR_LINE (k) {
        const uint8_t *lanes[LANES];
        UNROLL
        for (ptrdiff_t l = 0, at = k * VECTOR; l < LANES; l++, at += LANE)
            lanes[l] = (at < held ? before : after) + (at - held);
        store_streaming(line + k * VECTOR, load_lanes(lanes));
    }
#endif
}

/* All addresses and lengths are multiples of `unit`: 1, 4 or a lane. */
INLINE void join_row(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                     ptrdiff_t row, ptrdiff_t count, ptrdiff_t unit, Prefetcher *prefetcher) {
    write_buffer_aim(buffer, dst, 1);
    ptrdiff_t slot = buffer->slot;
    const uint8_t *before =
        buffer->ends[slot] == dst ? buffer->carried[slot] + into_line(dst) : NULL;
    if (!before)
        start_run(buffer, slot, dst, parts->src + row * parts->pitch);
    Vector carried[LINE_VECTORS], line[LINE_VECTORS];
    load_line(carried, buffer->carried[slot]);
    for (ptrdiff_t i = 0; i < count; i++) {
        for (const Part *part = parts; part < parts + part_count; part++) {
            const uint8_t *src = part->src + row * part->pitch + i * part->step;
            ptrdiff_t bytes = part->bytes, held = into_line(dst);
            if (held && before && loads_seams(unit)) {
                stream_seam(dst - held, before, src, held);
            } else if (held && before) {
                load_line(line, src);
                rotate_line(line, held, unit);
                splice_line(line, carried, line, held);
                stream_line(dst - held, line);
            }
            stream_middle(dst, src, bytes, prefetcher);
            dst += bytes;
            before = src + bytes;
            if (!loads_seams(unit)) {
                load_line(carried, before - CACHE_LINE);
                rotate_line(carried, into_line(dst), unit);
            }
        }
    }
    if (loads_seams(unit) && before) {
        load_line(carried, before - CACHE_LINE);
        rotate_line(carried, into_line(dst), unit);
    }
    store_line(buffer->carried[slot], carried);
    buffer->ends[slot] = dst;
    write_buffer_advance(buffer, 1);
}

INLINE void join_rows(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                      const Block *given, ptrdiff_t unit) {
    const Block block = *given;
    Prefetcher prefetcher = *block.prefetcher;
    for (ptrdiff_t r = 0; r < block.rows; r++)
        join_row(buffer, dst + r * block.dst_pitch, parts, part_count, r, block.count, unit,
                 &prefetcher);
    prefetcher_update(block.prefetcher, &prefetcher);
}

#define DEFINE_JOIN(name, UNIT)                                                                    \
    static NOINLINE void name(WriteBuffer *buffer, uint8_t *dst, const Part *parts,                \
                              int part_count, const Block *block) {                                \
        if (part_count == 1) {                                                                     \
            const Part only = *parts;                                                              \
            join_rows(buffer, dst, &only, 1, block, UNIT);                                         \
        } else {                                                                                   \
            join_rows(buffer, dst, parts, part_count, block, UNIT);                                \
        }                                                                                          \
    }
DEFINE_JOIN(join_bytes, 1)
DEFINE_JOIN(join_words, 4)
DEFINE_JOIN(join_lanes, LANE)

static void join(WriteBuffer *buffer, uint8_t *dst, const Part *parts, int part_count,
                 const Block *block) {
    ptrdiff_t bits = into_line(dst) | block->dst_pitch;
    for (int p = 0; p < part_count; p++) {
        assert(parts[p].bytes >= CACHE_LINE);
        bits |= parts[p].bytes;
    }
    JoinKernel *kernel = MASKS || bits % 4 ? join_bytes : bits % LANE ? join_words : join_lanes;
    kernel(buffer, dst, parts, part_count, block);
}

/* ---- Pieces. They have margins, so nothing need be left out of a load. ---- */

/* Reads a piece in lines that start `held` bytes early. A load that straddles two lines costs more
 * than a permute, where one is enough. */
typedef struct {
    const uint8_t *next;
    ptrdiff_t held;
    Vector last;
} PieceReader;

INLINE void read_line(PieceReader *reader, Vector *line) {
#ifdef PERMUTES_BYTES
    Vector v = load(reader->next);
    *line = shift_in(reader->last, v, reader->held);
    reader->last = v;
#else
    load_line(line, reader->next - reader->held);
#endif
    reader->next += CACHE_LINE;
}

INLINE uint8_t *pass_lines(uint8_t *dst, PieceReader *reader, ptrdiff_t count) {
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++, dst += CACHE_LINE) {
        Vector line[LINE_VECTORS];
        read_line(reader, line);
        stream_line(dst, line);
    }
    return dst;
}

/* For no more than the slots that are left. If `all_join`, each continues its slot's run. */
INLINE void stream_each_piece(WriteBuffer *buffer, const Pieces *pieces, ptrdiff_t bytes,
                              bool all_join, Prefetcher *shared) {
    Prefetcher prefetcher = *shared;
    uint8_t *slot = buffer->carried[buffer->slot], *dst = pieces->dst;
    uint8_t **end = buffer->ends + buffer->slot;
    const uint8_t *src = pieces->src, *stop = slot + pieces->count * CACHE_LINE;
    const ptrdiff_t dst_step = pieces->dst_step, src_step = pieces->src_step;
    for (;; dst += dst_step, src += src_step, end++) {
        ptrdiff_t held = into_line(dst);
        PieceReader reader = {src, held, {0}};
        Vector line[LINE_VECTORS], carried[LINE_VECTORS];
        read_line(&reader, line);
        if (all_join || *end == dst || !held) {
            load_line(carried, slot);
            splice_line(line, carried, line, held);
            stream_line(dst - held, line);
        }
        uint8_t *to = dst - held + CACHE_LINE;
        ptrdiff_t left = (IS_CONSTANT(bytes) ? bytes : bytes + held) - CACHE_LINE, work = bytes;
        for (; left >= TURN; left -= TURN, work -= TURN) {
            to = pass_lines(to, &reader, TURN / CACHE_LINE);
            prefetch_more(&prefetcher, TURN);
        }
        if (left & TURN / 2)
            to = pass_lines(to, &reader, 2);
        if (left & CACHE_LINE)
            pass_lines(to, &reader, 1);
        read_line(&reader, line);
        store_line(slot, line);
        *end = dst + bytes;
        prefetch_more(&prefetcher, work);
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
            add_partial_line(buffer, pieces.dst + i * pieces.dst_step,
                             pieces.src + i * pieces.src_step, pieces.bytes);
        write_buffer_advance(buffer, count);
    }
}

static void flush(WriteBuffer *buffer) {
    for (ptrdiff_t slot = 0; slot < buffer->slots; slot++)
        empty_slot(buffer, slot);
    for (size_t i = 0; i < MAX_PARTIAL_LINES && i < buffer->partial_lines_made; i++)
        store_partial_line(&buffer->partial_lines[i]);
    buffer->partial_lines_made = 0;
}

static void install_writing(Kernels *kernels) {
    kernels->write = write_pieces;
    kernels->join = join;
    kernels->flush = flush;
}
