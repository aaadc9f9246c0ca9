/* How a compute shader moves a group of pieces, one tile for each work group.
 *
 * A *tile* is a box of the group's loops. Each tensor is a *side*, which sees the tile as some rows
 * that are each one run of memory. A *block* is a small box that one invocation holds in registers.
 * It is made of whole words or vectors at both ends, so that it is shuffled by constant shifts:
 *
 *     source -> [shared memory] -> registers: shuffle, steps -> [shared memory] -> destination
 *
 * A side is *direct* if neighbouring blocks are neighbours in it. Otherwise it is *staged*: its
 * runs are copied through shared memory, so that every access to the tensor still coalesces. */
#pragma once

#include "gpu/plan/pieces/device_tensor.h"
#include "gpu/plan/pieces/group.h"

enum {
    MAX_TILE_LOOPS = 47,
    MAX_BLOCK_BYTES = 256, /* in the registers, for each side */
    WARP = 32,             /* invocations that a GPU runs as one */
    BANK_ROW = 128,        /* bytes of shared memory that cover each bank once */
};

typedef uint64_t LoopSet;
typedef int64_t ByLoop[MAX_TILE_LOOPS + 1]; /* one past the tile's goes along a run, by units */

static inline bool has_loop(LoopSet set, int loop) {
    return set >> loop & 1;
}

typedef struct {
    int tensor, binding;
    int64_t base;      /* the address that members' offsets count from */
    int64_t low, high; /* the addresses of all its elements */
    int64_t end;       /* of those that may be read; 0 for a texture, which is read by words */
    ByLoop stride;
    LoopSet inner; /* if members have it in common: their own loops, which lie within any run */
    uint8_t order[MAX_TILE_LOOPS], ordered; /* the other loops that move it, by rising stride */
    bool is_dst;

    /* The rest follows from the tile's extents. */
    bool is_unaligned; /* its runs do not start on words, or as a destination, do not end on them */
    bool is_staged;
    int in_run;        /* how many of the ordered loops make up a run */
    int unit;          /* bytes in an access to the tensor: 4, 8 or 16 */
    int slot;          /* bytes in an access by a block; `unit`, unless it is staged */
    int64_t run, rows; /* in a whole tile; a run is in bytes */
    int64_t corner;    /* from `base` down to the first unit of the first run */
    int64_t units;     /* in a run */

    /* In shared memory. */
    ByLoop staged;        /* its strides */
    int64_t staged_bytes; /* a multiple of BANK_ROW */
    int swizzle[2];       /* a slot's number is shifted by these to pick its bank; 0 for none */
} TileSide;

typedef struct {
    Piece *piece;
    int sides[2];       /* of its source and its destination, as are the next two */
    int64_t offsets[2]; /* of its first element, from their bases */
    int64_t sizes[2];   /* of an element */
    LoopSet loops;      /* those of its region, in order, and perhaps one within its element */
} TileMember;

typedef struct {
    int loops, outer; /* a tile takes all but the outer ones whole */
    ByLoop count;
    ByLoop extent; /* of a tile: a multiple of the block's, so it may pass the count */
    ByLoop block;

    TileMember members[MAX_MEMBERS];
    int member_count;
    int team_size;   /* the members that share each block: one, or all */
    TileSide *sides; /* the first is that which the members have in common */
    int side_count;
    bool led_by_dst; /* neighbouring invocations take blocks that are neighbours on that side */
    int64_t invocations;
    int64_t cost; /* of all tiles, in memory instructions */
} GroupTile;

/* Numbers the loops and finds the sides, which need room for one more than the members. False if
 * there are too many loops. */
bool tile_init(GroupTile *tile, TileSide *sides, const PieceGroup *group,
               const DeviceTensor *tensors);

/* Tries each width of access at both ends, and keeps the block and the tile that take the fewest
 * memory instructions. False if none is good. */
bool tile_choose(GroupTile *tile, const Limits *limits);

/* Pads and swizzles shared memory so that few accesses meet in a bank. */
void tile_spread_banks(GroupTile *tile, const Limits *limits);

/* ---- Geometry ------------------------------------------------------------------------------- */

/* Works out all that follows from the extents, for blocks that access a source and a destination
 * by at most `widths` bytes. False if the blocks do not lie on words. */
bool tile_measure(GroupTile *tile, const int widths[2], int64_t invocations);

/* Lays a staged side out, with so many spare slots after each run. */
void side_stage(TileSide *side, const GroupTile *tile, int padding);

/* Whether a loop with this stride makes a run of so many bytes longer. */
bool side_continues(const TileSide *side, int64_t stride, int64_t run);

/* The bytes that members touch at one index of the side's ordered loops, from its base. */
void side_span(const TileSide *side, const GroupTile *tile, const int64_t *extent, int64_t *low,
               int64_t *high);

int64_t tile_count(const GroupTile *tile);
int64_t tile_shared_bytes(const GroupTile *tile);

/* The bytes of a tile, in its sources or in its destinations. */
int64_t tile_bytes(const GroupTile *tile, bool is_dst);

/* Sets the strides of a form along a member's loops, and leaves the others. Within an element that
 * is only moved, its parts are neighbours at both ends. */
void member_strides(ByLoop stride, const TileMember *member, int form);

/* The elements of a member in a box. */
int64_t member_elements(const TileMember *member, const int64_t *extent);

static inline bool loop_has_tiles(const GroupTile *tile, int loop) {
    return tile->extent[loop] < tile->count[loop];
}

static inline bool loop_is_ragged(const GroupTile *tile, int loop) {
    return tile->count[loop] % tile->extent[loop] != 0;
}

/* The last loop of a run, or -1. */
static inline int side_last_loop(const TileSide *side) {
    return side->in_run ? side->order[side->in_run - 1] : -1;
}

static inline const TileSide *member_side(const GroupTile *tile, const TileMember *member,
                                          bool is_dst) {
    return &tile->sides[member->sides[is_dst]];
}
