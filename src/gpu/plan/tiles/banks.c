/* Shared memory has 32 banks of a word, and accesses that meet in a bank take turns. A staged side
 * is accessed along its runs and across them, so its layout is found by trying: some warps'
 * addresses are worked out for each padding of the rows and each swizzle. */
#include "base/arith.h"
#include "base/bits.h"
#include "gpu/plan/tiles/walk.h"

enum { SAMPLES = 4 /* of each walk */, LAST_SHIFT = 10 };

/* The slots that a warp accesses in one instruction, and how many instructions that stands for. */
typedef struct {
    int32_t slots[WARP];
    int64_t count, weight;
} BankSample;

/* Of different warps, rounds and slots. */
static void sample_walk(BankSample *samples, const TileSide *side, const TileWalk *walk,
                        const BlockSlots *slots) {
    int64_t warps = ceil_div(walk->lanes, WARP);
    for (int i = 0; i < SAMPLES; i++) {
        int64_t first = i * warps / SAMPLES * WARP, round = i % walk->rounds;
        int64_t slot = slots->slots[(i * slots->count / SAMPLES + i) % slots->count];
        samples[i] = (BankSample){.count = min64(walk->lanes - first, WARP),
                                  .weight = slots->count * walk->rounds * warps};
        for (int lane = 0; lane < samples[i].count; lane++)
            samples[i].slots[lane] =
                (int32_t)(slot + walk_offset(walk, side->staged, first + lane, round) / side->slot);
    }
}

/* Wide accesses are served to so many invocations at a time as fill the banks once. */
static int64_t count_conflicts(const BankSample *sample, int banks, const int *swizzle) {
    int64_t conflicts = 0;
    for (int first = 0; first < sample->count; first += banks) {
        int32_t last[WARP] = {0}, turns[WARP] = {0}, worst = 1;
        for (int lane = first; lane < min64(first + banks, sample->count); lane++) {
            int32_t slot = sample->slots[lane], bank = slot;
            for (int i = 0; i < 2 && swizzle[i]; i++)
                bank ^= slot >> swizzle[i];
            bank &= banks - 1;
            turns[bank] += !turns[bank] || last[bank] != slot; /* one slot is broadcast */
            last[bank] = slot;
            worst = turns[bank] > worst ? turns[bank] : worst;
        }
        conflicts += worst - 1;
    }
    return conflicts * sample->weight;
}

static int take_samples(BankSample *samples, const GroupTile *tile, const TileSide *side) {
    TileWalk walk;
    BlockSlots slots = {{0, 1, 2, 3}, side->unit / side->slot};
    walk_runs(&walk, tile, side, side->units);
    sample_walk(samples, side, &walk, &slots);
    int count = SAMPLES;
    for (int team = 0; team < tile->member_count; team += tile->team_size) {
        if (!block_slots(&slots, tile, team, side) || !slots.count)
            continue;
        walk_blocks(&walk, tile, team);
        sample_walk(samples + count, side, &walk, &slots);
        count += SAMPLES;
    }
    return count;
}

typedef struct {
    int padding, swizzle[2];
    int64_t cost;
} BankLayout;

/* Each shift costs instructions, so it has to do strictly better. */
static void try_swizzles(BankLayout *best, const GroupTile *tile, const TileSide *side,
                         int padding) {
    BankSample samples[SAMPLES * (MAX_MEMBERS + 1)];
    int count = take_samples(samples, tile, side), banks = BANK_ROW / side->slot;
    int first_shift = trailing_zeros((uint64_t)banks);
    for (int i = 0; i < (LAST_SHIFT + 1) * (LAST_SHIFT + 1); i++) {
        int low = i % (LAST_SHIFT + 1), high = i / (LAST_SHIFT + 1);
        BankLayout layout = {padding, {low, high}, !!low + !!high};
        if ((low && low < first_shift) || (high && (!low || high <= low)))
            continue;
        for (int sample = 0; sample < count && layout.cost < best->cost; sample++)
            layout.cost += 3 * count_conflicts(&samples[sample], banks, layout.swizzle);
        *best = layout.cost < best->cost ? layout : *best;
    }
}

void tile_spread_banks(GroupTile *tile, const Limits *limits) {
    for (TileSide *side = tile->sides; side < tile->sides + tile->side_count; side++) {
        if (!side->is_staged)
            continue;
        BankLayout best = {.cost = INT64_MAX};
        for (int padding = 0; padding < (side->rows > 1 ? 4 : 1); padding++) {
            side_stage(side, tile, padding);
            if (tile_shared_bytes(tile) <= max_shared_bytes(limits))
                try_swizzles(&best, tile, side, padding);
        }
        side_stage(side, tile, best.padding);
        side->swizzle[0] = best.swizzle[0];
        side->swizzle[1] = best.swizzle[1];
    }
}
