/* A tiling cuts a group's shared loops three times.
 *
 * - A tile is moved at one go. If it is staged it is small, so that filling the next overlaps
 *   draining this one.
 * - A micropanel is some tiles along one loop. It is prefetched as a whole, while an earlier one
 *   runs.
 * - A panel is some micropanels that lie side by side in the source. It is what a thread takes, and
 *   the next panel carries on with the same runs of the destination. */
#pragma once

#include "cpu/plan/loops/group.h"

/* Each extent is a multiple of the one before it, or the count. The last of each may be shorter. */
typedef struct {
    int64_t count, tile, micropanel, panel;
} LoopTiling;

/* Each of up to two loops ends in a short tile, so tiles come in up to four shapes. */
enum { MAX_RAGGED = 2, MAX_SHAPES = 1 << MAX_RAGGED };

typedef struct {
    const LoopTiling *cuts;
    int rank;
    int ragged[MAX_RAGGED], ragged_count;
    /* The loops that lead from tile to tile in a panel and from panel to panel, innermost first.
     * Micropanels go along the first tile loop. */
    const uint8_t *tile_loops, *panel_loops;
    int tile_rank, panel_rank;
    int run_level; /* the tile loop along which the destination's runs go on, or -1 */
    int64_t panels;
    int64_t source_run; /* the bytes of a micropanel that follow each other there */
    int64_t runs;       /* of the destination, that are in progress at one time */
} Tiling;

/* In bytes. Each is a wish, but for the limits. */
typedef struct {
    int64_t item; /* what one of the group's items counts for in the next three */
    int64_t tile, max_tile, panel;
    int64_t micropanel;      /* at the ends that are prefetched, or 0 */
    int64_t prefetched_item; /* what an item counts for in that */
    int64_t strip, piece;    /* the shortest runs of a tile in the source and the destination */
    int64_t column;          /* a run of the destination that is better not cut */
    int64_t source_run;      /* of a panel */
    int64_t workspace; /* for the slots of a panel's runs, and for the tile if it is staged; or 0 */
    bool is_staged;
    bool prefers_piece; /* to a strip of more than a line, if there is no room for both */
    bool is_bounded;    /* a tile is one strip by one piece, and those are limits */
} TileSizes;

bool tiling_init(Tiling *tiling, Group group, const TileSizes *sizes, Arena *arena);

/* False if no tile has the shape. */
bool tiling_extents(const Tiling *tiling, int shape, int64_t *extents);

/* Of the tile that starts at `index`. */
static inline int tiling_shape(const Tiling *tiling, const int64_t *index) {
    int shape = 0;
    for (int i = 0; i < tiling->ragged_count; i++) {
        const LoopTiling *cut = &tiling->cuts[tiling->ragged[i]];
        shape |= (cut->count - index[tiling->ragged[i]] < cut->tile) << i;
    }
    return shape;
}
