/* Between planes and packed pixels: transposes with one side too short for a register tile. */
#pragma once

#include "kernels/network_tmpl.h"
#include "kernels/scalar_tmpl.h"

INLINE void interleave_block(uint8_t *packed, uint8_t *const *plane, ptrdiff_t at, bool mirror,
                             ptrdiff_t planes, ptrdiff_t size) {
    Vector v[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = mirror ? reverse_vector(load(plane[p] + at), size) : load(plane[p] + at);
    lanes_transpose(v, planes, planes, size);
    store_by_lanes(packed, v, planes);
}

INLINE void deinterleave_block(const uint8_t *packed, uint8_t *const *plane, ptrdiff_t at,
                               bool mirror, ptrdiff_t planes, ptrdiff_t size) {
    Vector v[MAX_PLANES];
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        v[p] = load_lanes(packed + p * LANE, packed + (planes + p) * LANE);
    lanes_transpose(v, planes, LANE / size, size);
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        store(plane[p] + at, mirror ? reverse_vector(v[p], size) : v[p]);
}

INLINE void planes_sized(uint8_t *packed, uint8_t *const *starts, ptrdiff_t count, bool mirror,
                         ptrdiff_t planes, ptrdiff_t size, bool pack) {
    ptrdiff_t bytes = count * size;
    if (bytes < VECTOR) {
        planes_any(packed, starts, count, mirror, (int)planes, size, pack);
        return;
    }
    uint8_t *plane[MAX_PLANES]; /* a copy that no store can alias, so it stays in registers */
    UNROLL
    for (ptrdiff_t p = 0; p < planes; p++)
        plane[p] = ((uint8_t *const volatile *)
                        starts)[p]; /* a wider load would wait for the caller's stores */
    FOR_BLOCKS (at, bytes, VECTOR) {
        ptrdiff_t in_plane = mirror ? bytes - VECTOR - at : at;
        if (pack)
            interleave_block(packed + at * planes, plane, in_plane, mirror, planes, size);
        else
            deinterleave_block(packed + at * planes, plane, in_plane, mirror, planes, size);
    }
}

#define PLANES_OF(X, SIZE)                                                                         \
    X(SIZE, 2) X(SIZE, 3) X(SIZE, 4) X(SIZE, 5) X(SIZE, 6) X(SIZE, 7) X(SIZE, 8)
#define PLANES_CASES(X)                                                                            \
    PLANES_OF(X, 1) PLANES_OF(X, 2) PLANES_OF(X, 4) PLANES_OF(X, 8) PLANES_OF(X, 16)

#define DEFINE_PLANES_KERNEL(name, SIZE, PLANES, pack)                                             \
    static void name##_##PLANES##x##SIZE(uint8_t *packed, uint8_t *const *plane, ptrdiff_t count,  \
                                         bool mirror, int planes, ptrdiff_t size) {                \
        (void)planes, (void)size;                                                                  \
        planes_sized(packed, plane, count, mirror, PLANES, SIZE, pack);                            \
    }
#define DEFINE_PLANES(SIZE, PLANES)                                                                \
    DEFINE_PLANES_KERNEL(interleave, SIZE, PLANES, true)                                           \
    DEFINE_PLANES_KERNEL(deinterleave, SIZE, PLANES, false)
PLANES_CASES(DEFINE_PLANES)

static void install_planes(Kernels *kernels) {
#define INSTALL_PLANES(SIZE, PLANES)                                                               \
    kernels->interleave[SIZE][PLANES] = interleave_##PLANES##x##SIZE;                              \
    if ((SIZE) < LANE || (PLANES) <= 4) /* more planes are better written one after another */     \
        kernels->deinterleave[SIZE][PLANES] = deinterleave_##PLANES##x##SIZE;
    PLANES_CASES(INSTALL_PLANES)
}
