/* Which pieces share a launch, and what that has to cover. */
#pragma once

#include "shader/launch_plan.h"

/* Takes the first of `count` pieces, and as many more as the device's bindings allow. `bindings`
 * has room for MAX_BINDINGS + 1. */
Batch batch_take(const LaunchPlan *plan, Piece *pieces, int64_t count, Binding *bindings);

/* The most loops that any has. */
int pieces_depth(const Piece *pieces, int count);

/* The binding of a texture that the batch reads. */
int batch_binding(const Batch *batch, int tensor);

/* Runs of addresses that hold all that a batch writes. No two runs share a word. */
typedef struct {
    int64_t start, run, rows, pitch;
} Cover;

Cover batch_cover(const Batch *batch);

/* The texels that hold all that it writes: sets the launch's rectangle. */
void batch_rectangle(const Batch *batch, const Grid *grid, Launch *launch);
