/* Deinterleaving that streams from registers, for a set with masks and byte permutes. The planes
 * lie differently in their lines, so each carries its own from one vector to the next. */
#pragma once

#include "kernels/moves/planes_tmpl.h"
#include "kernels/streaming/slots_tmpl.h"

/* Makes a slot's run go on with the first `bytes` of `v`. A new run has a whole line of them. */
INLINE void append(WriteBuffer *buffer, ptrdiff_t slot, uint8_t *dst, Vector v, ptrdiff_t bytes) {
    ptrdiff_t held = into_line(dst);
    bool is_new = buffer->ends[slot] != dst;
    if (is_new) {
        uint8_t head[CACHE_LINE];
        store(head, v);
        start_run(buffer, slot, dst, head);
    }
    Vector line = load(buffer->carried[slot]);
    rotate_line(&v, held, 1);
    splice_line(&line, &line, &v, held);
    bool is_full = held + bytes >= CACHE_LINE;
    if (is_full && !(is_new && held))
        stream_line(dst - held, &line);
    store(buffer->carried[slot], is_full ? v : line);
    buffer->ends[slot] = dst + bytes;
}

/* The first vector of each plane, or what is left after the last whole one. */
INLINE void append_planes(WriteBuffer *buffer, const ptrdiff_t *slots, uint8_t *const *dst,
                          const uint8_t *src, ptrdiff_t at, ptrdiff_t bytes, ptrdiff_t planes,
                          ptrdiff_t size) {
    Vector v[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = load_some(src, at * planes + p * VECTOR, first_bytes(planes * bytes - p * VECTOR));
    deinterleave_vectors(v, planes, size);
    NO_UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        append(buffer, slots[p], dst[p] + at, v[p], bytes);
}

/* The whole vectors after the first. */
INLINE void stream_plane_lines(WriteBuffer *buffer, const ptrdiff_t *slots, uint8_t *const *dst,
                               const uint8_t *src, ptrdiff_t stop, Prefetcher *prefetcher,
                               ptrdiff_t planes, ptrdiff_t size) {
    Vector carried[MAX_PLANES], from[MAX_PLANES];
    uint8_t *lines[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++) {
        carried[p] = load(buffer->carried[slots[p]]);
        from[p] = load(byte_rotation(into_line(dst[p])));
        lines[p] = dst[p] - into_line(dst[p]);
    }
    for (ptrdiff_t at = VECTOR; at < stop; at += VECTOR) {
        Vector v[MAX_PLANES];
        load_deinterleaved(v, src + at * planes, false, planes, size);
        UNROLL
        for (ptrdiff_t p = 0; p < planes; p++) {
            v[p] = permute_bytes(v[p], from[p]);
            store_streaming(lines[p] + at, select_exactly(from[p], carried[p], v[p]));
            carried[p] = v[p];
        }
        prefetch_more(prefetcher, planes * VECTOR);
    }
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++) {
        store(buffer->carried[slots[p]], carried[p]);
        buffer->ends[slots[p]] = dst[p] + stop;
    }
}

INLINE void stream_planes(WriteBuffer *buffer, const StreamedRows *rows, ptrdiff_t planes,
                          ptrdiff_t size) {
    const Block block = rows->block;
    ptrdiff_t bytes = block.count * size, whole = bytes - bytes % VECTOR;
    assert(whole && planes <= buffer->slots && !rows->mirror);
    Prefetcher prefetcher = *block.prefetcher;
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        const uint8_t *src = rows->packed + r * block.src_pitch;
        uint8_t *dst[MAX_PLANES];
        ptrdiff_t slots[MAX_PLANES];
        write_buffer_aim(buffer, *rows->planes + r * block.dst_pitch, planes);
        UNROLL
        for (ptrdiff_t p = 0; p < planes; p++) {
            dst[p] = rows->planes[p] + r * block.dst_pitch;
            slots[p] = buffer->slot;
            write_buffer_advance(buffer, 1);
        }
        for (ptrdiff_t at = 0; at < bytes; at = at ? bytes : whole) {
            ptrdiff_t some = min64(bytes - at, VECTOR);
            append_planes(buffer, slots, dst, src, at, some, planes, size);
            prefetch_more(&prefetcher, planes * some);
            if (!at)
                stream_plane_lines(buffer, slots, dst, src, whole, &prefetcher, planes, size);
        }
    }
    prefetcher_update(block.prefetcher, &prefetcher);
}

#define STREAMED_PLANES_OF(X, SIZE) X(2, SIZE) X(3, SIZE) X(4, SIZE) X(6, SIZE) X(8, SIZE)
#define STREAMED_PLANES(X)                                                                         \
    STREAMED_PLANES_OF(X, 1)                                                                       \
    STREAMED_PLANES_OF(X, 2) STREAMED_PLANES_OF(X, 4) STREAMED_PLANES_OF(X, 8)

#define DEFINE_STREAMED_PLANES(PLANES, SIZE)                                                       \
    static void stream_planes_##PLANES##x##SIZE(WriteBuffer *buffer, const StreamedRows *rows) {   \
        stream_planes(buffer, rows, PLANES, SIZE);                                                 \
    }
STREAMED_PLANES(DEFINE_STREAMED_PLANES)

static void install_streamed_planes(Kernels *kernels) {
#define INSTALL_STREAMED_PLANES(PLANES, SIZE)                                                      \
    kernels->stream_planes[SIZE][PLANES] = stream_planes_##PLANES##x##SIZE;
    STREAMED_PLANES(INSTALL_STREAMED_PLANES)
}
