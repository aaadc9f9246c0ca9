/* A step with several operands forks a region. The region follows one operand at a time, and parks
 * the others as branches. Their coordinates are forms like any other, so every cut applies to them.
 *
 *     destination | tables, and sources that are found | parked coordinates | current coordinates
 *
 * It always goes on with the operand of the highest id, so nodes are still visited from last to
 * first. Two branches that meet at the same element become one. */
#pragma once

#include "lower/lowering.h"

typedef struct Branch {
    const struct Branch *next; /* by falling id; the first has the last of the parked forms */
    const Node *node;
    int term, forms;
} Branch;

/* Where a branch ended. */
typedef struct Read {
    const struct Read *next;
    int term, same_as; /* the second is the term of the branch that it met, or -1 */
    int form, src, producer;
    int64_t size;
} Read;

static inline bool region_is_forked(const Region *region) {
    return region->route.branches || region->route.reads;
}

/* How many of a waiting region's branches want `node`, with the current one. Their coordinates are
 * its last forms. */
int branches_wanting(const Region *region, const Node *node);

/* The tables and the sources that it has, or will have at least. */
int branches_read_count(const Region *region);

/* These return false when out of memory, or if the region is NULL. */

/* Parks the current coordinates, which are those of `node`. */
bool branch_park(Lowering *lowering, Region *region, const Node *node);

/* For a region with no current coordinates: it waits for its next branch, or is finished. */
void branch_resume(Lowering *lowering, Region *region);

/* For a region whose current coordinates are those of `node`: it waits for its next node. */
bool branch_hand_over(Lowering *lowering, Region *region, const Node *node);

/* Ends the current branch, whose one coordinate is an offset in `src`. */
bool branch_end(Lowering *lowering, Region *region, int src, int64_t size);
