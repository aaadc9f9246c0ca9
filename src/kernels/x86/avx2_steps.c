/* The element steps, compiled for AVX2, and the casts that a compiler does not find by itself. */
#include "kernels/x86/avx2_floats.h"

#include "kernels/chain_tmpl.h"
#include "kernels/steps_tmpl.h"

/* `convert` does a vector's worth of elements from `from` to `to`; the portable cast does the rest.
 */
#define DEFINE_VECTOR_CAST(name, from_size, to_size, convert)                                      \
    static void fast_##name(uint8_t *dst, const uint8_t *src, const uint8_t *constant,             \
                            ptrdiff_t count) {                                                     \
        ptrdiff_t i = 0;                                                                           \
        _Pragma("GCC unroll 4") for (; i <= count - FLOATS; i += FLOATS) {                         \
            const void *from = src + i * (from_size);                                              \
            void *to = dst + i * (to_size);                                                        \
            convert;                                                                               \
        }                                                                                          \
        if (i < count)                                                                             \
            name(dst + i * (to_size), src + i * (from_size), constant, count - i);                 \
    }

DEFINE_VECTOR_CAST(cast_F16_F32, 2, 4, _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(from))))
DEFINE_VECTOR_CAST(cast_F32_F16, 4, 2,
                   _mm_storeu_si128(to, _mm256_cvtps_ph(_mm256_loadu_ps(from),
                                                        _MM_FROUND_TO_NEAREST_INT)))
DEFINE_VECTOR_CAST(cast_U8_F32, 1, 4,
                   _mm256_storeu_ps(to,
                                    _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)))))

void kernels_install_avx2_steps(Kernels *kernels) {
    install_steps(kernels);
    install_chains(kernels);
    kernels->cast[NUMBER_F16][NUMBER_F32] = fast_cast_F16_F32;
    kernels->cast[NUMBER_F32][NUMBER_F16] = fast_cast_F32_F16;
    kernels->cast[NUMBER_U8][NUMBER_F32] = fast_cast_U8_F32;
}
