/* From the pieces of a pass to its launches. */
#pragma once

#include "gpu/plan/launch_plan.h"

/* Reorders the list, which the launches then point into. */
bool plan_launches(const LaunchPlan *plan, LaunchPass *pass, PieceList list, RegionPool *pool);

/* These fill in a launch whose batch is set. `siblings` counts the pieces of its destination that
 * are not tiled, in this batch and in others. */
bool plan_gather(const LaunchPlan *plan, Launch *launch, int64_t siblings, RegionPool *pool);
bool plan_draw(const LaunchPlan *plan, Launch *launch, int64_t siblings, RegionPool *pool);

/* For each byte that a batch writes, as Limits counts it. */
int64_t work_per_byte(const PieceBatch *batch);
