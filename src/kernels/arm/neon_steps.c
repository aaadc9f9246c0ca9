/* Chains for NEON. The single steps are the portable ones, which the compiler vectorises for it. */
#include "kernels/arm/neon_floats.h"

#include "kernels/chain_tmpl.h"

void kernels_install_neon_steps(Kernels *kernels) {
    install_chains(kernels);
}
