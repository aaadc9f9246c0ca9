/* The choice of a block and a tile. Nothing is timed: each candidate's instructions are counted. */
#include "base/arith.h"
#include "gpu/plan/tiles/walk.h"

enum {
    SHORT_LOOP = 16,    /* bytes of a loop that a block may take whole */
    MIDDLING_LOOP = 64, /* and that is also tried so */
    LIGHT_BLOCK = 80,   /* bytes of a side; a larger block leaves too few invocations running */
    WANTED_RUN = 256,   /* longer ones gain little */
    LOADED = 64,        /* bytes that an invocation reads and writes, to keep memory busy */
    FEW_TILES = 8,      /* along a loop: so few are made equally long */
    MAX_TILE_STEPS = 8, /* past these, a piece is bound by arithmetic, and a gather will do */
    MAX_INLINED = 32,   /* steps in the text of a shader, for all its elements */
};

/* In accesses to shared memory by one warp. The first was tuned on an H100. */
enum { ACCESS_COST = 3, RUN_COST = 2, START_COST = 4, BARRIER_COST = 2 };

typedef struct {
    int widths[2];  /* of a block's accesses to a source and to a destination */
    int short_loop; /* the bytes of a loop that a block may take whole */
    int team_size;
    bool led_by_dst;
    int64_t cost;
} TileCandidate;

/* Makes the steps from block to block along a loop multiples of the width. A short loop that
 * does not divide so is taken whole. Returns whether a run can go on past the loop. */
static bool align_loop(GroupTile *tile, int loop, const TileSide *side,
                       const TileCandidate *candidate) {
    int width = candidate->widths[side->is_dst];
    int64_t stride = side->stride[loop], count = tile->count[loop],
            multiple = width / gcd64(width, abs64(stride));
    int64_t *block = &tile->block[loop];
    if (*block != count)
        *block = count % multiple && count * abs64(stride) <= candidate->short_loop
                     ? count
                     : max64(*block, multiple);
    return count % *block == 0;
}

static void align_side(GroupTile *tile, const TileSide *side, const TileCandidate *candidate) {
    for (int loop = tile->outer; loop < tile->loops; loop++)
        if (has_loop(side->inner, loop))
            align_loop(tile, loop, side, candidate);
    int64_t low, high;
    side_span(side, tile, tile->count, &low, &high);
    for (int64_t i = 0, run = high - low; i < side->ordered; i++) {
        int loop = side->order[i];
        if (!side_continues(side, side->stride[loop], run) ||
            !align_loop(tile, loop, side, candidate))
            break;
        run += (tile->count[loop] - 1) * abs64(side->stride[loop]);
    }
}

/* Starts the tile at one block of the outer loops. */
static bool choose_block(GroupTile *tile, const TileCandidate *candidate) {
    for (int loop = 0; loop < tile->loops; loop++)
        tile->block[loop] = loop >= tile->outer && tile->team_size > 1 ? tile->count[loop] : 1;
    for (int i = 0; i < tile->side_count; i++)
        align_side(tile, &tile->sides[i], candidate);
    for (int loop = 0; loop < tile->loops; loop++)
        tile->extent[loop] =
            (loop < tile->outer ? 1 : ceil_div(tile->count[loop], tile->block[loop])) *
            tile->block[loop];
    for (int i = 0; i < tile->member_count; i++)
        if (member_elements(&tile->members[i], tile->block) > MAX_BLOCK_BYTES)
            return false;
    return true;
}

static int64_t count_steps(const GroupTile *tile, const int64_t *extent) {
    int64_t steps = 0;
    for (int i = 0; i < tile->member_count; i++)
        steps += member_elements(&tile->members[i], extent) * tile->members[i].piece->steps;
    return steps;
}

static bool fits(GroupTile *tile, const int widths[2], const Limits *limits) {
    int64_t invocations = max_invocations(limits);
    return tile_measure(tile, widths, invocations) &&
           tile_shared_bytes(tile) <= max_shared_bytes(limits) &&
           max64(tile_bytes(tile, false), tile_bytes(tile, true)) <= LOADED * invocations &&
           count_steps(tile, tile->extent) <= MAX_INLINED * invocations;
}

/* That of the shortest run; then, while the tile is small, whatever can. -1 if it is done. */
static int loop_to_grow(const GroupTile *tile, LoopSet spent, const Limits *limits) {
    bool small =
        tile_bytes(tile, false) + tile_bytes(tile, true) < LOADED * max_invocations(limits);
    int64_t shortest = small ? INT64_MAX : 2 * (int64_t)WANTED_RUN;
    int found = -1;
    for (const TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++) {
        int loop = side_last_loop(side);
        int64_t run = 2 * side->run + !side->is_dst; /* of equal ones, a destination's */
        if (loop >= 0 && loop_has_tiles(tile, loop) && !has_loop(spent, loop) && run < shortest)
            found = loop, shortest = run;
    }
    for (int loop = tile->outer; small && found < 0 && loop--;)
        found = loop_has_tiles(tile, loop) && !has_loop(spent, loop) ? loop : -1;
    return found;
}

/* Shortens the tiles along a loop, by whole sectors, so that the last is not nearly empty. With so
 * few tiles in all, it is worth more that other batch sizes share the program. */
static void even_out(GroupTile *tile, int loop) {
    int64_t tiles = ceil_div(tile->count[loop], tile->extent[loop]), grain = tile->block[loop];
    if (tiles == 1 || tiles > FEW_TILES || tiles == tile_count(tile))
        return;
    for (const TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++)
        if (side_last_loop(side) == loop)
            grain = max64(grain, SECTOR / gcd64(SECTOR, abs64(side->stride[loop])));
    tile->extent[loop] =
        min64(ceil_div(tile->count[loop], tiles * grain) * grain, tile->extent[loop]);
}

static bool grow_tile(GroupTile *tile, const int widths[2], const Limits *limits) {
    if (!fits(tile, widths, limits))
        return false;
    LoopSet spent = 0;
    for (int loop; (loop = loop_to_grow(tile, spent, limits)) >= 0;) {
        int64_t before = tile->extent[loop], block = tile->block[loop];
        tile->extent[loop] = min64(2 * before, ceil_div(tile->count[loop], block) * block);
        if (!fits(tile, widths, limits)) {
            spent |= (LoopSet)1 << loop;
            tile->extent[loop] = before;
            fits(tile, widths, limits);
        }
    }
    for (int loop = 0; loop < tile->outer; loop++)
        even_out(tile, loop);
    return fits(tile, widths, limits);
}

static int64_t count_instructions(const TileWalk *walk) {
    return walk->rounds * ceil_div(walk->lanes, WARP);
}

/* A gather does as well with shorter ones, unless the members have them in common. A destination's
 * must have two words in any case, for a walk along it to have that axis. */
static int shortest_run(const GroupTile *tile, const TileSide *side) {
    if (side == tile->sides && tile->member_count > 1)
        return side->is_dst ? 2 * WORD : 1;
    return side->is_dst ? SECTOR : side->is_unaligned ? VECTOR : 1;
}

/* Of all tiles, or INT64_MAX if they are no good. */
static int64_t estimate_cost(const GroupTile *tile) {
    const TileSide *const stop = tile->sides + tile->side_count;
    int64_t warps = ceil_div(tile->invocations, WARP), cost = warps * START_COST, inlined = 0;
    bool is_heavy = false, is_staged[2] = {false};
    TileWalk walk;
    for (const TileSide *side = tile->sides; side < stop; side++) {
        if (side->run < shortest_run(tile, side))
            return INT64_MAX;
        cost += side->rows * RUN_COST * (1 + (side->is_dst && side->is_unaligned));
        if (side->is_staged) {
            walk_runs(&walk, tile, side, side->units);
            cost += count_instructions(&walk) * (ACCESS_COST + side->unit / side->slot) *
                    (1 + side->is_unaligned);
            is_staged[side->is_dst] = true;
        }
    }
    for (int team = 0; team < tile->member_count; team += tile->team_size) {
        walk_blocks(&walk, tile, team);
        for (int i = team; i < team + tile->team_size; i++)
            inlined += walk.rounds * member_elements(&tile->members[i], tile->block) *
                       tile->members[i].piece->steps;
        int64_t held[2] = {0};
        for (const TileSide *side = tile->sides; side < stop; side++) {
            BlockSlots slots;
            if (!block_slots(&slots, tile, team, side) ||
                (held[side->is_dst] += (int64_t)slots.count * side->slot) > MAX_BLOCK_BYTES)
                return INT64_MAX;
            cost += count_instructions(&walk) * slots.count * (side->is_staged ? 1 : ACCESS_COST);
        }
        is_heavy |= max64(held[0], held[1]) > LIGHT_BLOCK;
    }
    cost += warps * BARRIER_COST * (is_staged[0] + is_staged[1]);
    return inlined > 2 * (int64_t)MAX_INLINED ? INT64_MAX
                                              : cost * (1 + is_heavy) * tile_count(tile);
}

static bool take_shape(GroupTile *tile, TileCandidate candidate, const Limits *limits) {
    tile->team_size = candidate.team_size;
    tile->led_by_dst = candidate.led_by_dst;
    return choose_block(tile, &candidate) && grow_tile(tile, candidate.widths, limits);
}

/* Whether it matters how long a loop a block may take whole. */
static bool has_middling_loop(const GroupTile *tile) {
    for (const TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++)
        for (int loop = 0; loop < tile->loops; loop++) {
            int64_t bytes = tile->count[loop] * abs64(side->stride[loop]);
            if (bytes > SHORT_LOOP && bytes <= MIDDLING_LOOP)
                return true;
        }
    return false;
}

/* Tries each pair of widths, led by either side. */
static void try_widths(GroupTile *tile, TileCandidate candidate, TileCandidate *best,
                       const Limits *limits) {
    for (int led_by_dst = 2; led_by_dst--;) {
        for (int dst = WORD; dst <= VECTOR; dst *= 2) {
            for (int src = WORD; src <= VECTOR; src *= 2) {
                candidate = (TileCandidate){
                    {src, dst}, candidate.short_loop, candidate.team_size, led_by_dst, INT64_MAX};
                if (take_shape(tile, candidate, limits))
                    candidate.cost = estimate_cost(tile);
                *best = candidate.cost < best->cost ? candidate : *best;
            }
        }
    }
}

bool tile_choose(GroupTile *tile, const Limits *limits) {
    for (int i = 0; i < tile->member_count; i++)
        if (tile->members[i].piece->steps > MAX_TILE_STEPS)
            return false;
    TileCandidate best = {.cost = INT64_MAX};
    const int team_sizes[] = {1, tile->member_count};
    for (int i = 0; i < (tile->member_count > 1 ? 2 : 1); i++) {
        TileCandidate candidate = {.short_loop = SHORT_LOOP, .team_size = team_sizes[i]};
        try_widths(tile, candidate, &best, limits);
        candidate.short_loop = MIDDLING_LOOP;
        if (has_middling_loop(tile))
            try_widths(tile, candidate, &best, limits);
    }
    tile->cost = best.cost;
    return best.cost < INT64_MAX && take_shape(tile, best, limits);
}
