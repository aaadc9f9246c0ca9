/* Reversal and interleaving that stream from registers, at any alignment. The blocks in the middle
 * of a row start where lines do. The first and the last overlap them, and are joined to what the
 * write buffer carries. */
#pragma once

#include "kernels/moves/planes_tmpl.h"
#include "kernels/moves/reverse_tmpl.h"
#include "kernels/streaming/slots_tmpl.h"

/* A run of the destination that is in progress. */
typedef struct {
    uint8_t *end;
    Vector carried[LINE_VECTORS];
} OpenRun;

/* Writes a line's worth at `dst`. The run reaches at least that far, or has no end yet. */
INLINE void extend_run(OpenRun *run, WriteBuffer *buffer, uint8_t *dst, Vector *v, ptrdiff_t size) {
    if (run->end && run->end >= dst + CACHE_LINE)
        return;
    ptrdiff_t held = into_line(dst);
    Vector line[LINE_VECTORS];
    rotate_line(v, held, size % 4 ? 1 : 4);
    if (!run->end && held) {
        uint8_t head[2 * CACHE_LINE];
        store_line(head, v);
        add_partial_line(buffer, dst, head + held, CACHE_LINE - held);
    } else if (!run->end || run->end < dst - held + CACHE_LINE) {
        splice_line(line, run->carried, v, held);
        stream_line(dst - held, line);
    }
    FOR_LINE (k)
        run->carried[k] = v[k];
    run->end = dst + CACHE_LINE;
}

/* A block of `lines`, from `at` bytes into the planes, which have `bytes`. One plane is reversed.
 * `run` is NULL if the block starts a line. */
INLINE void stream_block(OpenRun *run, WriteBuffer *buffer, uint8_t *dst, uint8_t *const *src,
                         ptrdiff_t at, ptrdiff_t bytes, bool mirror, ptrdiff_t lines,
                         ptrdiff_t planes, ptrdiff_t size) {
    Vector v[LINE_VECTORS][MAX_STREAMED_PLANES];
    FOR_LINE (k) {
        ptrdiff_t ahead = at + k * VECTOR;
        if (planes == 1)
            load_reversed(v[k], *src + (bytes - at - (k + 1) * lines * VECTOR), size);
        else
            load_interleaved(v[k], src, mirror ? bytes - VECTOR - ahead : ahead, mirror, planes,
                             size);
    }
    UNROLL
    for (ptrdiff_t i = 0; i < lines; i++) {
        Vector line[LINE_VECTORS];
        FOR_LINE (k)
            line[k] = v[(i * LINE_VECTORS + k) / lines][(i * LINE_VECTORS + k) % lines];
        if (run)
            extend_run(run, buffer, dst + at * planes + i * CACHE_LINE, line, size);
        else
            stream_line(dst + at * planes + i * CACHE_LINE, line);
    }
}

/* The fewest whole pixels that take `dst` to the start of one of the next `lines`, in bytes; or 0.
 */
INLINE ptrdiff_t aligning_bytes(const uint8_t *dst, ptrdiff_t lines, ptrdiff_t pixel) {
    for (ptrdiff_t i = 1; i <= lines; i++)
        if ((i * CACHE_LINE - into_line(dst)) % pixel == 0)
            return i * CACHE_LINE - into_line(dst);
    return 0;
}

INLINE void stream_row(OpenRun *run, WriteBuffer *buffer, uint8_t *dst, uint8_t *const *src,
                       ptrdiff_t bytes, bool mirror, Prefetcher *prefetcher, ptrdiff_t planes,
                       ptrdiff_t size) {
    ptrdiff_t lines = size % 3 ? planes : 3, step = lines * CACHE_LINE / planes;
    ptrdiff_t aligned = aligning_bytes(dst, lines, planes * size) / planes, last = bytes - step;
    assert(last >= 0 && (size % 4 || into_line(dst) % 4 == 0));
    for (ptrdiff_t at = 0; at < bytes;) {
        stream_block(run, buffer, dst, src, min64(at, last), bytes, mirror, lines, planes, size);
        prefetch_more(prefetcher, lines * CACHE_LINE);
        if (at || !aligned || aligned > last) {
            at += step;
            continue;
        }
        for (at = aligned; at <= last; at += step) {
            stream_block(NULL, buffer, dst, src, at, bytes, mirror, lines, planes, size);
            prefetch_more(prefetcher, lines * CACHE_LINE);
        }
        run->end = dst + at * planes;
    }
}

INLINE void stream_rows(WriteBuffer *buffer, const StreamedRows *given, ptrdiff_t planes,
                        ptrdiff_t size) {
    const StreamedRows rows = *given;
    Prefetcher prefetcher = *rows.block.prefetcher;
    for (ptrdiff_t r = 0; r < rows.block.rows; r++) {
        uint8_t *dst = rows.packed + r * rows.block.dst_pitch, *src[MAX_STREAMED_PLANES];
        UNROLL
        for (ptrdiff_t p = 0; p < planes; p++)
            src[p] = rows.planes[p] + r * rows.block.src_pitch;
        write_buffer_aim(buffer, dst, 1);
        ptrdiff_t slot = buffer->slot;
        if (buffer->ends[slot] != dst)
            empty_slot(buffer, slot);
        OpenRun run;
        run.end = buffer->ends[slot];
        load_line(run.carried, buffer->carried[slot]);
        stream_row(&run, buffer, dst, src, rows.block.count * size, rows.mirror, &prefetcher,
                   planes, size);
        store_line(buffer->carried[slot], run.carried);
        buffer->ends[slot] = run.end;
        write_buffer_advance(buffer, 1);
    }
    prefetcher_update(rows.block.prefetcher, &prefetcher);
}

/* clang-format off */
#define STREAMED_ROWS(X)                                                                           \
    X(1, 1) X(1, 2) X(1, 4) X(1, 8) X(1, 16) X(1, 3) X(1, 6) X(1, 12)                              \
    X(2, 1) X(3, 1) X(4, 1) X(2, 2) X(3, 2) X(4, 2) X(2, 4) X(3, 4) X(4, 4) X(2, 8) X(3, 8) X(4, 8)
/* clang-format on */

#define DEFINE_STREAMED_ROWS(PLANES, SIZE)                                                         \
    static void stream_rows_##PLANES##x##SIZE(WriteBuffer *buffer, const StreamedRows *rows) {     \
        stream_rows(buffer, rows, PLANES, SIZE);                                                   \
    }
STREAMED_ROWS(DEFINE_STREAMED_ROWS)

static void install_streamed_rows(Kernels *kernels) {
#define INSTALL_STREAMED_ROWS(PLANES, SIZE)                                                        \
    kernels->stream_rows[SIZE][PLANES] = stream_rows_##PLANES##x##SIZE;
    STREAMED_ROWS(INSTALL_STREAMED_ROWS)
}
