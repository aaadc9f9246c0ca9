/* The element steps, for any CPU. */
#include "kernels/steps_tmpl.h"

void kernels_install_c_steps(Kernels *kernels) {
    kernels_install_c_casts(kernels);
    install_steps(kernels);
}
