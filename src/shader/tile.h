/* A transpose goes through shared memory, so that both its reads and its writes coalesce. A tile is
 * a box of a piece's loops: the union of the innermost ones of the source and of the destination.
 * So each side sees it as some rows, each of which is one run of memory. */
#pragma once

#include "shader/device_tensor.h"
#include "shader/piece.h"

enum { MAX_TILE_LOOPS = 32 }; /* each at least doubles the addresses */

typedef struct {
    int form;
    int order[MAX_TILE_LOOPS], ordered; /* the loops that move this side, by rising stride */
    int length;                         /* how many of those make up a run */
    uint32_t in_run;                    /* the same, as a set */
    int open;                           /* the loop that could make a run longer, or -1 */
    int64_t bytes, rows;                /* of a whole tile */
    int64_t words;                      /* that a run may touch */
    bool aligned;                       /* every run starts and ends on a word */
} TileSide;

typedef struct {
    int64_t extent[MAX_TILE_LOOPS];
    TileSide src, dst;
} Tile;

/* False if tiles would not help. */
bool tile_choose(Tile *tile, const Piece *piece, const Limits *limits);

/* Words from row to row in shared memory. Being odd, it spreads a column over all the banks. */
static inline int64_t tile_pitch(const Tile *tile) {
    return tile->src.words | 1;
}
