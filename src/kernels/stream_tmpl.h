/* Streaming stores, which spare the cache and the read of each line that is about to be replaced.
 */
#pragma once

#include "kernels/scalar_tmpl.h"

INLINE void copy_short(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    if (bytes > 0)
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
    copy_short(dst, src, head);
    stream_aligned(dst + head, src + head, bytes - head - tail, ahead);
    copy_short(dst + bytes - tail, src + bytes - tail, tail);
}

static void stream_rows(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t bytes,
                        Lookahead *shared) {
    Lookahead ahead = *shared;
    const Rows to = *dst, from = *src;
    for (ptrdiff_t r = 0; r < rows; r++) {
        uint8_t *row = to.start[r] + to.offset;
        ptrdiff_t head = to_next_line(row);
        stream_aligned(row + head, from.start[r] + from.offset + head, bytes, &ahead);
    }
    *shared = ahead;
}

static void install_streaming(Kernels *kernels) {
    kernels->stream = stream;
    kernels->stream_rows = stream_rows;
    kernels->fence = fence_streaming;
    kernels->fast_stream = true;
}
