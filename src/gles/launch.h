#pragma once

#include "gles/setup.h"

/* Queues the launches of a pass. `objects` has one for each store. */
void launch_pass(rst_gles *gles, const Setup *setup, const ScriptPass *pass, const Object *objects);
