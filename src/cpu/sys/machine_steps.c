/* A file of its own, since a linker takes the files of an archive whole. */
#include "cpu/sys/machine.h"
#include "os/threads.h"

/* Copies may be running meanwhile, but they read none of these slots. */
static void add_steps(void) {
    Machine *machine = machine_get(&(rst_error){0});
    if (machine)
        kernels_add_steps(&machine->kernels, machine->isa);
}

void machine_add_steps(void) {
    static Once added = ONCE_INIT;
    run_once(&added, add_steps);
}
