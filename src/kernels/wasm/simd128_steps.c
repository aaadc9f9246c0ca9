/* Chains for WebAssembly. The single steps are the portable ones. */
#include "kernels/wasm/simd128_floats.h"

#include "kernels/chain_tmpl.h"

void kernels_install_simd128_steps(Kernels *kernels) {
    install_chains(kernels);
}
