/* A plan's programs and constants, from the device's cache. GpuApi describes these functions. */
#pragma once

#include "gles/device.h"

bool programs_load(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded, rst_error *error);
void programs_unload(Gpu *gpu, const LaunchPlan *plan, LoadedPrograms *loaded);
