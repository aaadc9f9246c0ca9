/* A merged axis is a run of neighbouring axes that a node treats as one: its elements depend only
 * on their flat index, as with the height and width of a contiguous image. Lowering keeps one
 * coordinate for each merged axis, so a reshape is unravelled only as far as something needs it. */
#pragma once

#include "base/bits.h"
#include "graph/job.h"

/* Bit i is set when axis i is the innermost of a merged axis. Axes of extent 1 never are. */
typedef uint64_t MergedEnds;

typedef struct {
    int count;
    int64_t extent[RST_MAX_RANK]; /* for each merged axis: 2 or more */
    int end[RST_MAX_RANK];        /* for each merged axis: its innermost axis */
    int of_axis[RST_MAX_RANK];    /* for each axis: its merged axis, or -1 if its extent is 1 */
    int64_t
        weight[RST_MAX_RANK]; /* for each axis: what a step adds to that merged axis's coordinate */
} MergedAxes;

/* For each node of the job by id, or NULL when out of memory. */
MergedEnds *merged_axes_find(const Job *job, Arena *arena);

void merged_axes_expand(MergedAxes *merged, const Node *node, MergedEnds ends);

/* Adds to `coordinates`, one for each merged axis, a move of `step` along each axis in the mask. */
static inline void merged_axes_move(const MergedAxes *merged, uint64_t axes, int64_t step,
                                    int64_t *coordinates) {
    for (; axes; axes &= axes - 1) {
        int axis = trailing_zeros(axes);
        if (merged->of_axis[axis] >= 0)
            coordinates[merged->of_axis[axis]] += step * merged->weight[axis];
    }
}
