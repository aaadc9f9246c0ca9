/* Devices for tests, and tensors that visit them. */
#pragma once

#include "restride_gles.h"
#include "support/support.h"

/* The best device, or the one that TEST_RENDERER names. Nothing on it goes to the CPU. `limits` is
 * for RESTRIDE_GL_LIMITS. */
rst_gles *open_device(int texture_memory, const char *limits);

static inline void *buffer_offset(intptr_t offset) {
    return (void *)offset; /* NOLINT(performance-no-int-to-ptr) */
}

/* Plans an expression of one input, x. It must succeed unless `error` is given. */
rst_plan *plan_on(const char *backend, rst_gles *gles, const char *text, rst_dtype dtype,
                  rst_dims shape, rst_error *error);

typedef struct {
    rst_gles *gles;
    rst_tensor host, device;
} MirroredTensor;

/* Moves a tensor to the device, if the back end has a kind of memory for it. A buffer takes all
 * that lies between the guards. */
MirroredTensor resident_new(rst_gles *gles, const char *backend, rst_tensor *tensor,
                            const Guarded *memory);

/* Downloads it to where it came from, and frees it. */
void resident_return(MirroredTensor *resident);
