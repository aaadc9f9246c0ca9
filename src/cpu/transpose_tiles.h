#pragma once

#include "cpu/sides.h"
#include "cpu/transpose.h"

/* Chooses a plan's delivery, tiles and prefetching. It needs the plan's size, and each side's count
 * and step. */
void transpose_choose_tiles(Transpose *plan, const Sides *sides, const Task *task);
