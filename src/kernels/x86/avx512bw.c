/* The templates that gain from a cache line in a register, compiled for AVX-512. Nothing here runs
 * unless the CPU has it. */
#include "kernels/x86/avx512bw_vector.h"

#include "kernels/stream_transpose_tmpl.h"
#include "kernels/transpose_tmpl.h"

void kernels_install_avx512bw(Kernels *kernels) {
    narrower = *kernels;
    install_transposes(kernels);
    /* In the cache of a Zen 4, AVX2 transposes wide elements as fast or up to 1.6 times faster. */
    kernels->transpose[4] = narrower.transpose[4];
    kernels->transpose[8] = narrower.transpose[8];
    kernels->transpose[16] = narrower.transpose[16];
    install_writing(kernels);
    install_stream_transposes(kernels);
}
