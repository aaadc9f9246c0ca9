/* Casts and chains for AVX-512. Arithmetic outside a chain is that of AVX2. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx512/avx512bw_casts.h"

#include "kernels/steps/cast_tmpl.h"
#include "kernels/steps/chain_tmpl.h"

void kernels_install_avx512bw_steps(Kernels *kernels) {
    install_vector_casts(kernels);
    install_chains(kernels);
    kernels_install_avx512bw_loops(kernels);
}

#endif
