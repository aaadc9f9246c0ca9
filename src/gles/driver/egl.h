/* Contexts without a window, through an EGL that is loaded at run time. In WebAssembly,
 * web/webgl.c stands in for it. */
#pragma once

#include "gles/driver/gl.h"

typedef struct {
    void *display, *context;
    void *draw, *read; /* surfaces; ours has none */
    GLenum api;
} EglBinding;

/* The other functions need this one to have succeeded. */
bool egl_load(rst_error *error);

/* At least 1: without EGL's list of devices, there is still a display to try. */
int egl_device_count(void);

bool egl_context_new(EglBinding *binding, int device, rst_error *error);
void egl_context_free(const EglBinding *binding);

/* What this thread has, to put back later. */
EglBinding egl_current(void);

/* `own` is the context that is made current, or that is given up for one that may be empty. */
bool egl_bind(const EglBinding *binding, const EglBinding *own, rst_error *error);

Procedure egl_find(const char *name);
