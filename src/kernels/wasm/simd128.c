/* The templates, compiled for WebAssembly with its 128-bit vectors. */
#include "kernels/wasm/simd128_vector.h"

#include "kernels/moves/look_up_tmpl.h"
#include "kernels/moves/pixels_tmpl.h"
#include "kernels/moves/planes_tmpl.h"
#include "kernels/moves/reverse_tmpl.h"
#include "kernels/moves/shuffle_tmpl.h"
#include "kernels/moves/thin_tmpl.h"
#include "kernels/moves/transpose_tmpl.h"
#include "kernels/moves/walk_tmpl.h"

void kernels_install_simd128(Kernels *kernels) {
    narrower = *kernels;
    install_thin_transposes();
    install_transposes(kernels);
    install_walks(kernels);
    install_pixels(kernels);
    install_reversals(kernels);
    install_planes(kernels);
    install_shuffle(kernels);
    install_look_up(kernels);
}
