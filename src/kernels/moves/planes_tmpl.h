/* Between planes and packed pixels: transposes with one side too short for a register tile. */
#pragma once

#include "base/arith.h"
#include "kernels/vector_tmpl.h"

/* Reads the elements of `count` vectors' lanes as a matrix with `rows` rows, and transposes it. */
INLINE void lanes_transpose(Vector *v, ptrdiff_t count, ptrdiff_t rows, ptrdiff_t size) {
    if (size == LANE) /* one row or one column */
        return;
#if LANE == 16
    if ((count & (count - 1)) == 0) {
        zip_transpose(v, count, rows, size);
        return;
    }
#endif
    uint8_t bytes = (uint8_t)size, height = (uint8_t)rows;
    uint8_t width = (uint8_t)(count * LANE / size / rows);
    Vector moved[MAX_PLANES];
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++) {
        Bytes element = positions(i) / bytes;
        Bytes source = element % height * width + element / height;
        moved[i] = gather_bytes(v, count, source * bytes + positions(i) % bytes);
    }
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++)
        v[i] = moved[i];
}

/* From packed pixels to a vector of each plane. Where positions reach only four vectors, more
 * planes are first taken in pairs. */
INLINE void deinterleave_vectors(Vector *v, ptrdiff_t planes, ptrdiff_t size) {
    if (LANE == 16 || planes <= 4) {
        lanes_transpose(v, planes, LANE / size, size);
        return;
    }
    ptrdiff_t pairs = planes / 2;
    Vector halves[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        halves[p] = v[p];
    lanes_transpose(halves, pairs, LANE / size / 2, 2 * size);
    lanes_transpose(halves + pairs, pairs, LANE / size / 2, 2 * size);
    UNROLL
    for (ptrdiff_t i = 0; i < pairs; i++) {
        v[2 * i] = halves[i];
        v[2 * i + 1] = halves[pairs + i];
        lanes_transpose(v + 2 * i, 2, LANE / size, size);
    }
}

/* A vector of each plane, as packed pixels. */
INLINE void load_interleaved(Vector *v, uint8_t *const *plane, ptrdiff_t at, bool mirror,
                             ptrdiff_t planes, ptrdiff_t size) {
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = mirror ? load_backwards(plane[p] + at, size) : load(plane[p] + at);
    lanes_transpose(v, planes, planes, size);
    order_by_lanes(v, planes);
}

/* The other way round. */
INLINE void load_deinterleaved(Vector *v, const uint8_t *packed, bool mirror, ptrdiff_t planes,
                               ptrdiff_t size) {
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = mirror ? load_spaced(packed + (p + (LANES - 1) * planes) * LANE, -planes * LANE)
                      : load_spaced(packed + p * LANE, planes * LANE);
    deinterleave_vectors(v, planes, size);
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = mirror ? reverse_in_lanes(v[p], size) : v[p];
}

INLINE void move_planes(uint8_t *packed, uint8_t *const *plane, ptrdiff_t at, bool mirror,
                        ptrdiff_t planes, ptrdiff_t size, bool pack) {
    Vector v[MAX_PLANES];
    if (pack)
        load_interleaved(v, plane, at, mirror, planes, size);
    else
        load_deinterleaved(v, packed, mirror, planes, size);
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        store(pack ? packed + p * VECTOR : plane[p] + at, v[p]);
}

#if MASKS
/* Rows that are shorter than a vector of each plane, as those of patches are. */
INLINE void move_short_rows(uint8_t *packed, uint8_t *const *plane, Block block, ptrdiff_t planes,
                            ptrdiff_t size, bool pack) {
    ptrdiff_t bytes = block.count * size;
    uint64_t masks[MAX_PLANES], plane_mask = first_bytes(bytes);
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        masks[p] = first_bytes(planes * bytes - p * VECTOR);
    Prefetcher prefetcher = *block.prefetcher;
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        ptrdiff_t to = r * block.dst_pitch, from = r * block.src_pitch;
        Vector v[MAX_PLANES];
        UNROLL
        for (ptrdiff_t p = 0; p < planes; p++)
            v[p] = pack ? load_some(plane[p], from, plane_mask)
                        : load_some(packed, from + p * VECTOR, masks[p]);
        lanes_transpose(v, planes, pack ? planes : LANE / size, size);
        UNROLL
        for (ptrdiff_t p = 0; p < planes; p++) {
            if (pack)
                store_some(packed, to + p * VECTOR, masks[p], v[p]);
            else
                store_some(plane[p], to, plane_mask, v[p]);
        }
        prefetch_more(&prefetcher, planes * bytes);
    }
    prefetcher_update(block.prefetcher, &prefetcher);
}
#endif

INLINE void planes_sized(uint8_t *packed, uint8_t *const *starts, const Block *given, bool mirror,
                         ptrdiff_t planes, ptrdiff_t size, bool pack) {
    enum { TURN = 4 * CACHE_LINE }; /* of each plane, between prefetches */
    const Block block = *given;
    ptrdiff_t bytes = block.count * size;
    if (bytes < VECTOR && (!MASKS || mirror)) {
        (pack ? narrower.interleave : narrower.deinterleave)[size][planes](
            packed, starts, given, mirror, (int)planes, size);
        return;
    }
    /* A copy that no store can alias, so it stays in registers. It is made one pointer at a time,
     * since a wider load would wait for the caller's stores. */
    uint8_t *plane[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        plane[p] = ((uint8_t *const volatile *)starts)[p];
#if MASKS
    if (bytes < VECTOR) {
        move_short_rows(packed, plane, block, planes, size, pack);
        return;
    }
#endif
    Prefetcher prefetcher = *block.prefetcher;
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        for (ptrdiff_t next = 0; next < bytes;) {
            ptrdiff_t first = next, stop = STEERS_CACHE ? min64(first + TURN, bytes) : bytes;
            for (; next < stop; next += VECTOR) {
                ptrdiff_t at = min64(next, bytes - VECTOR);
                move_planes(packed + r * (pack ? block.dst_pitch : block.src_pitch) + at * planes,
                            plane,
                            r * (pack ? block.src_pitch : block.dst_pitch) +
                                (mirror ? bytes - VECTOR - at : at),
                            mirror, planes, size, pack);
            }
            prefetch_more(&prefetcher, (stop - first) * planes);
        }
    }
    prefetcher_update(block.prefetcher, &prefetcher);
}

#if LANE == 16 && !COMPACT
#define PLANES_OF(X, SIZE)                                                                         \
    X(SIZE, 2) X(SIZE, 3) X(SIZE, 4) X(SIZE, 5) X(SIZE, 6) X(SIZE, 7) X(SIZE, 8)
#else
#define PLANES_OF(X, SIZE) X(SIZE, 2) X(SIZE, 3) X(SIZE, 4)
#endif
#if COMPACT /* the others gain little, or take much code */
#define PLANES_CASES(X) PLANES_OF(X, 1) PLANES_OF(X, 2) PLANES_OF(X, 4) X(1, 8) X(2, 8) X(4, 8)
#else
#define PLANES_CASES(X)                                                                            \
    PLANES_OF(X, 1) PLANES_OF(X, 2) PLANES_OF(X, 4) PLANES_OF(X, 8) PLANES_OF(X, 16)
#endif

#define DEFINE_PLANES_KERNEL(name, SIZE, PLANES, pack)                                             \
    static void name##_##PLANES##x##SIZE(uint8_t *packed, uint8_t *const *plane,                   \
                                         const Block *block, bool mirror, int planes,              \
                                         ptrdiff_t size) {                                         \
        (void)planes, (void)size;                                                                  \
        planes_sized(packed, plane, block, mirror, PLANES, SIZE, pack);                            \
    }
#define DEFINE_PLANES(SIZE, PLANES)                                                                \
    DEFINE_PLANES_KERNEL(interleave, SIZE, PLANES, true)                                           \
    DEFINE_PLANES_KERNEL(deinterleave, SIZE, PLANES, false)
PLANES_CASES(DEFINE_PLANES)

static void install_planes(Kernels *kernels) {
#define INSTALL_PLANES(SIZE, PLANES)                                                               \
    kernels->interleave[SIZE][PLANES] = interleave_##PLANES##x##SIZE;                              \
    if ((SIZE) < 16 || (PLANES) <= 4) /* more planes are better written one after another */       \
        kernels->deinterleave[SIZE][PLANES] = deinterleave_##PLANES##x##SIZE;
    PLANES_CASES(INSTALL_PLANES)
}
