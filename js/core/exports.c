/* What the module exports besides public functions. */
#include <malloc.h>

#include "imports.h"
#include "restride_gles.h"
#include "restride_registry.h"

#define EXPORT(name) __attribute__((export_name(#name)))

/* As src/abi.ts has them. The options may grow. */
_Static_assert(sizeof(rst_error) == 512 && sizeof(rst_dims) == 16 && sizeof(rst_tensor) == 40 &&
                   sizeof(rst_results) == 12 && sizeof(rst_named_tensor) == 48 &&
                   sizeof(rst_attribute) == 48 && offsetof(rst_options, gles) == 32 &&
                   offsetof(rst_gles_options, texture_memory) == 32 && sizeof(rst_call) == 48,
               "a struct is not laid out as JavaScript expects");

/* JavaScript cannot make a pointer to a function, so this fills in the call's. */
EXPORT(run_kernel)
rst_status run_kernel(const rst_registry *registry, const char *name, rst_call *call,
                      rst_error *error) {
    call->output = host_output;
    return rst_registry_run(registry, name, "cpu", call, error);
}

EXPORT(allocated) size_t allocated(void) {
    return (size_t)mallinfo().uordblks;
}
