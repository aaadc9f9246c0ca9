/* A chain of float32 steps in registers: eight vectors are loaded, go through every step, and are
 * stored. Choosing each step anew for them costs less than a trip through the cache. */
#include <immintrin.h>

#include "kernels/kernels.h"

enum { FLOATS = 8, VECTORS = CHAIN_ELEMENTS / FLOATS, DESTINATION_AHEAD = 2048 };

#define FOR_VECTORS(i)                                                                             \
    UNROLL                                                                                         \
    for (ptrdiff_t i = 0; (i) < VECTORS; (i)++)

INLINE void load_floats(__m256 *v, const uint8_t *src, Number from) {
    if (from == NUMBER_U8) {
        FOR_VECTORS (i)
            v[i] = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(src + i * FLOATS)));
    } else if (from == NUMBER_I16) {
        FOR_VECTORS (i)
            v[i] = _mm256_cvtepi32_ps(
                _mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i_u *)src + i)));
    } else if (from == NUMBER_F16) {
        FOR_VECTORS (i)
            v[i] = _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *)src + i));
    } else {
        FOR_VECTORS (i)
            v[i] = _mm256_castsi256_ps(_mm256_loadu_si256((const __m256i_u *)src + i));
    }
}

/* Four vectors as bytes. Packing saturates, so it is enough that conversion does not overflow. */
INLINE __m256i pack_bytes(const __m256 *v, bool is_signed) {
    __m256i whole[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        __m256 number = _mm256_and_ps(v[i], _mm256_cmp_ps(v[i], v[i], _CMP_ORD_Q));
        whole[i] = _mm256_cvttps_epi32(_mm256_min_ps(number, _mm256_set1_ps(256)));
    }
    __m256i low = _mm256_packs_epi32(whole[0], whole[1]),
            high = _mm256_packs_epi32(whole[2], whole[3]);
    return _mm256_permutevar8x32_epi32(is_signed ? _mm256_packs_epi16(low, high)
                                                 : _mm256_packus_epi16(low, high),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

INLINE void store_floats(uint8_t *dst, const __m256 *v, Number to) {
    if (to == NUMBER_F32) {
        FOR_VECTORS (i)
            _mm256_storeu_si256((__m256i_u *)dst + i, _mm256_castps_si256(v[i]));
    } else if (to == NUMBER_F16) {
        FOR_VECTORS (i)
            _mm_storeu_si128((__m128i_u *)dst + i,
                             _mm256_cvtps_ph(v[i], _MM_FROUND_TO_NEAREST_INT));
    } else {
        _mm256_storeu_si256((__m256i_u *)dst, pack_bytes(v, to == NUMBER_I8));
        _mm256_storeu_si256((__m256i_u *)dst + 1, pack_bytes(v + 4, to == NUMBER_I8));
    }
}

/* max and min give their second operand if the two are equal or either is a NaN. */
INLINE __m256 apply(StepKind kind, __m256 x, __m256 c) {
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

INLINE void apply_link(__m256 *v, StepKind kind, const Link *link, ptrdiff_t at) {
    if (link->each) {
        FOR_VECTORS (i)
            v[i] =
                apply(kind, v[i], _mm256_loadu_ps((const float *)link->constant + at + i * FLOATS));
    } else {
        __m256 c = kind == STEP_RINT ? _mm256_setzero_ps()
                                     : _mm256_broadcast_ss((const float *)link->constant);
        FOR_VECTORS (i)
            v[i] = apply(kind, v[i], c);
    }
}

static ptrdiff_t size_of(Number number) {
    return number == NUMBER_F32 ? 4 : number == NUMBER_F16 || number == NUMBER_I16 ? 2 : 1;
}

static void run_chain(uint8_t *dst, const uint8_t *src, const Chain *given, ptrdiff_t count) {
    const Chain chain = *given;
    ptrdiff_t from_size = size_of(chain.from), to_size = size_of(chain.to);
    for (ptrdiff_t at = 0; at < count; at += CHAIN_ELEMENTS) {
        __m256 v[VECTORS];
        load_floats(v, src + at * from_size, chain.from);
        for (const Link *link = chain.links; link < chain.links + chain.count; link++) {
#define TRY(KIND)                                                                                  \
    if (link->kind == (KIND))                                                                      \
        apply_link(v, KIND, link, at);
            /* clang-format off */
            TRY(STEP_MULTIPLY) else TRY(STEP_SUBTRACT) else TRY(STEP_DIVIDE) else TRY(STEP_ADD)
            else TRY(STEP_AT_LEAST) else TRY(STEP_AT_MOST) else TRY(STEP_RINT)
            /* clang-format on */
        }
        store_floats(dst + at * to_size, v, chain.to);
        if (chain.prefetches)
            prefetch_range(dst + at * to_size, DESTINATION_AHEAD,
                           DESTINATION_AHEAD + CHAIN_ELEMENTS * to_size);
    }
}

void kernels_install_avx2_chain(Kernels *kernels) {
    kernels->chain = run_chain;
}
