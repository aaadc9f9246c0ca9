/* Streaming stores, which spare the cache and the read of each line that is to be replaced. */
#pragma once

#include "base/arith.h"
#include "kernels/element_tmpl.h"
#include "kernels/vector_tmpl.h"

static void copy_short(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    WITH_WIDTH(bytes, copy_element, dst, src);
}

INLINE void stream_lines(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    UNROLL
    for (ptrdiff_t i = 0; i < bytes; i += VECTOR)
        store_streaming(dst + i, load(src + i));
}

/* Whole lines. */
INLINE void stream_aligned(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes, Lookahead *ahead) {
    ptrdiff_t at = 0;
    for (; at <= bytes - PREFETCH_STEP; at += PREFETCH_STEP) {
        stream_lines(dst + at, src + at, PREFETCH_STEP);
        look_ahead(ahead, PREFETCH_STEP);
    }
    for (; at < bytes; at += CACHE_LINE) {
        stream_lines(dst + at, src + at, CACHE_LINE);
        look_ahead(ahead, CACHE_LINE);
    }
}

/* Part of a line must not be streamed: memory would have to merge it, slowly. */
static void stream(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes, Lookahead *ahead) {
    ptrdiff_t head = to_next_line(dst) < bytes ? to_next_line(dst) : bytes;
    ptrdiff_t tail = (bytes - head) % CACHE_LINE;
    if (head)
        copy_short(dst, src, head);
    stream_aligned(dst + head, src + head, bytes - head - tail, ahead);
    if (tail)
        copy_short(dst + bytes - tail, src + bytes - tail, tail);
}

static void stream_rows(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t bytes,
                        Lookahead *shared) {
    Lookahead ahead = *shared;
    const Rows to = *dst, from = *src;
    for (ptrdiff_t r = 0; r < rows; r++) {
        uint8_t *row = to.base + to.offsets[r];
        ptrdiff_t head = to_next_line(row);
        stream_aligned(row + head, from.base + from.offsets[r] + head, bytes, &ahead);
    }
    *shared = ahead;
}

/* A line of which `split` bytes end at `before`, and the rest start at `after`. */
INLINE void stream_seam(uint8_t *dst, const uint8_t *before, const uint8_t *after,
                        ptrdiff_t split) {
    if (split % LANE) {
        uint8_t both[2 * CACHE_LINE];
        memcpy(both, before - CACHE_LINE, CACHE_LINE);
        memcpy(both + CACHE_LINE, after, CACHE_LINE);
        stream_lines(dst, both + CACHE_LINE - split, CACHE_LINE);
        return;
    }
    UNROLL
    for (ptrdiff_t at = 0; at < CACHE_LINE; at += VECTOR) {
        const uint8_t *lanes[LANES];
        UNROLL
        for (ptrdiff_t l = 0; l < LANES; l++)
            lanes[l] = (at + l * LANE < split ? before : after) + (at + l * LANE - split);
        store_streaming(dst + at, load_lanes(lanes));
    }
}

static void stream_joined(uint8_t *dst, const Rows *src, ptrdiff_t size, Span bytes,
                          Lookahead *shared) {
    ptrdiff_t at = min64(bytes.first + to_next_line(dst + bytes.first), bytes.stop);
    ptrdiff_t stop = bytes.stop - (bytes.stop - at) % CACHE_LINE;
    if (bytes.first < at)
        narrower.stream_joined(dst, src, size, (Span){bytes.first, at}, shared);
    if (stop < bytes.stop)
        narrower.stream_joined(dst, src, size, (Span){stop, bytes.stop}, shared);

    Lookahead ahead = *shared;
    const uint8_t *base = src->base;
    const ptrdiff_t *offset = src->offsets;
    for (ptrdiff_t end = size; at < stop; end += size, offset++) {
        const uint8_t *past = base + *offset + size;
        ptrdiff_t whole = (min64(end, stop) - at) & -CACHE_LINE;
        if (whole > 0) {
            stream_aligned(dst + at, past - (end - at), whole, &ahead);
            at += whole;
        }
        if (at < min64(end, stop)) {
            stream_seam(dst + at, past, base + offset[1], end - at);
            look_ahead(&ahead, CACHE_LINE);
            at += CACHE_LINE;
        }
    }
    *shared = ahead;
}

static void install_streaming(Kernels *kernels) {
    kernels->stream = stream;
    kernels->stream_rows = stream_rows;
    kernels->stream_joined = stream_joined;
    kernels->fast_stream = true;
}
