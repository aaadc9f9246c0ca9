/* The templates, compiled for AVX2. Nothing here runs unless the CPU has it. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/x86/avx2/avx2_vector.h"

#include "kernels/moves/look_up_tmpl.h"
#include "kernels/moves/pixels_tmpl.h"
#include "kernels/moves/planes_tmpl.h"
#include "kernels/moves/reverse_tmpl.h"
#include "kernels/moves/scalar_tmpl.h"
#include "kernels/moves/shuffle_tmpl.h"
#include "kernels/moves/transpose_tmpl.h"
#include "kernels/moves/walk_tmpl.h"
#include "kernels/streaming/stream_rows_tmpl.h"
#include "kernels/streaming/stream_transpose_tmpl.h"
#include "kernels/streaming/write_tmpl.h"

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
