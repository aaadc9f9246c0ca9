/* Large groups and pieces get a launch of tiles each. The rest are gathered or drawn in batches. */
#include "gpu/plan/launches.h"

#include <string.h>

#include "base/arith.h"
#include "base/sort.h"
#include "gpu/plan/batch.h"

/* In bytes. */
enum {
    LEAST_TILED = 2 << 10,       /* for a pass that is one group */
    LEAST_TRANSPOSED = 16 << 10, /* for which a transpose gets a launch, however many there are */
    LEAST_TRIMMED = 256 << 10,   /* for which wider accesses are worth a launch for the rest */
    MAX_IDLE = 4 << 20,          /* that a gather may pass over, to save a launch */
    MAX_SHARED_CONSTANTS = 4 << 10, /* that each work group copies */
};

typedef struct {
    const LaunchPlan *plan;
    LaunchPass *pass;
    RegionPool *pool;
    int64_t piece_count, bytes; /* of the pass */
    PieceList left;             /* those that have no launch yet */
} Scheduler;

static Launch *add_launch(const Scheduler *scheduler, LaunchKind kind, PieceBatch batch) {
    Arena *arena = scheduler->pool->arena;
    LaunchPass *pass = scheduler->pass;
    if (!(batch.bindings =
              arena_copy(arena, batch.bindings, batch.binding_count, sizeof(Binding))) ||
        !(pass->launches = arena_grow(arena, pass->launches, pass->launch_count, sizeof(Launch))))
        return NULL;
    pass->launches[pass->launch_count] = (Launch){.kind = kind, .batch = batch};
    return &pass->launches[pass->launch_count++];
}

/* A launch and its program have a price. If the pass were all such groups, it would take `launches`
 * of them, and the bar for each rises with the square of that. A group also stays with the others
 * if it has under an eighth of the average, or if a gather moves it in whole vectors anyway. */
static bool deserves_tiles(const Scheduler *scheduler, const PieceGroup *group) {
    bool transposes = false, gathers_well = true;
    for (const Piece *piece = group->members; piece < group->members + group->count; piece++) {
        transposes |= piece_transposes(piece);
        gathers_well &= piece_size(piece) >= COALESCED && piece_grain(piece, VECTOR) == VECTOR;
    }
    int64_t bytes = pieces_bytes(group->members, group->count);
    int64_t launches = ceil_div(scheduler->piece_count, group->count);
    int64_t least = LEAST_TILED * launches * launches;
    if (transposes)
        least = min64(least, LEAST_TRANSPOSED);
    return bytes >= least && bytes >= scheduler->bytes / (8 * launches) &&
           (launches == 1 || transposes || !gathers_well);
}

static bool shape_tile(const LaunchPlan *plan, GroupTile *tile, TileSide *sides,
                       const PieceGroup *group) {
    if (!tile_init(tile, sides, group, plan->tensors))
        return false;
    for (const TileSide *side = sides; side < sides + tile->side_count; side++)
        if (side->high - side->low > tensor_reach(plan, side->tensor))
            return false;
    return tile_choose(tile, plan->limits);
}

static void set_outermost_count(const PieceGroup *group, int64_t count) {
    for (int i = 0; i < group->count; i++)
        region_loop(group->members[i].region, 0)->count = count;
}

/* A few indices at the end of the outermost loop can cost all tiles their wide accesses. Then they
 * are cut off and left to a gather, and the tile is replaced. False only when out of memory. */
static bool trim(Scheduler *scheduler, GroupTile *tile, const PieceGroup *group) {
    if (pieces_bytes(group->members, group->count) <
        (int64_t)LEAST_TRIMMED * (group->joins ? 1 : group->count))
        return true;
    if (!group->members->region->loops && !piece_unfold(group->members, scheduler->pool))
        return false;
    int64_t count = region_loop(group->members->region, 0)->count, kept = count - count % VECTOR;
    if (kept == count || kept < (int64_t)VECTOR * VECTOR)
        return true;
    set_outermost_count(group, kept);
    TileSide sides[MAX_MEMBERS + 1];
    GroupTile trimmed;
    bool gains =
        shape_tile(scheduler->plan, &trimmed, sides, group) && 4 * trimmed.cost < 3 * tile->cost;
    set_outermost_count(group, count);
    if (!gains)
        return true;
    trimmed.sides = memcpy(tile->sides, sides, (size_t)trimmed.side_count * sizeof *sides);
    *tile = trimmed;
    for (int i = 0; i < group->count; i++) {
        Piece rest = group->members[i];
        if (!(rest.region = region_cut(scheduler->pool, rest.region, 0, kept)) ||
            !piece_append(&scheduler->left, rest, scheduler->pool->arena))
            return false;
        region_simplify(rest.region);
    }
    return true;
}

/* Neighbours read unrelated entries of a lookup table, which shared memory serves faster than a
 * texture does. */
static bool shares_constants(const LaunchPlan *plan, const GroupTile *tile) {
    bool has_lut = false;
    for (int i = 0; i < tile->member_count; i++)
        has_lut |= tile->members[i].piece->lut != 0;
    return has_lut && plan->constants.size <= MAX_SHARED_CONSTANTS &&
           tile_shared_bytes(tile) + plan->constants.size <= plan->limits->shared;
}

static bool add_tiles(Scheduler *scheduler, GroupTile *tile) {
    const LaunchPlan *plan = scheduler->plan;
    Arena *arena = scheduler->pool->arena;
    Binding bindings[MAX_BINDINGS + 1];
    tile_spread_banks(tile, plan->limits);
    Launch *launch = add_launch(scheduler, LAUNCH_TILES, batch_of_tile(plan, tile, bindings));
    if (!launch ||
        !(tile->sides = arena_copy(arena, tile->sides, tile->side_count, sizeof(TileSide))) ||
        !(launch->tile = arena_copy(arena, tile, 1, sizeof *tile)))
        return false;
    launch->extent = tile_count(tile);
    launch->shared_constants = shares_constants(plan, tile) ? plan->constants.size / WORD : 0;
    launch->work = tile_bytes(tile, true) * work_per_byte(&launch->batch);
    for (int i = 0; i < tile->side_count; i++)
        launch->merges |= tile->sides[i].is_dst && tile->sides[i].is_unaligned;
    return true;
}

/* Gives launches to the groups of at least `fewest` members that deserve them. */
static bool tile_groups(Scheduler *scheduler, bool joins, int fewest, int64_t most) {
    PieceList list = scheduler->left;
    scheduler->left = (PieceList){0};
    pieces_sort(list.items, list.count, joins);
    for (int64_t done = 0; done < list.count;) {
        PieceGroup group = group_take(list.items + done, min64(list.count - done, most), joins);
        TileSide sides[MAX_MEMBERS + 1];
        GroupTile tile;
        bool is_tiled = group.count >= fewest && deserves_tiles(scheduler, &group) &&
                        shape_tile(scheduler->plan, &tile, sides, &group);
        if (is_tiled && !(trim(scheduler, &tile, &group) && add_tiles(scheduler, &tile)))
            return false;
        for (int i = 0; !is_tiled && i < group.count; i++)
            if (!piece_append(&scheduler->left, group.members[i], scheduler->pool->arena))
                return false;
        done += group.count;
    }
    return true;
}

static int64_t covered_bytes(Piece *pieces, int64_t count) {
    BatchCover cover = batch_cover(&(PieceBatch){.pieces = pieces, .piece_count = (int)count});
    return cover.rows * cover.run;
}

/* The least stride that leaves gaps in the destination, or 0. */
static int64_t gap_pitch(const Piece *piece) {
    int64_t run = piece_size(piece);
    for (int i = piece->region->loops; i-- > piece->region->route.lookups;) {
        const Loop *loop = region_loop(piece->region, i);
        if (loop->stride[FORM_DST] > run)
            return loop->stride[FORM_DST];
        run *= loop->count;
    }
    return 0;
}

static int compare_places(const void *first, const void *second, const void *context) {
    (void)context;
    const Piece *a = first, *b = second;
    return a->dst != b->dst
               ? compare64(a->dst, b->dst)
               : compare64(region_base(a->region)[FORM_DST], region_base(b->region)[FORM_DST]);
}

static int compare_gaps(const void *first, const void *second, const void *context) {
    int order = compare64(gap_pitch(first), gap_pitch(second));
    return order ? order : compare_places(first, second, context);
}

/* How many of some pieces one gather should take. The borders of a tiled image lie all over it, and
 * most invocations would find none of them. Then pieces with the same gaps are put together. */
static int64_t count_close(Piece *pieces, int64_t count) {
    if (count > MAX_IN_BATCH ||
        covered_bytes(pieces, count) <= 2 * pieces_bytes(pieces, count) + MAX_IDLE)
        return count;
    sort(pieces, count, sizeof *pieces, compare_gaps, NULL);
    int64_t close = 1;
    while (close < count &&
           covered_bytes(pieces, close + 1) <=
               covered_bytes(pieces, close) + covered_bytes(pieces + close, 1) + MAX_IDLE)
        close++;
    return close;
}

/* For the pieces of one destination. */
static bool add_batches(const Scheduler *scheduler, Piece *pieces, int64_t count) {
    const LaunchPlan *plan = scheduler->plan;
    bool gathers = MAY_COMPUTE && plan->compute;
    for (int64_t done = 0; done < count;) {
        Binding bindings[MAX_BINDINGS + 1];
        int64_t close = gathers ? count_close(pieces + done, count - done) : count - done;
        Launch *launch = add_launch(scheduler, gathers ? LAUNCH_GATHER : LAUNCH_DRAW,
                                    batch_take(plan, pieces + done, close, bindings));
        if (!launch || !(gathers ? plan_gather : plan_draw)(plan, launch, count, scheduler->pool))
            return false;
        done += launch->batch.piece_count;
    }
    return true;
}

bool plan_launches(const LaunchPlan *plan, LaunchPass *pass, PieceList list, RegionPool *pool) {
    Scheduler scheduler = {plan, pass, pool, list.count, pieces_bytes(list.items, list.count),
                           list};
    int64_t members = plan->limits->buffers - 1;
    if (MAY_COMPUTE && plan->compute &&
        !(tile_groups(&scheduler, true, 2, members) && tile_groups(&scheduler, false, 2, members) &&
          tile_groups(&scheduler, true, 1, 1)))
        return false;
    list = scheduler.left;
    sort(list.items, list.count, sizeof(Piece), compare_places, NULL);
    for (int64_t first = 0, stop = 0; first < list.count; first = stop) {
        while (stop < list.count && list.items[stop].dst == list.items[first].dst)
            stop++;
        if (!add_batches(&scheduler, list.items + first, stop - first))
            return false;
    }
    for (int64_t i = 0; i < pass->launch_count; i++) {
        Launch *launch = &pass->launches[i];
        launch->slice = clamp64(plan->limits->work / launch->work, 1,
                                plan->compute ? plan->limits->groups : INT64_MAX);
    }
    return true;
}
