/* Run-time dispatch. */
#include "kernels/kernels.h"

#include <string.h>

#ifdef RESTRIDE_X86
#include <cpuid.h>
#endif

#include "base/macros.h"

static bool always(void) {
    return true;
}

#ifdef RESTRIDE_X86
/* The builtin also asks whether the operating system saves the registers. */

static bool has_ssse3(void) {
    return __builtin_cpu_supports("ssse3");
}

static bool has_avx2(void) {
    unsigned a, b, c, d;
    return __builtin_cpu_supports("avx2") && __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}

#ifdef RESTRIDE_SIMDE
#define HAS_AVX512(feature) true
#else
#define HAS_AVX512(feature) __builtin_cpu_supports(feature)
#endif

static bool has_avx512bw(void) {
    return HAS_AVX512("avx512bw") && HAS_AVX512("avx512vl") && HAS_AVX512("avx512dq");
}

static bool has_avx512vbmi(void) {
    return HAS_AVX512("avx512vbmi");
}
#endif

const Isa isas[] = {
    {"c", always, kernels_install_c, kernels_install_c_steps},
#ifdef RESTRIDE_X86
    {"ssse3", has_ssse3, kernels_install_ssse3, kernels_install_ssse3_steps},
    {"avx2", has_avx2, kernels_install_avx2, kernels_install_avx2_steps},
    {"avx512bw", has_avx512bw, kernels_install_avx512bw, kernels_install_avx512bw_steps},
    {"avx512", has_avx512vbmi, kernels_install_avx512vbmi, NULL},
#endif
#ifdef RESTRIDE_NEON
    {"neon", always, kernels_install_neon, kernels_install_neon_steps},
#endif
#ifdef RESTRIDE_WASM
    {"simd128", always, kernels_install_simd128, kernels_install_simd128_steps},
#endif
};
const int isa_count = COUNT_OF(isas);

/* From the least to the most. A cap needs no kernels of its own, nor this CPU's family. */
static const char *const caps[] = {"c", "simd128", "ssse3", "neon", "avx2", "avx512bw", "avx512"};
const char isa_cap_names[] = "c, simd128, ssse3, neon, avx2, avx512bw or avx512";

static int cap_level(const char *name) {
    int level = COUNT_OF(caps) - 1;
    while (level >= 0 && name && strcmp(caps[level], name) != 0)
        level--;
    return level;
}

int isa_select(const char *cap) {
    int level = cap_level(cap), isa = -1;
    while (isa + 1 < isa_count && cap_level(isas[isa + 1].name) <= level &&
           isas[isa + 1].available())
        isa++;
    return isa;
}

void kernels_init(Kernels *kernels, int isa) {
    *kernels = (Kernels){0};
    for (int i = 0; i <= isa; i++) {
        isas[i].install(kernels);
        if (isas[i].install_steps)
            isas[i].install_steps(kernels);
    }
}
