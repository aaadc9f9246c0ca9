/* Casts and chains for NEON. The other steps are the portable ones, which the compiler vectorises.
 */
#include "kernels/kernels.h"

#ifdef __aarch64__

#include "kernels/arm/neon_casts.h"

#include "kernels/steps/cast_tmpl.h"
#include "kernels/steps/chain_tmpl.h"

void kernels_install_neon_steps(Kernels *kernels) {
    install_vector_casts(kernels);
    install_chains(kernels);
}

#endif
