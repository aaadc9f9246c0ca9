/* The templates, compiled for NEON, which every 64-bit Arm CPU has. */
#include "kernels/kernels.h"

#ifdef __aarch64__

#include "kernels/arm/neon_vector.h"

#include "kernels/look_up_tmpl.h"
#include "kernels/pixels_tmpl.h"
#include "kernels/planes_tmpl.h"
#include "kernels/reverse_tmpl.h"
#include "kernels/shuffle_tmpl.h"
#include "kernels/slivers_tmpl.h"
#include "kernels/transpose_tmpl.h"
#include "kernels/walk_tmpl.h"

void kernels_install_neon(Kernels *kernels) {
    narrower = *kernels;
    install_slivers();
    install_transposes(kernels);
    install_walks(kernels);
    install_pixels(kernels);
    install_reversals(kernels);
    install_planes(kernels);
    install_shuffle(kernels);
    install_look_up(kernels);
}

#endif
