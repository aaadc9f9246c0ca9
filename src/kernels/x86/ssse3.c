/* The templates, compiled for SSSE3. Nothing here runs unless the CPU has it. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/ssse3_vector.h"

#include "kernels/look_up_tmpl.h"
#include "kernels/pixels_tmpl.h"
#include "kernels/planes_tmpl.h"
#include "kernels/reverse_tmpl.h"
#include "kernels/shuffle_tmpl.h"
#include "kernels/slivers_tmpl.h"
#include "kernels/stream_transpose_tmpl.h"
#include "kernels/transpose_tmpl.h"
#include "kernels/walk_tmpl.h"
#include "kernels/write_tmpl.h"

static void fence(void) {
    _mm_sfence();
}

void kernels_install_ssse3(Kernels *kernels) {
    narrower = *kernels;
    install_slivers();
    install_transposes(kernels);
    install_walks(kernels);
    install_pixels(kernels);
    install_reversals(kernels);
    install_planes(kernels);
    install_shuffle(kernels);
    install_look_up(kernels);
    install_writing(kernels);
    install_stream_transposes(kernels);
    kernels->fence = fence;
}

#endif
