/* The operations of chain_tmpl.h, for SSSE3. */
#pragma once

#include <tmmintrin.h>

#include "kernels/steps/halves_tmpl.h"

#define STREAMS

enum { FLOATS = 4, VECTORS = 8 };

/* Two vectors. */
INLINE void load_pair(Floats *v, const uint8_t *src, ptrdiff_t at, Number from) {
    const __m128i zero = _mm_setzero_si128();
    if (from == NUMBER_F32) {
        v[0] = (Floats)_mm_loadu_si128((const __m128i_u *)(src + 4 * at));
        v[1] = (Floats)_mm_loadu_si128((const __m128i_u *)(src + 4 * at + 16));
        return;
    }
    __m128i shorts = from == NUMBER_U8 ? _mm_unpacklo_epi8(_mm_loadu_si64(src + at), zero)
                                       : _mm_loadu_si128((const __m128i_u *)(src + 2 * at));
    __m128i high = from == NUMBER_I16 ? _mm_srai_epi16(shorts, 15) : zero;
    const __m128i words[] = {_mm_unpacklo_epi16(shorts, high), _mm_unpackhi_epi16(shorts, high)};
    UNROLL
    for (int i = 0; i < 2; i++)
        v[i] =
            from == NUMBER_F16 ? from_halves((Words)words[i]) : (Floats)_mm_cvtepi32_ps(words[i]);
}

INLINE void load_floats(Floats *v, const uint8_t *src, Number from) {
    UNROLL
    for (ptrdiff_t i = 0; i < VECTORS; i += 2)
        load_pair(v + i, src, i * FLOATS, from);
}

/* Two vectors as float16, or as integers that saturate. It is enough that conversion does not
 * overflow upwards. */
INLINE __m128i pack_shorts(const Floats *v, Number to) {
    __m128i words[2];
    UNROLL
    for (int i = 0; i < 2; i++) {
        Floats number = _mm_min_ps(_mm_and_ps(v[i], _mm_cmpord_ps(v[i], v[i])), _mm_set1_ps(256));
        words[i] = to == NUMBER_F16 ? _mm_srai_epi32((__m128i)(to_halves(v[i]) << 16), 16)
                                    : _mm_cvttps_epi32(number);
    }
    return _mm_packs_epi32(words[0], words[1]);
}

INLINE void store_packed(uint8_t *dst, ptrdiff_t index, __m128i v, bool streams) {
    if (streams)
        _mm_stream_si128((__m128i *)dst + index, v);
    else
        _mm_storeu_si128((__m128i_u *)dst + index, v);
}

INLINE void store_floats(uint8_t *dst, const Floats *v, Number to, bool streams) {
    if (to == NUMBER_F32) {
        FOR_VECTORS (i)
            store_packed(dst, i, (__m128i)v[i], streams);
    } else if (to == NUMBER_F16) {
        UNROLL
        for (ptrdiff_t i = 0; i < VECTORS / 2; i++)
            store_packed(dst, i, pack_shorts(v + 2 * i, NUMBER_F16), streams);
    } else {
        UNROLL
        for (ptrdiff_t i = 0; i < VECTORS / 4; i++) {
            __m128i low = pack_shorts(v + 4 * i, NUMBER_U8),
                    high = pack_shorts(v + 4 * i + 2, NUMBER_U8);
            store_packed(dst, i,
                         to == NUMBER_I8 ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high),
                         streams);
        }
    }
}

/* As round_float. */
INLINE Floats round_floats(Floats x) {
    Floats size = (Floats)((Words)x & 0x7FFFFFFF);
    Words rounded = (Words)(size + 0x1p23F - 0x1p23F) | ((Words)x & 0x80000000);
    return (Floats)select_words(size < 0x1p23F, rounded, (Words)x);
}

/* max and min give their second operand if the two are equal or either is a NaN. */
INLINE Floats apply(StepKind kind, Floats x, Floats c) {
    return kind == STEP_ADD        ? x + c
           : kind == STEP_SUBTRACT ? x - c
           : kind == STEP_MULTIPLY ? x * c
           : kind == STEP_DIVIDE   ? x / c
           : kind == STEP_AT_LEAST ? (Floats)_mm_max_ps(c, x)
           : kind == STEP_AT_MOST  ? (Floats)_mm_min_ps(c, x)
                                   : round_floats(x);
}
