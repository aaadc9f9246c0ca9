/* The state that the files of lowering share. Each node has a list of regions that wait to read it,
 * whose forms are a destination and a coordinate for each of the node's merged axes. */
#pragma once

#include "lower/lower.h"
#include "lower/merged_axes.h"
#include "region/divide.h"

/* A pass, numbered as it is found: the outputs are 0, and a stage runs before all lower numbers. */
typedef struct {
    const Node *node;
    const char *reason;
    int64_t bytes;
    int slot; /* the part of scratch that it fills */
} Stage;

/* Scratch that stages use in turn. */
typedef struct {
    int64_t bytes, offset;
    int stage; /* the last one found */
    int next;  /* in its queue */
} Slot;

/* Slots of about one size, by rising stage. */
typedef struct {
    int count, first, last;
} SlotQueue;

typedef struct Lowering {
    const Job *job;
    int64_t max_reused; /* as lower() is given it */
    RegionPool pool;
    const MergedEnds *ends; /* by node id */
    RegionList *waiting;    /* by node id */
    RegionList finished;    /* their offsets in scratch are within the slots of their stages */
    Stage *stages;
    Slot *slots;
    SlotQueue *queues; /* for each power of two */
    int stage_count, slot_count;
} Lowering;

static inline void lowering_merged_axes(const Lowering *lowering, const Node *node,
                                        MergedAxes *merged) {
    merged_axes_expand(merged, node, lowering->ends[node->id]);
}

/* Moves the regions that wait for `node` on to its operands. Leaves them waiting if that would make
 * more than `limit`, or more than a region can hold. */
Division rule_apply(Lowering *lowering, const Node *node, int64_t limit);

/* Where a node's elements lie. */
typedef struct {
    int src;                /* SCRATCH stands for the stage that is about to be added */
    const int64_t *origin;  /* the coordinates at offset 0; NULL for zeros */
    const int64_t *strides; /* for the node's merged axes */
} Placement;

/* Lets a region that waited for `node` read it. It may then wait for the same node again. */
bool rule_read_one(Lowering *lowering, Region *region, const Node *node, Placement placement);

/* The same, until none waits. */
bool rule_read(Lowering *lowering, const Node *node, Placement placement);

/* Lets the regions that wait for `node` read scratch, and leaves one waiting that fills it. */
bool stage_node(Lowering *lowering, const Node *node, Division cause);

/* The same for a reinterpretation, whose operand is what goes into scratch. */
bool stage_bytes(Lowering *lowering, const Node *node);

/* Lays out the scratch, and sorts the finished regions into passes. */
bool stage_schedule(Lowering *lowering, Schedule *schedule);

/* For a finished region that has forked. */
bool formula_init(Region *region, RegionPool *pool);
