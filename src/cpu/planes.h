/* Planes that are stacked along the last axis and then go through the same steps. As one nest, a
 * pipeline interleaves them in its fetch, and writes whole rows. */
#pragma once

#include "cpu/nest.h"

/* If `nest`, which is of `region`, and the next regions are such planes, takes them all in. Returns
 * the last region that it covers. */
const Region *nest_absorb_planes(Nest *nest, const Region *region);
