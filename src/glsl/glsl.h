/* GLSL ES for the launches of a plan. Only numbers go into it, never a name that a user chose. */
#pragma once

#include "gpu/plan/launch_plan.h"

/* Fills in the plan's shaders, and the shader and the arguments of each launch. A shader takes them
 * as `uniform uvec4 args[]`, and its samplers are texture0, texture1, ... */
bool glsl_write(LaunchPlan *plan, Arena *arena);
