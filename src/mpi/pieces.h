/* The outputs of a graph as pieces: boxes, each of which reads a box of one source. Unlike regions,
 * pieces keep their coordinates, so that they can be cut by the boxes of the ranks. */
#pragma once

#include "graph/graph.h"

/* A box of `rank` axes: its starts, then its stops. */
static inline bool box_is_empty(const int64_t *box, int rank) {
    for (int i = 0; i < rank; i++)
        if (box[i] >= box[rank + i])
            return true;
    return false;
}

/* origin + step * index[axis], where the index is the output's. */
typedef struct {
    int64_t origin, step;
    int axis; /* matters only if there is a step */
} Coordinate;

/* A change of type or of byte order. */
typedef struct Hop {
    const struct Hop *next;
    StepKind step;
    rst_dtype dtype;
} Hop;

typedef struct {
    int output, rank;
    int64_t *box;
    const Node *node;        /* in the end, an input or a constant */
    Coordinate *coordinates; /* in that */
    const Hop *hops;         /* in the order to apply them */
} Piece;

typedef struct {
    Piece *items;
    int64_t count, most; /* the second so far, since arena_grow cannot shrink */
} PieceList;

/* Adds those of an output. Each of its elements is in one. */
bool pieces_add(PieceList *pieces, const Node *node, int output, Arena *arena);

/* Keeps the part of a box where low <= the coordinate < high. False if nothing is left. */
bool box_confine(int64_t *box, int rank, Coordinate coordinate, int64_t low, int64_t high);

static inline int64_t coordinate_at(Coordinate coordinate, const int64_t *index) {
    return coordinate.origin + (coordinate.step ? coordinate.step * index[coordinate.axis] : 0);
}
