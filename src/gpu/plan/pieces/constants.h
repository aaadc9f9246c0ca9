/* Everything that a job's shaders look up and that never changes, as the bytes of one texture.
 * Being a texture, it takes none of the few bindings that a compute shader has for buffers. */
#pragma once

#include "gpu/plan/pieces/piece.h"

typedef struct {
    Arena *arena;
    uint8_t *bytes;
    int64_t size, capacity;
    int64_t *addresses; /* by node id, plus 1; 0 for a table that is not in it */
    int64_t last_lut, last_lut_size;
} Constants;

/* The address of a node's table, which this adds if need be; or -1. A take's has 32-bit indices. */
int64_t constants_add(Constants *constants, const Node *node);

static inline int64_t constants_address(const Constants *constants, const Node *node) {
    return constants->addresses[node->id] - 1;
}

/* Has the CPU do ahead what steps it can. Those on a byte become a lookup table: their 256 results
 * for each channel, that is, for each set of constants that they meet. Those on a small constant
 * become another constant. Sets the piece's `steps` and `lut`, and places the tables that
 * it still reads.
 */
bool constants_serve(Constants *constants, Piece *piece, const Job *job, RegionPool *pool);
