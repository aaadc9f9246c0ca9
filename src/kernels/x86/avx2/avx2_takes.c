/* Takes, compiled for AVX2: wider registers move long elements faster. */
#include "kernels/kernels.h"

#ifdef __x86_64__

#include "kernels/moves/gather_tmpl.h"

void kernels_install_avx2_takes(Kernels *kernels) {
    kernels->gather = gather_any;
}

#endif
