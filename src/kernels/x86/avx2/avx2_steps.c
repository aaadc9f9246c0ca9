/* Casts, chains, the other steps and the gather instructions, compiled for AVX2. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx2/avx2_casts.h"

#include "kernels/steps/cast_tmpl.h"
#include "kernels/steps/chain_tmpl.h"
#include "kernels/steps/complex_tmpl.h"
#include "kernels/steps/float8_tmpl.h"
#include "kernels/steps/logic_tmpl.h"
#include "kernels/steps/steps_tmpl.h"
#include "kernels/x86/avx2/avx2_gather.h"

/* The compiler would round by way of a sum. The instruction may change a NaN, so those are kept. */
#define DEFINE_RINT(Type, Numbers, suffix)                                                         \
    static void round_##Type(uint8_t *dst, const uint8_t *src, const uint8_t *constant,            \
                             ptrdiff_t count) {                                                    \
        ptrdiff_t at = 0, bytes = count * (ptrdiff_t)sizeof(Type);                                 \
        UNROLL_BY(2)                                                                               \
        for (; at <= bytes - CAST_BYTES; at += CAST_BYTES) {                                       \
            Numbers x = (Numbers)load(src + at); /* NOLINT(*-macro-parentheses) */                 \
            store(dst + at,                                                                        \
                  (Vector)_mm256_blendv_##suffix(_mm256_round_##suffix(x, _MM_FROUND_NO_EXC), x,   \
                                                 (Numbers)(x != x)));                              \
        }                                                                                          \
        rint_##Type(dst + at, src + at, constant, (bytes - at) / (ptrdiff_t)sizeof(Type));         \
    }
DEFINE_RINT(F32, Floats, ps)
DEFINE_RINT(F64, Doubles, pd)

void kernels_install_avx2_steps(Kernels *kernels) {
    kernels_install_avx2_takes(kernels);
    install_vector_casts(kernels);
    install_chains(kernels);
    install_steps(kernels);
    install_logic(kernels);
    install_complex(kernels);
    install_float8(kernels);
    kernels->step[STEP_RINT][NUMBER_F32][0] = round_F32;
    kernels->step[STEP_RINT][NUMBER_F64][0] = round_F64;
    kernels->hardware_gather = hardware_gather;
}

#endif
