/* Shuffle networks over a few vectors, lane by lane. Every argument but the vectors is a constant.
 * Like each vector template, this is included after an instruction set's vector operations. */
#pragma once

/* Walks blocks of `width` over `count` >= `width` items. The last block moves back to fit, so a
 * ragged edge needs no code of its own. */
#define FOR_BLOCKS(at, count, width)                                                               \
    for (ptrdiff_t at = 0, at##_next = 0;                                                          \
         (at) = at##_next < (count) - (width) ? at##_next : (count) - (width),                     \
                   at##_next < (count);                                                            \
         at##_next += (width))

/* Reads the elements of `count` vectors as a matrix with `rows` rows, and transposes it. Both are
 * powers of two: each round of zips rotates the bits of an element's index by one. */
INLINE void zip_transpose(Vector *v, ptrdiff_t count, ptrdiff_t rows, ptrdiff_t size) {
    UNROLL
    for (int round = 0; round < __builtin_ctz((unsigned)rows); round++) {
        Vector zipped[LANE];
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            zipped[i] = zip(v[i / 2], v[i / 2 + count / 2], i % 2, size);
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            v[i] = zipped[i];
    }
}

/* The position of each byte of the lanes of vector `index`, among those of all the vectors. */
INLINE Bytes positions(ptrdiff_t index) {
    return lane_positions() + (uint8_t)(index * LANE);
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

/* As zip_transpose, for any number of rows and up to MAX_PLANES vectors. */
INLINE void lanes_transpose(Vector *v, ptrdiff_t count, ptrdiff_t rows, ptrdiff_t size) {
    if (size == LANE) /* one row or one column */
        return;
    if ((count & (count - 1)) == 0) {
        zip_transpose(v, count, rows, size);
        return;
    }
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

/* Where the bytes of vector `index` come from when the elements of `count` lanes are reversed. */
INLINE Bytes reversed_positions(ptrdiff_t index, ptrdiff_t count, ptrdiff_t size) {
    Bytes within = positions(index) % (uint8_t)size;
    return (uint8_t)(count * LANE - size) - positions(index) + within + within;
}

INLINE Vector reverse_vector(Vector v, ptrdiff_t size) {
    return swap_lanes(size < LANE ? shuffle_bytes(v, reversed_positions(0, 1, size)) : v);
}
