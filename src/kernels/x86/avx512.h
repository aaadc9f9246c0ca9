/* What the two layers of AVX-512 share. A test build runs them anywhere, through SIMDe. */
#pragma once

#ifdef RESTRIDE_SIMDE
#include "kernels/x86/simde.h"
#else
#include <immintrin.h>
#endif

#include "base/macros.h"
#include "kernels/kernels.h"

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
