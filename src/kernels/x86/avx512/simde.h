/* For the test build that runs AVX-512 anywhere: SIMDe, and what it lacks, from halves of AVX2. */
#pragma once

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

/* The fault on a misaligned address is kept. */
#undef _mm512_stream_si512
#define _mm512_stream_si512(at, v)                                                                 \
    ((uintptr_t)(at) % 64 ? __builtin_trap() : _mm512_storeu_si512(at, v))

#define LOWER(v) _mm512_extracti64x4_epi64((__m512i)(v), 0)
#define UPPER(v) _mm512_extracti64x4_epi64((__m512i)(v), 1)
#define JOINED(lower, upper)                                                                       \
    _mm512_inserti64x4(_mm512_castsi256_si512((__m256i)(lower)), (__m256i)(upper), 1)
#define WIDENED(convert, v)                                                                        \
    JOINED(convert(_mm256_castsi256_si128(v)), convert(_mm256_extracti128_si256(v, 1)))

#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps(v)                                                                      \
    ((__m512)JOINED(_mm256_cvtepi32_ps(LOWER(v)), _mm256_cvtepi32_ps(UPPER(v))))
#undef _mm512_cvttps_epi32
#define _mm512_cvttps_epi32(v)                                                                     \
    JOINED(_mm256_cvttps_epi32((__m256)LOWER(v)), _mm256_cvttps_epi32((__m256)UPPER(v)))
#undef _mm512_cvttpd_epi32
#define _mm512_cvttpd_epi32(v)                                                                     \
    _mm256_set_m128i(_mm256_cvttpd_epi32((__m256d)UPPER(v)), _mm256_cvttpd_epi32((__m256d)LOWER(v)))
#undef _mm512_cvtpd_ps
#define _mm512_cvtpd_ps(v)                                                                         \
    _mm256_set_m128(_mm256_cvtpd_ps((__m256d)UPPER(v)), _mm256_cvtpd_ps((__m256d)LOWER(v)))
#undef _mm512_cvtps_pd
#define _mm512_cvtps_pd(v)                                                                         \
    ((__m512d)JOINED(_mm256_cvtps_pd(_mm256_castps256_ps128(v)),                                   \
                     _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1))))

/* For integers that lie in 16 bytes or fewer, of which the second half starts `bytes` in. */
#define EXTENDED(convert, v, bytes) JOINED(convert(v), convert(_mm_srli_si128(v, bytes)))
#undef _mm512_cvtepi8_epi16
#define _mm512_cvtepi8_epi16(v) WIDENED(_mm256_cvtepi8_epi16, v)
#undef _mm512_cvtepu8_epi16
#define _mm512_cvtepu8_epi16(v) WIDENED(_mm256_cvtepu8_epi16, v)
#undef _mm512_cvtepi16_epi32
#define _mm512_cvtepi16_epi32(v) WIDENED(_mm256_cvtepi16_epi32, v)
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32(v) WIDENED(_mm256_cvtepu16_epi32, v)
#undef _mm512_cvtepi32_epi64
#define _mm512_cvtepi32_epi64(v) WIDENED(_mm256_cvtepi32_epi64, v)
#undef _mm512_cvtepu32_epi64
#define _mm512_cvtepu32_epi64(v) WIDENED(_mm256_cvtepu32_epi64, v)
#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32(v) EXTENDED(_mm256_cvtepi8_epi32, v, 8)
#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32(v) EXTENDED(_mm256_cvtepu8_epi32, v, 8)
#undef _mm512_cvtepi16_epi64
#define _mm512_cvtepi16_epi64(v) EXTENDED(_mm256_cvtepi16_epi64, v, 8)
#undef _mm512_cvtepu16_epi64
#define _mm512_cvtepu16_epi64(v) EXTENDED(_mm256_cvtepu16_epi64, v, 8)
#undef _mm512_cvtepi8_epi64
#define _mm512_cvtepi8_epi64(v) EXTENDED(_mm256_cvtepi8_epi64, v, 4)
#undef _mm512_cvtepu8_epi64
#define _mm512_cvtepu8_epi64(v) EXTENDED(_mm256_cvtepu8_epi64, v, 4)

#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps(v) ((__m512)WIDENED(_mm256_cvtph_ps, v))
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(v, mode)                                                                   \
    _mm256_set_m128i(_mm256_cvtps_ph((__m256)UPPER(v), mode),                                      \
                     _mm256_cvtps_ph((__m256)LOWER(v), mode))
#undef _mm512_mask_roundscale_ps
#define _mm512_mask_roundscale_ps(otherwise, mask, v, mode)                                        \
    _mm512_mask_blend_ps(mask, otherwise,                                                          \
                         (__m512)JOINED(_mm256_round_ps((__m256)LOWER(v), mode),                   \
                                        _mm256_round_ps((__m256)UPPER(v), mode)))

/* These must touch none of the bytes that the mask leaves out. */
static inline __m512i load_masked(__m512i v, uint64_t mask, const void *at) {
    for (int i = 0; i < 64; i++)
        if (mask >> i & 1)
            ((uint8_t *)&v)[i] = ((const uint8_t *)at)[i];
    return v;
}
#undef _mm512_mask_loadu_epi8
#define _mm512_mask_loadu_epi8 load_masked

static inline void store_masked(void *at, uint64_t mask, __m512i v) {
    for (int i = 0; i < 64; i++)
        if (mask >> i & 1)
            ((uint8_t *)at)[i] = ((uint8_t *)&v)[i];
}
#undef _mm512_mask_storeu_epi8
#define _mm512_mask_storeu_epi8 store_masked
