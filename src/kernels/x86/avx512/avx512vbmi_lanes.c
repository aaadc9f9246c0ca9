/* The templates over four lanes that also gain from byte permutes across them. Nothing here runs
 * unless the CPU has those. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#define PERMUTES_BYTES
#include "kernels/x86/avx512/avx512bw_vector.h"

#include "kernels/streaming/stream_transpose_tmpl.h"
#include "kernels/streaming/write_tmpl.h"

void kernels_install_avx512vbmi_lanes(Kernels *kernels) {
    narrower = *kernels;
    install_writing(kernels);
    install_stream_transposes(kernels);
}

#endif
