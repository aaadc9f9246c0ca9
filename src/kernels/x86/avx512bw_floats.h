/* The operations of chain_tmpl.h, for AVX-512. A vector is a cache line of float32. */
#pragma once

#include "kernels/floats_tmpl.h"
#include "kernels/x86/avx512.h"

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
