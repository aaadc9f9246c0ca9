/* Run-time dispatch. */
#include "kernels/kernels.h"

#include <string.h>

#include "base/x86.h"

const Isa isas[] = {
#define ISA(name, is_available, file) {name, kernels_install_##file},
#include "kernels/isas.h"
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
    MAYBE_UNUSED X86Features x86 = x86_features();
#ifdef RESTRIDE_SIMDE
    x86.avx512bw = x86.avx512vbmi = true;
#endif
    const bool available[] = {
#define ISA(name, is_available, file) is_available,
#include "kernels/isas.h" /* NOLINT(readability-duplicate-include) */
    };
    int level = cap_level(cap), isa = -1;
    while (isa + 1 < isa_count && cap_level(isas[isa + 1].name) <= level && available[isa + 1])
        isa++;
    return isa;
}

void kernels_init(Kernels *kernels, int isa) {
    *kernels = (Kernels){0};
    for (int i = 0; i <= isa; i++)
        isas[i].install(kernels);
}
