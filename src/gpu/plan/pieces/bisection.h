/* Which piece of a batch writes an address. A *key* is the address itself, or its column when the
 * addresses are laid out in rows. Each node of a tree compares one key with a bound. */
#pragma once

#include "gpu/plan/pieces/piece.h"

enum { MAX_KEYS = 4 };

/* Its value is (address - origin) % period, or without a period, address - origin. */
typedef struct {
    int64_t origin, period;
} BisectionKey;

/* A branch is the number of a node, or the complement of that of a piece. */
typedef struct {
    int key, below, above;
    int64_t bound;
} BisectionNode;

typedef struct {
    BisectionKey keys[MAX_KEYS];
    BisectionNode *nodes;
    int key_count, node_count, root;

    /* Pieces that no key tells apart are tried in turn: after each in this set, the next one. */
    uint32_t chained;
} Bisection;

/* Reorders up to 32 pieces. Rows start at `first`, the lowest address of their destination. */
bool bisection_init(Bisection *tree, Piece *pieces, int count, int64_t first, Arena *arena);
