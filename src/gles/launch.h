#pragma once

#include "gles/object.h"

bool launch_pass(Gpu *gpu, const LaunchPlan *plan, const LaunchPass *pass,
                 const LoadedPrograms *loaded, const DeviceObject *objects, rst_error *error);
