/* Casts and chains for WebAssembly. The other steps are the portable ones. */
#include "kernels/wasm/simd128_casts.h"

#include "kernels/steps/cast_tmpl.h"
#include "kernels/steps/chain_tmpl.h"

void kernels_install_simd128_steps(Kernels *kernels) {
    install_vector_casts(kernels);
    install_chains(kernels);
}
