/* A nest as a stack of matrices. The rows of a matrix are loops that step evenly through the
 * destination, and its columns are loops that step evenly through the source. At its other end each
 * side is a table of offsets, so it may be many loops, or the members of a group. */
#pragma once

#include "cpu/plan/bodies/body.h"

enum { LONGEST_PERIOD = 256 }; /* the elements in all the loops of a side but the last */
enum { MAX_SIDE_RANK = 10 };

typedef struct {
    int64_t count, step;
    int rank; /* 0 if the side is the group's members */
    Dim dims[MAX_SIDE_RANK];
} Side;

typedef struct {
    Side sides[2]; /* by the end through which they step evenly: the rows, then the columns */
    int64_t size;  /* of an element */
    int64_t origin[OPERANDS];
    int64_t most[2];
    uint64_t taken; /* which of the nest's loops */
} Sides;

/* A side takes no more loops once that would make it longer than `most`. */
void sides_choose_within(Sides *sides, Group group, const int64_t most[2]);

void sides_choose(Sides *sides, Group group, const Kernels *kernels);

static inline bool sides_are_dense(const Sides *sides) {
    return sides->sides[DST].step == sides->size && sides->sides[SRC].step == sides->size;
}

int64_t sides_cost(const Sides *sides, const Kernels *kernels);

/* The largest power of two that divides every distance between the rows (DST) or columns (SRC). */
int64_t side_alignment(const Sides *sides, End end);

/* The same among a few neighbours, which are in the cache at one time. */
int64_t side_aliasing(const Sides *sides, End end);
