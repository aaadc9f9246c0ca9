/* A bundle is a run of neighbouring axes that a node treats as one: its elements depend only on
 * their flat index, as with the height and width of a contiguous image. Lowering keeps one
 * coordinate for each bundle, so a reshape is unravelled only as far as something needs it. */
#pragma once

#include "base/bits.h"
#include "graph/job.h"

/* Bit i is set when axis i is the innermost of a bundle. Axes of extent 1 never are. */
typedef uint64_t BundleEnds;

typedef struct {
    int count;
    int64_t extent[RST_MAX_RANK]; /* for each bundle: 2 or more */
    int end[RST_MAX_RANK];        /* for each bundle: its innermost axis */
    int of_axis[RST_MAX_RANK];    /* for each axis: its bundle, or -1 if its extent is 1 */
    int64_t weight[RST_MAX_RANK]; /* for each axis: what a step adds to that bundle's coordinate */
} Bundles;

/* For each node of the job by id, or NULL when out of memory. */
BundleEnds *bundles_find(const Job *job, Arena *arena);

void bundles_expand(Bundles *bundles, const Node *node, BundleEnds ends);

/* Adds to `coordinates`, one for each bundle, a move of `step` along each axis in the mask. */
static inline void bundles_move(const Bundles *bundles, uint64_t axes, int64_t step,
                                int64_t *coordinates) {
    for (; axes; axes &= axes - 1) {
        int axis = trailing_zeros(axes);
        if (bundles->of_axis[axis] >= 0)
            coordinates[bundles->of_axis[axis]] += step * bundles->weight[axis];
    }
}
