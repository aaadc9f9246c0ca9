/* A file of its own, so that a program that only copies is linked without these kernels. */
#include "kernels/kernels.h"

void kernels_add_steps(Kernels *kernels, int isa) {
    static void (*const installers[])(Kernels *) = {
#define ISA(name, is_available, file) kernels_install_##file##_steps,
#include "kernels/isas.h"
    };
    for (int i = 0; i <= isa; i++)
        installers[i](kernels);
}
