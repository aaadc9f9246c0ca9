/* What a device can do, and what we let it. */
#pragma once

#include "gles/driver/gl.h"
#include "gles/driver/quirks.h"
#include "gpu/plan/pieces/device_tensor.h"

/* Asks the current context, then applies RESTRIDE_GL_LIMITS. */
bool limits_find(Limits *limits, const Gl *gl, const Quirks *quirks, rst_error *error);

void limits_describe(const Limits *limits, bool compute, Text *text);
