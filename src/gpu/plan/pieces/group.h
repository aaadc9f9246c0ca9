/* A group is some pieces whose bytes alternate in one tensor, such as the parts of a concat along
 * an inner axis, or the outputs of such a split. One launch takes them all, so that it visits each
 * sector of that tensor once. */
#pragma once

#include "gpu/plan/pieces/piece.h"

enum { MAX_MEMBERS = 15 };

typedef struct {
    Piece *members; /* by rising address in the tensor that they have in common */
    int count;
    bool joins; /* that tensor is the destination; otherwise it is the source */
    int outer;  /* their first loops, which have the same counts, and the same strides there */
} PieceGroup;

/* Puts the members of each possible group next to each other. */
void pieces_sort(Piece *pieces, int64_t count, bool by_destination);

/* The first of some sorted pieces, with up to `limit` - 1 of those that follow. */
PieceGroup group_take(Piece *pieces, int64_t limit, bool joins);
