/* Dividing regions until a function that is affine only in pieces is affine on each of them. */
#pragma once

#include "region/region.h"

typedef enum {
    DIVIDED,
    TOO_MANY_PIECES,
    CUTS_A_LOOKUP,
    TOO_MANY_STEPS,
    REPEATS_WORK,
    OUT_OF_MEMORY
} Division;

/* Both functions replace the regions of a list by their pieces, and give up once the list would
 * hold more than `limit`. */

/* Gives the interval [low, high) that holds `value`. */
typedef void CellFinder(const void *context, int64_t value, int64_t *low, int64_t *high);

/* Afterwards coordinate number `form` stays within one interval on each piece. */
Division confine(RegionPool *pool, RegionList *list, int64_t limit, int form, CellFinder *find_cell,
                 const void *context);

/* Turns a flat index, in the last of `rank` coordinates, into coordinates in `extents`, each 2 or
 * more. */
Division unravel(RegionPool *pool, RegionList *list, int64_t limit, const int64_t *extents,
                 int rank);
