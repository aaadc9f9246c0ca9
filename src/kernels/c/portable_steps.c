/* The element steps, for any CPU. */
#include "kernels/steps/complex_tmpl.h"
#include "kernels/steps/float8_tmpl.h"
#include "kernels/steps/logic_tmpl.h"
#include "kernels/steps/steps_tmpl.h"

void kernels_install_c_steps(Kernels *kernels) {
    kernels_install_c_casts(kernels);
    kernels_install_c_takes(kernels);
    install_steps(kernels);
    install_logic(kernels);
    install_complex(kernels);
    install_float8(kernels);
}
