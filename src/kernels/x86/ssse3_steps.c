/* Chains for SSSE3. The single steps are the portable ones, which the compiler vectorises for it.
 */
#include "kernels/x86/ssse3_floats.h"

#include "kernels/chain_tmpl.h"

void kernels_install_ssse3_steps(Kernels *kernels) {
    install_chains(kernels);
}
