/* Copies whose elements alternate in one buffer run together, so each cache line is visited once.
 */
#pragma once

#include "cpu/copy.h"

/* The members' loops have the same counts. A step of the innermost moves one element of each, an
 * item, and they all step by the same pitch at the end that they share. */
typedef struct {
    const Copy *members; /* by rising offset at the shared end */
    int count;
    End shared;
} Group;

typedef struct {
    Group *items;
    int64_t count;
} GroupList;

/* Reorders the copies, and puts each into one group, alone if need be. */
bool groups_find(GroupList *groups, CopyList *copies, Arena *arena);

static inline int64_t group_items(Group group) {
    return dims_items(group.members->dims, group.members->rank);
}

/* The bytes in an item. */
int64_t group_width(Group group);

/* Whether, at the shared end, each element starts where the one before it stops. */
bool group_is_packed(Group group);

/* Whether it is packed, from elements of one size. */
bool group_is_planes(Group group);
