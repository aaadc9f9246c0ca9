/* What the two layers of AVX-512 share. A test build runs them anywhere, through SIMDe. */
#pragma once

#ifdef RESTRIDE_SIMDE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#undef _mm512_stream_si512 /* which it lacks; the fault on a misaligned address is kept */
#define _mm512_stream_si512(at, v)                                                                 \
    ((uintptr_t)(at) % 64 ? __builtin_trap() : _mm512_storeu_si512(at, v))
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
