/* Finding the driver's libraries at run time. */
#pragma once

#include "base/error.h"
#include "os/library.h"

typedef struct {
    void *handle;    /* NULL if it is not loaded */
    char name[4096]; /* as it was asked for */
} SharedLibrary;

/* The one that RESTRIDE_GL_LIBRARY names, or else the system's. */
bool library_open_egl(SharedLibrary *egl, rst_error *error);

/* The libGLESv2 that goes with it, if there is one. */
void library_open_gles(SharedLibrary *gles, const SharedLibrary *egl);

/* NULL if the library lacks it, or is not loaded. */
Procedure library_function(const SharedLibrary *library, const char *name);
