/* Chains for AVX-512. The single steps are those of AVX2. */
#include "kernels/x86/avx512bw_floats.h"

#include "kernels/chain_tmpl.h"

void kernels_install_avx512bw_steps(Kernels *kernels) {
    install_chains(kernels);
}
