/* The templates, compiled for AVX2. Nothing here runs unless the CPU has it. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx2_vector.h"

#include "kernels/look_up_tmpl.h"
#include "kernels/pixels_tmpl.h"
#include "kernels/planes_tmpl.h"
#include "kernels/reverse_tmpl.h"
#include "kernels/scalar_tmpl.h"
#include "kernels/shuffle_tmpl.h"
#include "kernels/stream_rows_tmpl.h"
#include "kernels/stream_transpose_tmpl.h"
#include "kernels/transpose_tmpl.h"
#include "kernels/walk_tmpl.h"
#include "kernels/write_tmpl.h"

void kernels_install_avx2(Kernels *kernels) {
    narrower = *kernels;
    install_any_size(kernels);
    install_transposes(kernels);
    install_walks(kernels);
    install_pixels(kernels);
    install_reversals(kernels);
    install_planes(kernels);
    install_shuffle(kernels);
    install_look_up(kernels);
    install_writing(kernels);
    install_stream_transposes(kernels);
    install_streamed_rows(kernels);
}

#endif
