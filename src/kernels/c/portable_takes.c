/* Takes, for any CPU. */
#include "kernels/moves/gather_tmpl.h"

void kernels_install_c_takes(Kernels *kernels) {
    kernels->gather = gather_any;
}
