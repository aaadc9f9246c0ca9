/* A cache line in registers, and joining it to the bytes that a write buffer carries. An
 * instruction set that defines STREAMS has these operations:
 *
 *   store_streaming   past the cache, to an address aligned to the vector
 *   select_bytes      from the first vector where a mask is negative, and else from the second
 *   rotate_line       moves byte i of a line to i + n, and the last to the front. n is a multiple
 *                     of `unit`, and a large one takes fewer instructions. */
#pragma once

#include "kernels/vector_tmpl.h"

enum { LINE_VECTORS = CACHE_LINE / VECTOR };

#define FOR_LINE(k)                                                                                \
    UNROLL                                                                                         \
    for (ptrdiff_t k = 0; (k) < LINE_VECTORS; (k)++)

INLINE void load_line(Vector *v, const uint8_t *at) {
    FOR_LINE (k)
        v[k] = load(at + k * VECTOR);
}

INLINE void store_line(uint8_t *at, const Vector *v) {
    FOR_LINE (k)
        store(at + k * VECTOR, v[k]);
}

#ifdef STREAMS
INLINE void stream_line(uint8_t *at, const Vector *v) {
    FOR_LINE (k)
        store_streaming(at + k * VECTOR, v[k]);
}

/* The bytes that are not chosen may never have been written. MemorySanitizer would count them in a
 * blend, so it gets a choice for each byte. */
INLINE Vector select_exactly(Vector mask, Vector a, Vector b) {
#if HAS_FEATURE(memory_sanitizer)
    Bytes chosen = (Bytes)b;
    for (int i = 0; i < VECTOR; i++)
        chosen[i] = ((Bytes)mask)[i] & 0x80 ? ((Bytes)a)[i] : chosen[i];
    return (Vector)chosen;
#endif
    return select_bytes(mask, a, b);
}

/* The first `held` bytes of `carried`, and then the rest of `rest`. */
INLINE void splice_line(Vector *line, const Vector *carried, const Vector *rest, ptrdiff_t held) {
    FOR_LINE (k)
        line[k] = select_exactly(load(byte_rotation(held) + k * VECTOR), carried[k], rest[k]);
}
#endif
