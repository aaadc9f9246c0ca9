/* The operations of chain_tmpl.h, for AVX-512. A vector is a cache line of float32. */
#pragma once

#include "kernels/steps/floats_tmpl.h"
#include "kernels/x86/avx512/avx512.h"

typedef __m512 Floats;
enum { FLOATS = 16, VECTORS = 4 };
enum { TO_NEAREST = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC };

INLINE Floats load_halves(const uint8_t *src) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)src));
}

INLINE void load_floats(Floats *v, const uint8_t *src, Number from) {
    if (from == NUMBER_U8) {
        FOR_VECTORS (i)
            v[i] = _mm512_cvtepi32_ps(
                _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(src + i * FLOATS))));
    } else if (from == NUMBER_I16) {
        FOR_VECTORS (i)
            v[i] = _mm512_cvtepi32_ps(
                _mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)(src + i * 2 * FLOATS))));
    } else if (from == NUMBER_F16) {
        FOR_VECTORS (i)
            v[i] = load_halves(src + i * 2 * FLOATS);
    } else {
        FOR_VECTORS (i)
            v[i] = _mm512_castsi512_ps(load(src + i * CACHE_LINE));
    }
}

INLINE __mmask16 is_number(Floats x) {
    return _mm512_cmp_ps_mask(x, x, _CMP_ORD_Q);
}

/* Packing saturates, so it is enough that conversion does not overflow upwards. */
INLINE Vector pack_bytes(const Floats *v, bool is_signed) {
    Vector whole[VECTORS];
    FOR_VECTORS (i)
        whole[i] =
            _mm512_cvttps_epi32(_mm512_maskz_min_ps(is_number(v[i]), v[i], _mm512_set1_ps(256)));
    Vector low = _mm512_packs_epi32(whole[0], whole[1]),
           high = _mm512_packs_epi32(whole[2], whole[3]);
    return _mm512_permutexvar_epi32(
        _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0),
        is_signed ? _mm512_packs_epi16(low, high) : _mm512_packus_epi16(low, high));
}

INLINE Vector pack_halves(const Floats *v) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(v[0], TO_NEAREST)),
                              _mm512_cvtps_ph(v[1], TO_NEAREST), 1);
}

/* As bfloat_from_float, on the halves of 32 numbers at a time. */
#define PACKS_BFLOATS
INLINE Vector pack_bfloats(const Floats *v) {
    typedef uint16_t Shorts __attribute__((vector_size(64)));
    const Shorts even = {0,  2,  4,  6,  8,  10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30,
                         32, 34, 36, 38, 40, 42, 44, 46, 48, 50, 52, 54, 56, 58, 60, 62};
    Shorts low = (Shorts)_mm512_permutex2var_epi16((Vector)v[0], (Vector)even, (Vector)v[1]);
    Shorts high = (Shorts)_mm512_permutex2var_epi16((Vector)v[0], (Vector)(even + 1), (Vector)v[1]);
    Shorts size = (high & 0x7FFF) | (Shorts)_mm512_min_epu16((Vector)low, _mm512_set1_epi16(1));
    __mmask32 is_nan = _mm512_cmpge_epu16_mask((Vector)size, _mm512_set1_epi16(0x7F81));
    __mmask32 goes_up =
        _mm512_cmpge_epu16_mask((Vector)(low | (high & 1)), _mm512_set1_epi16(INT16_MIN + 1));
    Vector rounded =
        _mm512_mask_add_epi16((Vector)high, goes_up, (Vector)high, _mm512_set1_epi16(1));
    return _mm512_mask_mov_epi16(rounded, is_nan, (Vector)((high & 0x8000) | 0x7FC0));
}

INLINE void store_line(uint8_t *dst, ptrdiff_t index, Vector v, bool streams) {
    if (streams)
        store_streaming(dst + index * CACHE_LINE, v);
    else
        store(dst + index * CACHE_LINE, v);
}

INLINE void store_floats(uint8_t *dst, const Floats *v, Number to, bool streams) {
    if (to == NUMBER_F32) {
        FOR_VECTORS (i)
            store_line(dst, i, _mm512_castps_si512(v[i]), streams);
    } else if (to == NUMBER_F16) {
        store_line(dst, 0, pack_halves(v), streams);
        store_line(dst, 1, pack_halves(v + 2), streams);
    } else {
        store_line(dst, 0, pack_bytes(v, to == NUMBER_I8), streams);
    }
}

/* max and min give their second operand if the two are equal or either is a NaN. */
INLINE Floats apply(StepKind kind, Floats x, Floats c) {
    return kind == STEP_ADD        ? _mm512_add_ps(x, c)
           : kind == STEP_SUBTRACT ? _mm512_sub_ps(x, c)
           : kind == STEP_MULTIPLY ? _mm512_mul_ps(x, c)
           : kind == STEP_DIVIDE   ? _mm512_div_ps(x, c)
           : kind == STEP_AT_LEAST ? _mm512_max_ps(c, x)
           : kind == STEP_AT_MOST  ? _mm512_min_ps(c, x)
                                   : _mm512_mask_roundscale_ps(x, is_number(x), x, TO_NEAREST);
}
