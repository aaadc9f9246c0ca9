/* Computing the masks of a shuffle. */
#include "base/bits.h"
#include "cpu/plan/bodies/body.h"

enum { UNUSED = 0x80 };

/* What the calls for a row cost, in loads and stores. A lone member is moved without them. */
enum { ROW_COST = 200 };

typedef struct {
    int member;
    int64_t offset; /* in its buffer */
} ShuffleSource;

static ShuffleSource origin_of(Group group, int64_t byte) {
    const LoopNest *nest = group.members;
    int64_t width = nest->dims->stride[DST], within = byte % width;
    for (; within >= nest->size; nest++)
        within -= nest->size;
    return (ShuffleSource){(int)(nest - group.members),
                           nest->offset[SRC] + byte / width * nest->dims->stride[SRC] + within};
}

/* Whether two members keep their distance throughout. */
static bool move_together(Group group, int a, int b) {
    const LoopNest *members = group.members;
    return members[a].anchor[SRC] == members[b].anchor[SRC] &&
           nests_have_same_strides(&members[a], &members[b]);
}

/* Covers `bytes` of a store with loads, each from the lowest byte that is still wanted. */
static bool plan_store(ShuffleStore *store, Group group, int bytes) {
    ShuffleSource origins[SHUFFLE_BYTES];
    for (int i = 0; i < bytes; i++)
        origins[i] = origin_of(group, store->offset + i);
    for (unsigned wanted = (1U << bytes) - 1; wanted; store->load_count++) {
        if (store->load_count == MAX_PICKS)
            return false;
        ShuffleSource lowest = origins[trailing_zeros(wanted)];
        unsigned related = 0;
        for (int i = 0; i < bytes; i++) {
            if (wanted >> i & 1 && move_together(group, lowest.member, origins[i].member)) {
                related |= 1U << i;
                lowest = origins[i].offset < lowest.offset ? origins[i] : lowest;
            }
        }
        ShuffleLoad *load = &store->loads[store->load_count];
        load->member = lowest.member;
        load->offset = lowest.offset - group.members[lowest.member].offset[SRC];
        for (int i = 0; i < SHUFFLE_BYTES; i++) {
            bool given = related >> i & 1 && origins[i].offset - lowest.offset < SHUFFLE_BYTES;
            load->mask[i] = given ? (uint8_t)(origins[i].offset - lowest.offset) : UNUSED;
            wanted &= ~((unsigned)given << i);
        }
    }
    return true;
}

/* A load starts in an element and reads on upwards: it must end before the row's highest does. Two
 * elements of a row are less than a page apart, so the bytes between them can be read. */
static bool plan_margins(Shuffle *shuffle, Group group) {
    for (int m = 0; m < group.count; m++) {
        int64_t step = group.members[m].dims->stride[SRC];
        if (!step &&
            nest_buffer(&group.members[m], SRC) < SCRATCH) /* a constant has bytes to spare */
            continue;
        if (!step || abs64(step) > 4 * (int64_t)LONGEST_PATTERN)
            return false;
        int64_t *margin = step > 0 ? &shuffle->tail : &shuffle->head;
        *margin = max64(*margin, ceil_div(SHUFFLE_BYTES - 1, abs64(step)));
    }
    return group.members->dims->count >= 2 * (shuffle->head + shuffle->tail + shuffle->items);
}

bool shuffle_plan(Shuffle *shuffle, Group group) {
    int64_t width = group.members->dims->stride[DST];
    if (!group_has_dense_rows(group) || width > LONGEST_PATTERN)
        return false;
    int64_t items = max64(SHUFFLE_BYTES / width, 1), bytes = items * width;
    *shuffle = (Shuffle){.items = items, .store_count = (int)ceil_div(bytes, SHUFFLE_BYTES)};
    if (!plan_margins(shuffle, group))
        return false;
    int64_t loads = 0;
    for (int i = 0; i < shuffle->store_count; i++) {
        ShuffleStore *store = &shuffle->stores[i];
        store->offset = clamp64(bytes - SHUFFLE_BYTES, 0, (int64_t)i * SHUFFLE_BYTES);
        if (!plan_store(store, group, (int)min64(bytes, SHUFFLE_BYTES)))
            return false;
        loads += store->load_count;
    }
    int64_t rounds = (group.members->dims->count - shuffle->head - shuffle->tail) / items;
    int64_t saving =
        2 * items * group.count - loads * (group.count > 1 ? 1 : 2) - shuffle->store_count;
    return saving > 0 && (group.count > 1 || rounds > ROW_COST / saving);
}
