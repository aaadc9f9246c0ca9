#include "gpu/plan/tiles/walk.h"

#include "base/arith.h"
#include "base/bits.h"

static void add_axis(TileWalk *walk, int loop, int64_t count, int64_t step) {
    if (count > 1)
        walk->axes[walk->rank++] = (WalkAxis){.loop = loop, .count = count, .step = step};
}

/* The fastest axes go to the invocations, and the rest to the rounds. The axis that is divided
 * between them is divided evenly, unless it is the first: its rounds should start on sectors. */
static void share_out(TileWalk *walk, int64_t invocations) {
    walk->lanes = walk->rounds = 1;
    for (WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++) {
        int64_t room = invocations / walk->lanes, rounds = ceil_div(axis->count, room);
        axis->lanes = axis == walk->axes ? min64(axis->count, room) : ceil_div(axis->count, rounds);
        axis->lane_weight = walk->lanes;
        axis->round_weight = walk->rounds;
        walk->lanes *= axis->lanes;
        walk->rounds *= rounds;
    }
}

void walk_blocks(TileWalk *walk, const GroupTile *tile, int team) {
    const TileSide *lead = member_side(tile, &tile->members[team], tile->led_by_dst);
    LoopSet left = 0;
    for (int i = team; i < team + tile->team_size; i++)
        left |= tile->members[i].loops;
    walk->rank = 0;
    for (int loop; left; left &= ~((LoopSet)1 << loop)) {
        uint64_t least = 0;
        loop = -1;
        for (int i = tile->loops; i--;) {
            uint64_t key = (uint64_t)abs64(lead->stride[i]) - 1; /* a broadcast comes last */
            if (has_loop(left, i) && (loop < 0 || key < least))
                loop = i, least = key;
        }
        add_axis(walk, loop, tile->extent[loop] / tile->block[loop], tile->block[loop]);
    }
    share_out(walk, tile->invocations);
}

void walk_runs(TileWalk *walk, const GroupTile *tile, const TileSide *side, int64_t units) {
    walk->rank = 0;
    add_axis(walk, tile->loops, units, 1);
    for (int i = side->in_run; i < side->ordered; i++)
        add_axis(walk, side->order[i], tile->extent[side->order[i]], 1);
    share_out(walk, tile->invocations);
}

int64_t walk_round_index(const WalkAxis *axis, int64_t round) {
    return round / axis->round_weight % ceil_div(axis->count, axis->lanes) * axis->lanes;
}

int64_t walk_offset(const TileWalk *walk, const int64_t *stride, int64_t lane, int64_t round) {
    int64_t offset = 0;
    for (const WalkAxis *axis = walk->axes; axis < walk->axes + walk->rank; axis++)
        offset += (lane / axis->lane_weight % axis->lanes + walk_round_index(axis, round)) *
                  axis->step * stride[axis->loop];
    return offset;
}

int64_t block_offset(const GroupTile *tile, const TileMember *member, const int64_t *stride,
                     int64_t element) {
    int64_t offset = 0;
    for (int i = tile->loops; element && i--;) {
        if (has_loop(member->loops, i) && tile->block[i] > 1) {
            offset += element % tile->block[i] * stride[i];
            element /= tile->block[i];
        }
    }
    return offset;
}

int64_t block_place(const GroupTile *tile, const TileMember *member, bool is_dst, int64_t element) {
    const TileSide *side = member_side(tile, member, is_dst);
    return side->corner + member->offsets[is_dst] +
           block_offset(tile, member, side->is_staged ? side->staged : side->stride, element);
}

int slots_find(const BlockSlots *slots, int64_t slot) {
    int at = slots->count - 1;
    while (at >= 0 && slots->slots[at] != slot)
        at--;
    return at;
}

bool block_slots(BlockSlots *slots, const GroupTile *tile, int team, const TileSide *side) {
    int shift = trailing_zeros((uint64_t)side->slot);
    slots->count = 0;
    for (int i = team; i < team + tile->team_size; i++) {
        const TileMember *member = &tile->members[i];
        if (member_side(tile, member, side->is_dst) != side)
            continue;
        for (int64_t n = 0, count = member_elements(member, tile->block); n < count; n++) {
            int64_t first = block_place(tile, member, side->is_dst, n);
            int64_t last = (first + member->sizes[side->is_dst] - 1) >> shift;
            for (int64_t slot = first >> shift; slot <= last; slot++) {
                if (slots_find(slots, slot) >= 0)
                    continue;
                if (slots->count == MAX_BLOCK_BYTES >> shift)
                    return false;
                slots->slots[slots->count++] = slot;
            }
        }
    }
    return true;
}

bool team_uses(const GroupTile *tile, int team, const TileSide *side) {
    for (int i = team; i < team + tile->team_size; i++)
        if (member_side(tile, &tile->members[i], side->is_dst) == side)
            return true;
    return false;
}
