/* Which steps the chain kernel can run in one go. */
#pragma once

#include "graph/graph.h"
#include "kernels/kernels.h"
#include "region/region.h"

/* Fills in all but the links. The steps that are links start at `first`. False unless every step
 * fits. */
bool chain_init(Chain *chain, int *first, const Route *route);
