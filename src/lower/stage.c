/* Staging: a node that would shatter the regions is computed into scratch, in a pass of its own. */
#include "base/arith.h"
#include "base/dtype.h"
#include "lower/lowering.h"

enum { SLOT_ALIGNMENT = 64 };

/* Finds scratch for a new stage, which pass `last_reader` is the last to need. Slots are tried in
 * turn, so this looks at the one whose stage runs latest. Returns -1 when out of memory. */
static int take_slot(Lowering *lowering, int64_t bytes, int last_reader) {
    int slot = lowering->next_slot;
    if (lowering->slot_count && lowering->slots[slot].stage < last_reader) {
        lowering->next_slot = (slot + 1) % lowering->slot_count;
    } else {
        lowering->slots =
            arena_grow(lowering->pool.arena, lowering->slots, lowering->slot_count, sizeof(Slot));
        if (!lowering->slots)
            return -1;
        slot = lowering->slot_count++;
        lowering->slots[slot].bytes = 0;
    }
    lowering->slots[slot].bytes = max64(lowering->slots[slot].bytes, bytes);
    lowering->slots[slot].stage = lowering->stage_count;
    return slot;
}

bool stage_node(Lowering *lowering, const Node *node) {
    RegionList *waiting = &lowering->waiting[node->id];
    int rank = waiting->top->forms - FORM_COORDINATES, last_reader = lowering->stage_count;
    for (const Region *region = waiting->top; region; region = region->next)
        last_reader = (int)min64(last_reader, region->route.pass);

    /* The filler covers the box that the waiting regions read, and packs it in C order. */
    Route route = {.pass = lowering->stage_count, .dst = SCRATCH, .size = dtype_size(node->dtype)};
    Region *filler = region_new(&lowering->pool, route, rank, FORM_COORDINATES + rank);
    if (!filler)
        return false;
    int64_t *origin = region_base(filler) + FORM_COORDINATES;
    int64_t strides[RST_MAX_RANK], bytes = route.size;
    for (int i = rank; i--;) {
        int64_t first = INT64_MAX, last = 0, low, high;
        for (const Region *region = waiting->top; region; region = region->next) {
            region_range(region, FORM_COORDINATES + i, &low, &high);
            first = min64(first, low);
            last = max64(last, high);
        }
        Loop *loop = region_loop(filler, i);
        origin[i] = first;
        loop->count = last - first + 1;
        loop->stride[FORM_COORDINATES + i] = 1;
        loop->stride[FORM_DST] = strides[i] = bytes;
        bytes *= loop->count;
    }

    Stage stage = {.node = node, .slot = take_slot(lowering, bytes, last_reader)};
    if (stage.slot < 0 || !rule_read(lowering, node, SCRATCH, origin, strides, &stage.readers))
        return false;
    lowering->stages =
        arena_grow(lowering->pool.arena, lowering->stages, lowering->stage_count, sizeof(Stage));
    if (!lowering->stages)
        return false;
    lowering->stages[lowering->stage_count++] = stage;
    region_simplify(filler);
    region_push(waiting, filler);
    return true;
}

static int64_t stage_offset(const Lowering *lowering, int stage) {
    return lowering->slots[lowering->stages[stage].slot].offset;
}

bool stage_schedule(Lowering *lowering, Schedule *schedule) {
    Arena *arena = lowering->pool.arena;
    int count = lowering->stage_count;
    *schedule = (Schedule){.passes = ARENA_NEW(arena, Pass, count), .pass_count = count};
    if (!schedule->passes)
        return false;

    for (int i = 0; i < lowering->slot_count; i++) {
        Slot *slot = &lowering->slots[i];
        int64_t *total = &schedule->scratch_bytes;
        if (!checked_add(*total, floor_mod(-*total, SLOT_ALIGNMENT), &slot->offset) ||
            !checked_add(slot->offset, slot->bytes, total))
            return fail(arena->error, RST_ERROR_LIMIT,
                        "plan: the intermediate results overflow the limit of 2^63 - 1 bytes");
    }
    for (int i = 1; i < count; i++) {
        schedule->passes[count - 1 - i].staged = lowering->stages[i].node;
        for (Region *region; (region = region_pop(&lowering->stages[i].readers));) {
            region_base(region)[FORM_SRC] += stage_offset(lowering, i);
            region_push(&lowering->finished, region);
        }
    }
    for (Region *region; (region = region_pop(&lowering->finished));) {
        if (region->route.dst == SCRATCH)
            region_base(region)[FORM_DST] += stage_offset(lowering, region->route.pass);
        region_push(&schedule->passes[count - 1 - region->route.pass].regions, region);
    }
    return true;
}
