/* The vector operations of vector_tmpl.h, for AVX-512 with VBMI. It moves any byte anywhere, so the
 * whole vector is one lane. A position must fit a byte: that allows four vectors at a time. */
#pragma once

#define PERMUTES_BYTES
#include "kernels/x86/avx512/avx512.h"

#define LANE 64
#define LANES 1

INLINE Vector shuffle_bytes(Vector v, Bytes mask) {
    return permute_bytes(v, (Vector)mask);
}

/* The bytes at the positions `from`, among those of up to four vectors. */
INLINE Vector gather_bytes(const Vector *v, ptrdiff_t count, Bytes from) {
    Vector low = _mm512_permutex2var_epi8(v[0], (Vector)from, v[1]);
    __mmask64 is_high = _mm512_movepi8_mask((Vector)from);
    return count == 2   ? low
           : count == 3 ? _mm512_mask_permutexvar_epi8(low, is_high, (Vector)from, v[2])
                        : _mm512_mask_blend_epi8(
                              is_high, low, _mm512_permutex2var_epi8(v[2], (Vector)from, v[3]));
}
