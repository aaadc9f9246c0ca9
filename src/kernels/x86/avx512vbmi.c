/* The templates that gain from byte permutes across a whole vector. Nothing here runs unless the
 * CPU has them. */
#include "kernels/x86/avx512vbmi_vector.h"

#include "kernels/planes_tmpl.h"
#include "kernels/reverse_tmpl.h"
#include "kernels/stream_planes_tmpl.h"

void kernels_install_avx512vbmi(Kernels *kernels) {
    kernels_install_avx512vbmi_lanes(kernels);
    narrower = *kernels;
    install_reversals(kernels);
    install_planes(kernels);
    install_streamed_planes(kernels);
}
