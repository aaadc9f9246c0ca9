/* The operations of chain_tmpl.h, for AVX2. */
#pragma once

#include <immintrin.h>

#include "kernels/steps/floats_tmpl.h"

#define STREAMS

typedef __m256 Floats;
enum { FLOATS = 8, VECTORS = 8 };

INLINE Floats load_halves(const uint8_t *src) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)src));
}

INLINE void load_floats(Floats *v, const uint8_t *src, Number from) {
    if (from == NUMBER_U8) {
        FOR_VECTORS (i)
            v[i] = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(src + i * FLOATS)));
    } else if (from == NUMBER_I16) {
        FOR_VECTORS (i)
            v[i] = _mm256_cvtepi32_ps(
                _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i_u *)src + i)));
    } else if (from == NUMBER_F16) {
        FOR_VECTORS (i)
            v[i] = load_halves(src + i * 2 * FLOATS);
    } else {
        FOR_VECTORS (i)
            v[i] = _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i_u *)src + i));
    }
}

/* Four vectors as bytes. Packing saturates, so it is enough that conversion does not overflow. */
INLINE __m256i pack_bytes(const Floats *v, bool is_signed) {
    __m256i whole[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        Floats number = _mm256_and_ps(v[i], _mm256_cmp_ps(v[i], v[i], _CMP_ORD_Q));
        whole[i] = _mm256_cvttps_epi32(_mm256_min_ps(number, _mm256_set1_ps(256)));
    }
    __m256i low = _mm256_packs_epi32(whole[0], whole[1]),
            high = _mm256_packs_epi32(whole[2], whole[3]);
    return _mm256_permutevar8x32_epi32(is_signed ? _mm256_packs_epi16(low, high)
                                                 : _mm256_packus_epi16(low, high),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE __m256i pack_halves(const __m256 *v) {
    return _mm256_set_m128i(_mm256_cvtps_ph(v[1], _MM_FROUND_TO_NEAREST_INT),
                            _mm256_cvtps_ph(v[0], _MM_FROUND_TO_NEAREST_INT));
}

INLINE void store_packed(uint8_t *dst, ptrdiff_t index, __m256i v, bool streams) {
    if (streams)
        _mm256_stream_si256((__m256i *)dst + index, v);
    else
        _mm256_storeu_si256((__m256i_u *)dst + index, v);
}

INLINE void store_floats(uint8_t *dst, const __m256 *v, Number to, bool streams) {
    if (to == NUMBER_F32) {
        FOR_VECTORS (i)
            store_packed(dst, i, _mm256_castps_si256(v[i]), streams);
    } else if (to == NUMBER_F16) {
        UNROLL
        for (ptrdiff_t i = 0; i < VECTORS / 2; i++)
            store_packed(dst, i, pack_halves(v + 2 * i), streams);
    } else {
        store_packed(dst, 0, pack_bytes(v, to == NUMBER_I8), streams);
        store_packed(dst, 1, pack_bytes(v + 4, to == NUMBER_I8), streams);
    }
}

/* max and min give their second operand if the two are equal or either is a NaN. */
INLINE Floats apply(StepKind kind, Floats x, Floats c) {
    return kind == STEP_ADD        ? _mm256_add_ps(x, c)
           : kind == STEP_SUBTRACT ? _mm256_sub_ps(x, c)
           : kind == STEP_MULTIPLY ? _mm256_mul_ps(x, c)
           : kind == STEP_DIVIDE   ? _mm256_div_ps(x, c)
           : kind == STEP_AT_LEAST ? _mm256_max_ps(c, x)
           : kind == STEP_AT_MOST
               ? _mm256_min_ps(c, x)
               : _mm256_blendv_ps(_mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC),
                                  x, _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}
