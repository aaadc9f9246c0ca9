/* From the pieces of a pass to its launches. */
#pragma once

#include "gpu/plan/launch_plan.h"

/* Reorders the list, which the launches then point into. */
bool plan_launches(const LaunchPlan *plan, LaunchPass *pass, PieceList list, RegionPool *pool);

/* These fill in a launch whose batch is set. `count` is of all the pieces of its destination that
 * are not tiled. */
bool plan_gather(const LaunchPlan *plan, Launch *launch, int64_t count, RegionPool *pool);
bool plan_draw(const LaunchPlan *plan, Launch *launch, int64_t count, RegionPool *pool);

/* For each byte that a batch writes, as Limits counts it. */
int64_t work_per_byte(const PieceBatch *batch);
