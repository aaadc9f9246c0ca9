/* The base of an instruction set's operations for chain_tmpl.h. It defines Floats, a vector of
 * FLOATS numbers, of which a chain holds VECTORS at a time; STREAMS if it has streaming stores;
 * and:
 *
 *   load_floats     those vectors, cast from a type
 *   store_floats    the same, cast to a type, and perhaps past the cache
 *   apply           one step
 *   pack_bfloats    two vectors as bfloat16, if it defines PACKS_BFLOATS */
#pragma once

#include "kernels/kernels.h"

#define FOR_VECTORS(i)                                                                             \
    UNROLL                                                                                         \
    for (ptrdiff_t i = 0; (i) < VECTORS; (i)++)
