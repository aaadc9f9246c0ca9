/* The base of the vector templates, included after an instruction set's own operations.
 *
 * A Vector is LANES lanes of LANE bytes. Shuffles across lanes are slow, so the templates run the
 * same shuffles on several blocks side by side, and let loads and stores bring the lanes together.
 * Bytes is as long, and is for masks: arithmetic on its constants folds at compile time. Each set
 * has those of these operations that its templates use:
 *
 *   load, store        at any alignment
 *   shuffle_bytes      within each lane; a mask byte of 0x80 or more gives 0
 *   zip                alternates the elements of the lower or upper halves of two vectors' lanes
 *   load_lanes         each from an address of its own
 *   store_lane
 *   order_by_lanes     deals the first lanes of some vectors back into them, then the second lanes
 *
 * Every argument but the vectors and addresses is a constant. */
#pragma once

#include <string.h>

#ifndef MASKS
#define MASKS 0
#endif

enum { VECTOR = LANES * LANE };

/* The table as it was before this set was installed. It takes what is too small for our vectors. */
static Kernels narrower;

#if LANES == 1
INLINE Vector load_lanes(const uint8_t *const *at) {
    return load(*at);
}

INLINE void store_lane(uint8_t *at, Vector v, ptrdiff_t lane) {
    (void)lane;
    store(at, v);
}

INLINE void order_by_lanes(Vector *v, ptrdiff_t count) {
    (void)v, (void)count;
}
#endif

/* Lanes that lie `distance` apart. */
INLINE Vector load_spaced(const uint8_t *at, ptrdiff_t distance) {
    const uint8_t *lanes[LANES];
    UNROLL
    for (ptrdiff_t l = 0; l < LANES; l++)
        lanes[l] = at + l * distance;
    return load_lanes(lanes);
}

/* Walks blocks of `width` over `count` >= `width` items. The last block moves back to fit, so a
 * ragged edge needs no code of its own. */
#define FOR_BLOCKS(at, count, width)                                                               \
    for (ptrdiff_t at = 0, at##_next = 0;                                                          \
         (at) = at##_next < (count) - (width) ? at##_next : (count) - (width),                     \
                   at##_next < (count);                                                            \
         at##_next += (width))

/* The position of each byte of the lanes of vector `index`, among those of all the vectors. */
INLINE Bytes positions(ptrdiff_t index) {
#define FOUR(i) (i), (i) + 1, (i) + 2, (i) + 3
#define SIXTEEN(i) FOUR(i), FOUR((i) + 4), FOUR((i) + 8), FOUR((i) + 12)
    const Bytes rising = {
        SIXTEEN(0),
#if LANES * LANE >= 32
        SIXTEEN(16),
#endif
#if LANES * LANE >= 64
        SIXTEEN(32),
        SIXTEEN(48)
#endif
    };
    return rising % LANE + (uint8_t)(index * LANE);
}

#if LANE == 16
/* Reads the elements of `count` vectors' lanes as a matrix with `rows` rows, and transposes it.
 * Both are powers of two: each round of zips rotates the bits of an element's index by one. */
INLINE void zip_transpose(Vector *v, ptrdiff_t count, ptrdiff_t rows, ptrdiff_t size) {
    UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)rows); round++) {
        Vector zipped[16];
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            zipped[i] = zip(v[i / 2], v[i / 2 + count / 2], i % 2, size);
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            v[i] = zipped[i];
    }
}

/* The bytes at the positions `from`. Vectors that give none cost nothing. */
INLINE Vector gather_bytes(const Vector *v, ptrdiff_t count, Bytes from) {
    Vector result = {0};
    UNROLL
    for (ptrdiff_t i = 0; i < count; i++) {
        Bytes elsewhere = (Bytes)(from / LANE != (uint8_t)i);
        if (~(((Vector)elsewhere)[0] & ((Vector)elsewhere)[1]))
            result |= shuffle_bytes(v[i], from % LANE | elsewhere);
    }
    return result;
}
#endif

/* Where the bytes of vector `index` come from when the elements of `count` lanes are reversed. */
INLINE Bytes reversed_positions(ptrdiff_t index, ptrdiff_t count, ptrdiff_t size) {
    Bytes within = positions(index) % (uint8_t)size;
    return (uint8_t)(count * LANE - size) - positions(index) + within + within;
}

INLINE Vector reverse_in_lanes(Vector v, ptrdiff_t size) {
    return size < LANE ? shuffle_bytes(v, reversed_positions(0, 1, size)) : v;
}

INLINE Vector load_backwards(const uint8_t *at, ptrdiff_t size) {
    return reverse_in_lanes(load_spaced(at + VECTOR - LANE, -LANE), size);
}
