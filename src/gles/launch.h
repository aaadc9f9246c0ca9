#pragma once

#include "gles/setup.h"

/* Queues the launches of a pass. `objects` has one for each device tensor. */
void launch_pass(rst_gles *gles, const Setup *setup, const LaunchPass *pass, const Object *objects);
