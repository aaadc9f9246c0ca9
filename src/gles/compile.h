#pragma once

#include "gles/device.h"

/* Gives the entry its program. The caller has entered the device. */
bool compile_program(Entry *entry, rst_gles *gles, const LaunchPlan *plan, const Shader *shader,
                     rst_error *error);
