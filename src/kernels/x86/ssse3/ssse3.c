/* The templates, compiled for SSSE3. Nothing here runs unless the CPU has it. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/ssse3/ssse3_vector.h"

#include "kernels/moves/look_up_tmpl.h"
#include "kernels/moves/pixels_tmpl.h"
#include "kernels/moves/planes_tmpl.h"
#include "kernels/moves/reverse_tmpl.h"
#include "kernels/moves/shuffle_tmpl.h"
#include "kernels/moves/thin_tmpl.h"
#include "kernels/moves/transpose_tmpl.h"
#include "kernels/moves/walk_tmpl.h"
#include "kernels/streaming/stream_transpose_tmpl.h"
#include "kernels/streaming/write_tmpl.h"

static void fence(void) {
    _mm_sfence();
}

void kernels_install_ssse3(Kernels *kernels) {
    narrower = *kernels;
    install_thin_transposes();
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
