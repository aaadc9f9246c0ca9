#pragma once

#include "gles/object.h"

bool launch_pass(Gpu *gpu, const LaunchPlan *plan, const LaunchPass *pass, const Loaded *loaded,
                 const Object *objects, rst_error *error);
