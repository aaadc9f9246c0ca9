/* The back ends on OpenGL ES: compute shaders, and fragment shaders. */
#pragma once

#include "graph/backend.h"

extern const Backend gles_backend, gles_fragment_backend;
