/* A walk shares a box out among the invocations of a work group: the blocks of a team, or the units
 * of a staged side. An index is the sum of a part that depends on the invocation and one that
 * depends on the round. So an invocation computes one address, and its accesses add constants. */
#pragma once

#include "gpu/plan/tiles/tile.h"

typedef struct {
    int loop;
    int64_t count, step; /* it takes `count` indices of the loop, `step` apart */
    int64_t lanes;       /* how many of them in one round */
    int64_t lane_weight, round_weight;
} WalkAxis;

typedef struct {
    WalkAxis axes[MAX_TILE_LOOPS + 1]; /* the fastest first */
    int rank;
    int64_t lanes, rounds;
} TileWalk;

/* A team is known by its first member. */
void walk_blocks(TileWalk *walk, const GroupTile *tile, int team);

/* Over `units` units of each run. */
void walk_runs(TileWalk *walk, const GroupTile *tile, const TileSide *side, int64_t units);

/* The round's part of the index along an axis. */
int64_t walk_round_index(const WalkAxis *axis, int64_t round);

/* From the first index of all. */
int64_t walk_offset(const TileWalk *walk, const int64_t *stride, int64_t lane, int64_t round);

/* From a block's first element to another of a member's. */
int64_t block_offset(const GroupTile *tile, const TileMember *member, const int64_t *stride,
                     int64_t element);

/* The same on a side, from its corner to that element of the first block: in shared memory if the
 * side is staged. */
int64_t block_place(const GroupTile *tile, const TileMember *member, bool is_dst, int64_t element);

/* The slots of a side that a team's first block touches. */
typedef struct {
    int64_t slots[MAX_BLOCK_BYTES / WORD];
    int count;
} BlockSlots;

/* False if they are too many. */
bool block_slots(BlockSlots *slots, const GroupTile *tile, int team, const TileSide *side);

/* The position of a slot among them, or -1. */
int slots_find(const BlockSlots *slots, int64_t slot);

bool team_uses(const GroupTile *tile, int team, const TileSide *side);
