/* Which pieces share a launch, what that binds, and what it has to cover. */
#pragma once

#include "gpu/plan/launch_plan.h"

/* Takes the first of `count` pieces, and as many more as the device's bindings allow. `bindings`
 * has room for MAX_BINDINGS + 1. */
PieceBatch batch_take(const LaunchPlan *plan, Piece *pieces, int64_t count, Binding *bindings);

/* The members of a tile. Each side in a buffer gets a binding of its own, for its unit. */
PieceBatch batch_of_tile(const LaunchPlan *plan, GroupTile *tile, Binding *bindings);

/* The most loops that any has. */
int pieces_depth(const Piece *pieces, int count);

/* The binding of a texture that the batch reads. */
int batch_binding(const PieceBatch *batch, int tensor);

/* The addresses [low, high) that it writes, and their columns as piece_columns has them. */
void batch_range(const PieceBatch *batch, int64_t *low, int64_t *high);
void batch_columns(const PieceBatch *batch, int64_t origin, int64_t pitch, int64_t *left,
                   int64_t *right);

BatchCover batch_cover(const PieceBatch *batch);
