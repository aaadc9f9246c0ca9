/* The leaf for any short pattern: swapped channels or bytes, a stride of a few elements, a concat
 * of narrow parts. Each 16 bytes of the result are picked from a few loads, by masks computed here.
 */
#include "cpu/leaf.h"

enum { MAX_STORES = LONGEST_PATTERN / SHUFFLE_BYTES, UNUSED = 0x80 };

typedef struct {
    int member;     /* the load is relative to this one's element */
    int64_t offset; /* from that element in a round's first item */
    uint8_t mask[SHUFFLE_BYTES];
} Load;

typedef struct {
    int64_t offset; /* in the round */
    int load_count;
    Load loads[MAX_PICKS];
} Store;

/* A round is several narrow items in one store, or one wide item in several. */
typedef struct Pattern {
    int64_t items; /* in a round */
    int store_count;
    Store stores[MAX_STORES];
    int64_t head, tail; /* items at the ends of a row, where a load could leave the row */
} Pattern;

typedef struct {
    int member;
    int64_t offset; /* in its buffer */
} Origin;

static Origin origin_of(const Part *part, int64_t byte) {
    const Copy *copy = part->group.members;
    int64_t within = byte % part->width;
    for (; within >= copy->size; copy++)
        within -= copy->size;
    return (Origin){(int)(copy - part->group.members),
                    copy->offset[SRC] + byte / part->width * copy->dims->stride[SRC] + within};
}

/* Whether two members keep their distance throughout. */
static bool move_together(const Part *part, int a, int b) {
    const Copy *members = part->group.members;
    return members[a].buffer[SRC] == members[b].buffer[SRC] &&
           copies_have_same_strides(&members[a], &members[b]);
}

/* Covers `bytes` of a store with loads, each from the lowest byte that is still wanted. */
static bool plan_store(Store *store, const Part *part, int bytes) {
    Origin origins[SHUFFLE_BYTES];
    for (int i = 0; i < bytes; i++)
        origins[i] = origin_of(part, store->offset + i);
    for (unsigned wanted = (1U << bytes) - 1; wanted; store->load_count++) {
        if (store->load_count == MAX_PICKS)
            return false;
        Origin lowest = origins[__builtin_ctz(wanted)];
        unsigned related = 0;
        for (int i = 0; i < bytes; i++) {
            if (wanted >> i & 1 && move_together(part, lowest.member, origins[i].member)) {
                related |= 1U << i;
                lowest = origins[i].offset < lowest.offset ? origins[i] : lowest;
            }
        }
        Load *load = &store->loads[store->load_count];
        load->member = lowest.member;
        load->offset = lowest.offset - part->group.members[lowest.member].offset[SRC];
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
static bool plan_margins(Pattern *pattern, const Part *part) {
    for (int m = 0; m < part->group.count; m++) {
        int64_t step = part->group.members[m].dims->stride[SRC];
        if (!step &&
            part->group.members[m].buffer[SRC] < SCRATCH) /* a constant has bytes to spare */
            continue;
        if (!step || abs64(step) > 4 * (int64_t)LONGEST_PATTERN)
            return false;
        int64_t *margin = step > 0 ? &pattern->tail : &pattern->head;
        *margin = max64(*margin, ceil_div(SHUFFLE_BYTES - 1, abs64(step)));
    }
    return part->group.members->dims->count >= 2 * (pattern->head + pattern->tail + pattern->items);
}

/* False if there is no such pattern, or if moving each element would do as well. */
static bool plan_pattern(Pattern *pattern, const Part *part) {
    int64_t items = max64(SHUFFLE_BYTES / part->width, 1), bytes = items * part->width;
    *pattern = (Pattern){.items = items, .store_count = (int)ceil_div(bytes, SHUFFLE_BYTES)};
    if (!plan_margins(pattern, part))
        return false;
    int64_t loads = 0;
    for (int i = 0; i < pattern->store_count; i++) {
        Store *store = &pattern->stores[i];
        store->offset = clamp64(bytes - SHUFFLE_BYTES, 0, (int64_t)i * SHUFFLE_BYTES);
        if (!plan_store(store, part, (int)min64(bytes, SHUFFLE_BYTES)))
            return false;
        loads += store->load_count;
    }
    return loads + pattern->store_count < 2 * items * part->group.count;
}

static bool fits(const Part *part, const Kernels *kernels) {
    Pattern pattern;
    return kernels->fast_shuffle && part->group.shared == DST && part->width &&
           part->width <= LONGEST_PATTERN && plan_pattern(&pattern, part);
}

static bool prepare(Part *part, Arena *arena) {
    Pattern *pattern = ARENA_NEW(arena, Pattern, 1);
    part->pattern = pattern;
    return pattern && plan_pattern(pattern, part);
}

static void run(const Part *part, const Block *block) {
    const Pattern *pattern = part->pattern;
    const Copy *members = part->group.members;
    uint8_t *target = block_target(block, 0, block_start(block, members, DST), part->width);

    /* A round that falls short of 16 bytes spills into the next item, which is written later. */
    int64_t step = pattern->items * part->width, spill = step < SHUFFLE_BYTES;
    int64_t first = clamp64(pattern->head - block->index[0], 0, block->count);
    int64_t stop =
        min64(block->count - spill, members->dims->count - pattern->tail - block->index[0]);
    int64_t rounds = max64(stop - first, 0) / pattern->items;

    for (int i = 0; rounds && i < pattern->store_count; i++) {
        const Store *store = &pattern->stores[i];
        Pick picks[MAX_PICKS];
        for (int p = 0; p < store->load_count; p++) {
            const Load *load = &store->loads[p];
            const Copy *copy = &members[load->member];
            int64_t stride = copy->dims->stride[SRC];
            picks[p] = (Pick){block_start(block, copy, SRC) + (first * stride + load->offset),
                              pattern->items * stride, load->mask};
        }
        block->kernels->shuffle(target + first * part->width + store->offset, step, picks,
                                store->load_count, rounds);
    }
    move_items(part, block, target, 0, first);
    move_items(part, block, target, first + rounds * pattern->items, block->count);
}

const Leaf shuffle_leaf = {"shuffle", fits, prepare, run, false};
