/* A tiling cuts a group's shared loops twice. A tile is moved at one go, and is small enough to be
 * staged in the first cache. A panel is some tiles that lie side by side in the source: it is what
 * a thread takes, and the next panel carries on with the same runs of the destination. */
#pragma once

#include "cpu/plan/group.h"

/* The last tile and the last panel along a loop may be shorter. */
typedef struct {
    int64_t count, tile, panel; /* the last is a multiple of the second, or the count */
} Cut;

/* Each of up to two loops ends in a short tile, so tiles come in up to four shapes. */
enum { MAX_RAGGED = 2, MAX_SHAPES = 1 << MAX_RAGGED };

typedef struct {
    const Cut *cuts;
    int rank;
    int ragged[MAX_RAGGED], ragged_count;
    /* The loops that lead from tile to tile in a panel and from panel to panel, innermost first. */
    const uint8_t *tile_loops, *panel_loops;
    int tile_rank, panel_rank;
    bool tiles_continue; /* along the first tile loop, each run of the destination goes on */
    int64_t panels;
    int64_t source_run; /* the bytes of a tile that follow each other there */
    int64_t runs;       /* of the destination, that are in progress at one time */
} Tiling;

/* In bytes. Each is a wish, but for the limits. */
typedef struct {
    int64_t item; /* what one of the group's items counts for in the next three */
    int64_t tile, max_tile, panel;
    int64_t strip, piece; /* the shortest runs of a tile in the source and the destination */
    int64_t column;       /* a run of the destination that is better not cut */
    int64_t source_run;   /* of a panel */
    int64_t workspace; /* for the slots of a panel's runs, and for the tile if it is staged; or 0 */
    bool is_staged;
    bool is_bounded; /* a tile is one strip by one piece, and those are limits */
} TileSizes;

bool tiling_init(Tiling *tiling, Group group, const TileSizes *sizes, Arena *arena);

/* False if no tile has the shape. */
bool tiling_extents(const Tiling *tiling, int shape, int64_t *extents);

/* Of the tile that starts at `index`. */
static inline int tiling_shape(const Tiling *tiling, const int64_t *index) {
    int shape = 0;
    for (int i = 0; i < tiling->ragged_count; i++) {
        const Cut *cut = &tiling->cuts[tiling->ragged[i]];
        shape |= (cut->count - index[tiling->ragged[i]] < cut->tile) << i;
    }
    return shape;
}
