/* What the two layers of AVX-512 share. A test build runs them anywhere, through SIMDe. */
#pragma once

#ifdef RESTRIDE_SIMDE
#include "kernels/x86/avx512/simde.h"
#else
#include <immintrin.h>
#endif

#include "base/macros.h"
#include "kernels/kernels.h"
#include "kernels/x86/masks.h"

#define STREAMS
#define MASKS 1

typedef __m512i Vector;
typedef uint8_t Bytes __attribute__((vector_size(64)));

INLINE Vector load(const uint8_t *at) {
    return _mm512_loadu_si512(at);
}

INLINE void store(uint8_t *at, Vector v) {
    _mm512_storeu_si512(at, v);
}

INLINE void store_streaming(uint8_t *at, Vector v) {
    _mm512_stream_si512((void *)at, v);
}

/* A mask for as many of them as a line has. */
INLINE uint64_t first_bytes(ptrdiff_t count) {
    return count <= 0 ? 0 : count >= CACHE_LINE ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* These two touch only the bytes in the mask, of the line's worth that starts `offset` from `at`.
 * The others may lie outside any buffer, so the address is found as a number. */
INLINE Vector load_over(Vector v, const uint8_t *at, ptrdiff_t offset, uint64_t mask) {
    uintptr_t start = (uintptr_t)at + (uintptr_t)offset;
    return _mm512_mask_loadu_epi8(v, mask, (const void *)start); /* NOLINT(*-no-int-to-ptr) */
}

INLINE void store_some(uint8_t *at, ptrdiff_t offset, uint64_t mask, Vector v) {
    uintptr_t start = (uintptr_t)at + (uintptr_t)offset;
    _mm512_mask_storeu_epi8((void *)start, mask, v); /* NOLINT(*-no-int-to-ptr) */
}

INLINE Vector load_some(const uint8_t *at, ptrdiff_t offset, uint64_t mask) {
    return load_over(_mm512_setzero_si512(), at, offset, mask);
}

INLINE Vector select_bytes(Vector mask, Vector a, Vector b) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(mask), b, a);
}

#ifdef PERMUTES_BYTES
INLINE Vector permute_bytes(Vector v, Vector from) {
    return _mm512_permutexvar_epi8(from, v);
}

INLINE void rotate_line(Vector *v, ptrdiff_t bytes, ptrdiff_t unit) {
    (void)unit;
    *v = permute_bytes(*v, load(byte_rotation(bytes)));
}

/* The last `bytes` of `before`, and then the first of `v`. MemorySanitizer cannot tell which bytes
 * a permute leaves out, so it gets a load. */
INLINE Vector shift_in(Vector before, Vector v, ptrdiff_t bytes) {
#if HAS_FEATURE(memory_sanitizer)
    const Vector both[] = {before, v};
    return load((const uint8_t *)&both[1] - bytes);
#endif
    return _mm512_permutex2var_epi8(v, load(byte_rotation(bytes)), before);
}
#endif
