/* Casts, chains, the other steps and the gather instructions, compiled for AVX2. */
#include "kernels/x86/avx2_casts.h"

#include "kernels/cast_tmpl.h"
#include "kernels/chain_tmpl.h"
#include "kernels/steps_tmpl.h"
#include "kernels/x86/avx2_gather.h"

void kernels_install_avx2_steps(Kernels *kernels) {
    install_vector_casts(kernels);
    install_chains(kernels);
    install_steps(kernels);
    kernels->hardware_gather = hardware_gather;
}
