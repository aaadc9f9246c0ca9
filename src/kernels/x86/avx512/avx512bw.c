/* The templates that gain from a cache line in a register, compiled for AVX-512. Nothing here runs
 * unless the CPU has it. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx512/avx512bw_vector.h"

#include "kernels/moves/look_up_tmpl.h"
#include "kernels/moves/transpose_tmpl.h"
#include "kernels/streaming/stream_transpose_tmpl.h"
#include "kernels/streaming/write_tmpl.h"

void kernels_install_avx512bw(Kernels *kernels) {
    narrower = *kernels;
    install_transposes(kernels);
    kernels->has_masks = true;
    install_look_up(kernels);
    install_writing(kernels);
    install_stream_transposes(kernels);
}

#endif
