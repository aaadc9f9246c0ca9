/* A GL context, ours or the caller's, and taking turns at it. */
#pragma once

#include <stdatomic.h>

#include "gles/cache.h"
#include "gles/driver/canary.h"
#include "gles/driver/egl.h"
#include "gles/driver/quirks.h"
#include "gles/driver/state.h"
#include "gpu/exec/gpu.h"
#include "os/threads.h"

extern const GpuApi gles_api;

struct rst_gles {
    Gpu gpu;
    atomic_int owners; /* the caller and the programs */
    bool is_borrowed;
    EglBinding context; /* all zero for a caller's that EGL did not make */
    Gl gl;
    Quirks quirks;
    GLuint framebuffer, vertex_array, sampler;
    _Atomic int64_t compiled, launched;
    atomic_bool is_lost; /* for good */

    Lock lock; /* of the rest, and of the context */
    EglBinding displaced;
    Canary canary;
    bool has_read;     /* since it was entered: what it read counts only if the canary is alive */
    int64_t unflushed; /* work that was launched since the last flush */
    GlState state;
    ProgramCache cache;
};

static inline rst_gles *gles_of(Gpu *gpu) {
    return (rst_gles *)gpu;
}

/* Device number `index`, or RST_GLES_CURRENT, by the rest of the options. NULL on failure. */
rst_gles *device_open(int64_t index, const rst_gles_options *options, rst_error *error);

/* Takes a share of `gles`, or if that is NULL, of the process's own device, which it opens anew if
 * that was lost. NULL on failure. */
rst_gles *device_share(rst_gles *gles, rst_error *error);

/* Fails in the child of a process that has used a device: it has none of the driver's threads, and
 * our locks may be held. */
bool process_check(rst_error *error);

/* Fails only as that does. */
bool device_lock(rst_gles *gles, rst_error *error);
void device_unlock(rst_gles *gles);

/* With the lock held: makes the context current, and then gives the thread its own back. */
bool device_attach(rst_gles *gles, rst_error *error);
void device_detach(rst_gles *gles);

/* Locks, attaches, and sets the state that our calls count on. */
bool device_enter(rst_gles *gles, rst_error *error);

/* Undoes that. Returns `done`, unless GL has an error to report or the context was lost. A loss
 * replaces any other error, being its cause. */
bool device_leave(rst_gles *gles, bool done, const char *doing, rst_error *error);

/* glMemoryBarrier, on a device that has it. */
void device_barrier(const rst_gles *gles, GLuint bits);
