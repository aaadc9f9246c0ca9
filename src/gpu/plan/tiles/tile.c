/* The geometry of a tile: its loops and sides, and what follows from its extents. */
#include "base/arith.h"
#include "base/bits.h"
#include "gpu/plan/tiles/walk.h"

enum { FAIR_SHARE = 64 }; /* bytes of a tile for each invocation */

static void add_side(GroupTile *tile, const Piece *piece, bool is_dst,
                     const DeviceTensor *tensors) {
    const DeviceTensor *tensor = &tensors[piece_tensor(piece, is_dst)];
    int64_t end = ceil_div(tensor->first + tensor->bytes, WORD) * WORD;
    tile->sides[tile->side_count++] =
        (TileSide){.tensor = piece_tensor(piece, is_dst),
                   .is_dst = is_dst,
                   .base = region_base(piece->region)[piece_form(piece, is_dst)],
                   .low = INT64_MAX,
                   .end = tensor_is_buffer(tensor) ? end : 0};
}

void member_strides(ByLoop stride, const TileMember *member, int form) {
    const Region *region = member->piece->region;
    int own = 0;
    for (LoopSet left = member->loops; left; left &= left - 1, own++)
        stride[trailing_zeros(left)] =
            own < region->loops ? region_loop(region, own)->stride[form] : member->sizes[0];
}

static void meet_side(GroupTile *tile, TileMember *member, bool is_dst, int number) {
    const Piece *piece = member->piece;
    TileSide *side = &tile->sides[member->sides[is_dst] = number];
    int form = piece_form(piece, is_dst);
    int64_t low, high;
    piece_range(piece, form, &low, &high);
    side->low = min64(side->low, low);
    side->high = max64(side->high, high);
    member->offsets[is_dst] = region_base(piece->region)[form] - side->base;
    member_strides(side->stride, member, form);
}

/* An element that is only moved becomes a further loop, over parts of up to a word. */
static bool add_member(GroupTile *tile, Piece *piece) {
    TileMember *member = &tile->members[tile->member_count++];
    *member = (TileMember){.piece = piece,
                           .sizes = {piece->source_size, piece_size(piece)},
                           .loops = ((LoopSet)1 << tile->outer) - 1};
    if (piece_only_moves(piece))
        member->sizes[0] = member->sizes[1] = gcd64(piece_size(piece), WORD);
    int loops = piece->region->loops, parts = piece_size(piece) > member->sizes[1];
    if (tile->loops + loops + parts - tile->outer > MAX_TILE_LOOPS)
        return false;
    for (int i = 0; i < loops + parts; i++) {
        int loop = i < tile->outer ? i : tile->loops++;
        member->loops |= (LoopSet)1 << loop;
        tile->count[loop] =
            i < loops ? region_loop(piece->region, i)->count : piece_size(piece) / member->sizes[1];
    }
    return true;
}

static void order_loops(TileSide *side, int loops) {
    for (int loop = loops; loop--;) {
        int64_t stride = abs64(side->stride[loop]);
        if (!stride || has_loop(side->inner, loop))
            continue;
        int at = side->ordered++;
        for (; at && abs64(side->stride[side->order[at - 1]]) > stride; at--)
            side->order[at] = side->order[at - 1];
        side->order[at] = (uint8_t)loop;
    }
}

bool tile_init(GroupTile *tile, TileSide *sides, const PieceGroup *group,
               const DeviceTensor *tensors) {
    int outer = group->count > 1 ? group->outer : 0;
    *tile = (GroupTile){.loops = outer, .outer = outer, .sides = sides};
    add_side(tile, group->members, group->joins, tensors);
    for (int i = 0; i < group->count; i++) {
        if (group->members[i].region->route.lookups || !add_member(tile, &group->members[i]))
            return false;
        add_side(tile, &group->members[i], !group->joins, tensors);
        meet_side(tile, &tile->members[i], group->joins, 0);
        meet_side(tile, &tile->members[i], !group->joins, i + 1);
    }
    if (group->count == 1) /* its loops were added as its own, but tiles may divide them all */
        tile->outer = tile->loops;
    sides[0].inner = ((LoopSet)1 << tile->loops) - ((LoopSet)1 << tile->outer);
    for (int i = 0; i < tile->side_count; i++)
        order_loops(&sides[i], tile->loops);
    return true;
}

int64_t member_elements(const TileMember *member, const int64_t *extent) {
    int64_t elements = 1;
    for (LoopSet left = member->loops; left; left &= left - 1)
        elements *= extent[trailing_zeros(left)];
    return elements;
}

void side_span(const TileSide *side, const GroupTile *tile, const int64_t *extent, int64_t *low,
               int64_t *high) {
    *low = *high = 0;
    for (const TileMember *member = tile->members; member < tile->members + tile->member_count;
         member++) {
        if (member_side(tile, member, side->is_dst) != side)
            continue;
        int64_t from = member->offsets[side->is_dst], to = from + member->sizes[side->is_dst];
        for (LoopSet left = member->loops & side->inner; left; left &= left - 1) {
            int loop = trailing_zeros(left);
            *(side->stride[loop] < 0 ? &from : &to) += (extent[loop] - 1) * side->stride[loop];
        }
        *low = min64(*low, from);
        *high = max64(*high, to);
    }
}

/* A run of a source may have small gaps, which are read and left unused. */
bool side_continues(const TileSide *side, int64_t stride, int64_t run) {
    return abs64(stride) <= (side->is_dst ? run : max64(2 * run, SECTOR / 2));
}

static void measure_runs(TileSide *side, const GroupTile *tile) {
    int64_t low, high;
    side_span(side, tile, tile->extent, &low, &high);
    bool is_whole = true;
    for (side->in_run = 0; is_whole && side->in_run < side->ordered; side->in_run++) {
        int loop = side->order[side->in_run];
        if (!side_continues(side, side->stride[loop], high - low))
            break;
        *(side->stride[loop] < 0 ? &low : &high) += (tile->extent[loop] - 1) * side->stride[loop];
        is_whole = tile->extent[loop] == tile->count[loop];
    }
    side->run = high - low;
    side->corner = -low;
    side->rows = 1;
    for (int i = side->in_run; i < side->ordered; i++)
        side->rows *= tile->extent[side->order[i]];
}

/* The runs of a source need only be equally far past a unit. Those of a destination fill theirs.
 * Here and below, `bits` is the OR of all numbers that a width has to divide. */
static void measure_units(TileSide *side, const GroupTile *tile) {
    int64_t start = side->base - side->corner, bits = side->is_dst ? start | side->run : 0;
    for (int i = side->in_run; i < side->ordered; i++)
        bits |= side->stride[side->order[i]];
    int last = side_last_loop(side);
    if (last >= 0 && loop_has_tiles(tile, last))
        bits |= tile->extent[last] * side->stride[last];
    if (last >= 0 && side->is_dst)
        bits |= tile->count[last] * side->stride[last];

    side->is_unaligned = bits % WORD != 0;
    side->unit = (int)max64(alignment_of(bits), WORD);
    while (side->unit > WORD && ceil_div(side->high, side->unit) * side->unit > side->end)
        side->unit /= 2;
    int64_t lead = side->is_unaligned ? 0 : floor_mod(start, side->unit);
    side->corner += lead;
    side->units = ceil_div(lead + side->run, side->unit);
}

/* What a member writes at each index of the outer loops. */
static int64_t inner_bytes(const GroupTile *tile, const TileMember *member) {
    int64_t bytes = member->sizes[1];
    for (int loop = tile->outer; loop < tile->loops; loop++)
        bytes *= has_loop(member->loops, loop) ? tile->count[loop] : 1;
    return bytes;
}

/* A block's slots must be the same for all blocks, and in a destination, be its own. */
static bool measure_slot(TileSide *side, const GroupTile *tile, int width) {
    LoopSet in_run = side->inner;
    for (int i = 0; i < side->in_run; i++)
        in_run |= (LoopSet)1 << side->order[i];
    int64_t bits = width | side->unit;
    for (int loop = 0; loop < tile->loops; loop++) {
        if (has_loop(in_run, loop) && tile->extent[loop] > tile->block[loop])
            bits |= tile->block[loop] * side->stride[loop];
        if (side->is_dst && has_loop(side->inner, loop) && loop_is_ragged(tile, loop))
            return false;
    }
    if (side->is_dst && side == tile->sides && tile->team_size < tile->member_count)
        for (int i = 0; i < tile->member_count; i++)
            bits |= inner_bytes(tile, &tile->members[i]);
    side->slot = alignment_of(bits);
    return side->slot >= WORD;
}

/* Whether neighbouring invocations take neighbouring slots, for long enough. */
static bool coalesces(const TileSide *side, const TileWalk *walk) {
    int64_t run = side->slot;
    for (const WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++) {
        int64_t stride = abs64(axis->step * side->stride[axis->loop]);
        if (stride && stride != run)
            break;
        run *= stride ? axis->lanes : 1;
    }
    return run >= min64(side->run, COALESCED);
}

/* At an edge, a block is stored either whole or not at all. */
static bool blocks_fill(const TileSide *side, const GroupTile *tile) {
    for (int loop = 0; loop < tile->loops; loop++)
        if (side->stride[loop] && tile->count[loop] % tile->block[loop])
            return false;
    return true;
}

void side_stage(TileSide *side, const GroupTile *tile, int padding) {
    int64_t spare_word = side->is_dst && side->is_unaligned; /* is read, and shifted out */
    int64_t bytes = (side->units + spare_word) * side->unit + (int64_t)padding * side->slot;
    for (int loop = 0; loop <= tile->loops; loop++)
        side->staged[loop] = side->stride[loop];
    for (int i = side->in_run; i < side->ordered; i++) {
        side->staged[side->order[i]] = bytes;
        bytes *= tile->extent[side->order[i]];
    }
    side->staged_bytes = ceil_div(bytes, BANK_ROW) * BANK_ROW;
}

static void measure_invocations(GroupTile *tile, int64_t limit) {
    int64_t wanted = max64(tile_bytes(tile, false), tile_bytes(tile, true)) / FAIR_SHARE;
    tile->invocations = limit;
    for (int team = 0; team < tile->member_count; team += tile->team_size) {
        TileWalk walk;
        walk_blocks(&walk, tile, team);
        wanted = max64(wanted, walk.lanes);
    }
    tile->invocations = min64(ceil_div(wanted, WARP) * WARP, limit);
}

bool tile_measure(GroupTile *tile, const int widths[2], int64_t invocations) {
    TileSide *const stop = tile->sides + tile->side_count;
    for (TileSide *side = tile->sides; side < stop; side++) {
        measure_runs(side, tile);
        measure_units(side, tile);
        if (!measure_slot(side, tile, widths[side->is_dst]))
            return false;
        side->is_staged = side->is_unaligned || (side->is_dst && !blocks_fill(side, tile));
    }
    measure_invocations(tile, invocations);
    for (int team = 0; team < tile->member_count; team += tile->team_size) {
        TileWalk walk;
        walk_blocks(&walk, tile, team);
        for (TileSide *side = tile->sides; side < stop; side++)
            side->is_staged |= team_uses(tile, team, side) && !coalesces(side, &walk);
    }
    for (TileSide *side = tile->sides; side < stop; side++) {
        if (!side->is_staged) /* then the blocks access the tensor themselves */
            side->unit = side->slot;
        side->stride[tile->loops] = side->unit;
        side->staged_bytes = 0;
        if (side->is_staged)
            side_stage(side, tile, 0);
    }
    return true;
}

int64_t tile_count(const GroupTile *tile) {
    int64_t tiles = 1;
    for (int loop = 0; loop < tile->outer; loop++)
        tiles *= ceil_div(tile->count[loop], tile->extent[loop]);
    return tiles;
}

int64_t tile_shared_bytes(const GroupTile *tile) {
    int64_t bytes = 0;
    for (int i = 0; i < tile->side_count; i++)
        bytes += tile->sides[i].staged_bytes;
    return bytes;
}

int64_t tile_bytes(const GroupTile *tile, bool is_dst) {
    int64_t bytes = 0;
    for (const TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++)
        bytes += side->is_dst == is_dst ? side->rows * max64(side->run, WORD) : 0;
    return bytes;
}
