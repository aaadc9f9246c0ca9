#include "shader/tile.h"

#include "base/arith.h"

enum {
    SECTOR = 32,           /* the least that a GPU moves */
    COALESCED = 128,       /* what a warp moves at once */
    WANTED_RUN = 256,      /* longer ones gain little */
    LEAST_TILE = 4096,     /* bytes, to give each invocation a few words */
    MAX_SHARED = 17 << 10, /* 64 x 64 words and their padding; more leaves too few groups running */
};

static int64_t stride_of(const Piece *piece, const TileSide *side, int loop) {
    return abs64(region_loop(piece->region, loop)->stride[side->form]);
}

static int64_t count_of(const Piece *piece, int loop) {
    return region_loop(piece->region, loop)->count;
}

static void order_side(TileSide *side, const Piece *piece, int form) {
    *side = (TileSide){.form = form};
    for (int loop = piece->region->loops; loop--;) {
        if (!stride_of(piece, side, loop))
            continue;
        int at = side->ordered++;
        for (; at && stride_of(piece, side, side->order[at - 1]) > stride_of(piece, side, loop);
             at--)
            side->order[at] = side->order[at - 1];
        side->order[at] = loop;
    }
}

/* A run of the source may have small gaps, which are read and left unused. */
static void measure_side(TileSide *side, const int64_t *extent, const Piece *piece) {
    side->bytes = side->form == FORM_DST ? piece_size(piece) : piece->source_size;
    side->in_run = 0;
    side->open = -1;
    int64_t low, high, steps = 0; /* the bits of every distance between the ends of runs */
    for (side->length = 0; side->length < side->ordered && side->open < 0; side->length++) {
        int loop = side->order[side->length];
        int64_t stride = stride_of(piece, side, loop);
        if (stride > (side->form == FORM_DST ? side->bytes : max64(2 * side->bytes, SECTOR / 2)))
            break;
        side->in_run |= UINT32_C(1) << loop;
        side->bytes += (extent[loop] - 1) * stride;
        side->open = extent[loop] < count_of(piece, loop) ? loop : -1;
        steps = extent[loop] * stride | count_of(piece, loop) * stride;
    }
    side->rows = 1;
    for (int loop = 0; loop < piece->region->loops; loop++) {
        if (!(side->in_run >> loop & 1)) {
            side->rows *= extent[loop];
            steps |= stride_of(piece, side, loop);
        }
    }
    piece_range(piece, side->form, &low, &high);
    side->aligned = (low | steps | side->bytes) % WORD == 0;
    side->words = ceil_div(side->bytes + (side->aligned ? 0 : WORD - 1), WORD);
}

static void measure(Tile *tile, const Piece *piece) {
    measure_side(&tile->src, tile->extent, piece);
    measure_side(&tile->dst, tile->extent, piece);
}

/* The shorter run first; then, while the tile is small, whatever can. -1 if it is done. */
static int loop_to_grow(const Tile *tile, const Piece *piece) {
    bool src_first =
        tile->dst.open < 0 || (tile->src.open >= 0 && tile->src.bytes < tile->dst.bytes);
    const TileSide *side = src_first ? &tile->src : &tile->dst;
    bool small = tile->dst.rows * tile->dst.bytes < LEAST_TILE;
    if (side->open >= 0 && (small || side->bytes < WANTED_RUN))
        return side->open;
    for (int loop = piece->region->loops; small && loop--;)
        if (tile->extent[loop] < count_of(piece, loop))
            return loop;
    return -1;
}

/* Whether the two sides part ways before a warp's worth of bytes. */
static bool transposes(const Tile *tile, const Piece *piece) {
    int64_t bytes = piece_size(piece);
    for (int i = 0; i < tile->src.ordered && bytes < COALESCED; i++) {
        int loop = tile->dst.order[i];
        if (loop != tile->src.order[i])
            return stride_of(piece, &tile->src, loop) != 0;
        bytes *= count_of(piece, loop);
    }
    return false;
}

bool tile_choose(Tile *tile, const Piece *piece, const Limits *limits) {
    if (piece->region->route.lookups)
        return false;
    order_side(&tile->src, piece, piece_source_form(piece));
    order_side(&tile->dst, piece, FORM_DST);
    if (!transposes(tile, piece))
        return false;
    for (int loop = 0; loop < piece->region->loops; loop++)
        tile->extent[loop] = 1;
    measure(tile, piece);
    for (int loop; (loop = loop_to_grow(tile, piece)) >= 0;) {
        Tile larger = *tile;
        larger.extent[loop] = min64(2 * tile->extent[loop], count_of(piece, loop));
        measure(&larger, piece);
        if (larger.src.rows * tile_pitch(&larger) * WORD > min64(limits->shared, MAX_SHARED))
            break;
        *tile = larger;
    }
    return tile->src.bytes >= SECTOR / 2 && tile->dst.bytes >= SECTOR;
}
