/* Nests whose elements alternate in one buffer run together, so each cache line is visited once.
 * They may be the parts of a concat or a split, the channels of pixels, or a pad's borders and its
 * interior. */
#pragma once

#include "cpu/plan/loops/nest.h"

enum {
    MAX_MEMBERS = 256,
    MAX_STAGED = 24 << 10, /* the bytes that any tile may stage, and so of a group's item */
};

/* The members' last `rank` loops have the same counts, and the same strides at the shared end. An
 * item is what they all move for one index of those loops. A member's other loops are its own, and
 * lie inside the item. Where the destination is shared, an item has no gaps there. */
typedef struct {
    LoopNest *members; /* by rising offset at the shared end */
    int count, rank;
    End shared;
} Group;

/* Whether any member has steps. The destination is then the shared end. */
bool group_has_steps(Group group);

/* Whether the members' steps can be applied to them all as one: to their hull. */
bool group_shares_steps(Group group);

typedef bool GroupVisitor(void *context, Group group);

/* Reorders some normalised nests, and puts each into one group, alone if need be. If `flat`, no
 * member has loops of its own. False if the visitor is, or if memory runs out. */
bool groups_find(LoopNest *nests, int64_t count, bool flat, Arena *arena, GroupVisitor *visit,
                 void *context);

static inline Group group_of_one(LoopNest *nest) {
    return (Group){nest, 1, nest->rank, DST};
}

static inline const Dim *group_loops(Group group, const LoopNest *member) {
    return member->dims + (member->rank - group.rank);
}

/* The bytes of an item at one end. */
int64_t group_width(Group group, End end);

/* A nest that covers each item at the shared end with one loop of its own. It has the members'
 * steps, if they share any. */
bool group_hull(LoopNest *hull, Group group, Arena *arena);

/* For a flat group: whether its elements have one size, and follow each other at the shared end. */
bool group_is_planes(Group group);
