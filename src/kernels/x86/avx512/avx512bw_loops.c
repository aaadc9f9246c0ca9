/* The plain loops that gain from a cache line in a register, compiled for AVX-512. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/steps/float8_tmpl.h"
#include "kernels/steps/logic_tmpl.h"

void kernels_install_avx512bw_loops(Kernels *kernels) {
    install_logic(kernels);
    install_float8(kernels);
}

#endif
