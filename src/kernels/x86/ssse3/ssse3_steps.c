/* Casts and chains for SSSE3. The other steps are the portable ones, which the compiler vectorises.
 */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/ssse3/ssse3_casts.h"

#include "kernels/steps/cast_tmpl.h"
#include "kernels/steps/chain_tmpl.h"

void kernels_install_ssse3_steps(Kernels *kernels) {
    install_vector_casts(kernels);
    install_chains(kernels);
}

#endif
