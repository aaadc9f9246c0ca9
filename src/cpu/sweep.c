#include "cpu/sweep.h"

#include <stdlib.h>
#define TUNE(name, value) (getenv(name) ? atoi(getenv(name)) : (value))

enum {
    TILE_BYTES = 64 << 10,
    MAX_OUTLETS = MAX_PLANES,
    STREAMED_RUN = 4 * CACHE_LINE, /* a shorter run of the destination is too much edge */
};

/* The first that fits wins. The last fits every group that shares its destination. */
static const Leaf *const leaves[] = {&run_leaf,          &reverse_leaf, &interleave_leaf,
                                     &deinterleave_leaf, &shuffle_leaf, &move_leaf};

typedef struct {
    const Part *parts;
    int part_count;
    int64_t items, tile, block; /* in all, in a tile, and at most in a block */
    int outlet_count;           /* 0 to write in place */
    int64_t outlet_capacity;
} Sweep;

/* Leaves `part->leaf` NULL if none fits. */
static bool part_init(Part *part, Group group, const Kernels *kernels, Arena *arena) {
    const Copy *first = group.members;
    *part = (Part){.group = group};
    if (group.shared == SRC)
        part->width = first->size;
    else if (group_is_packed(group) && group_width(group) == first->dims->stride[DST])
        part->width = first->dims->stride[DST];

    for (int i = 0; i < COUNT_OF(leaves) && !part->leaf; i++)
        if (leaves[i]->fits(part, kernels))
            part->leaf = leaves[i];
    return !part->leaf || !part->leaf->prepare || part->leaf->prepare(part, arena);
}

/* The whole group is one part if a leaf takes it, and otherwise each member is. */
static bool choose_parts(Sweep *sweep, const Task *task, Arena *arena) {
    Part whole;
    if (!part_init(&whole, task->group, task->kernels, arena))
        return false;
    sweep->part_count = whole.leaf ? 1 : task->group.count;
    Part *parts = ARENA_NEW(arena, Part, sweep->part_count);
    sweep->parts = parts;
    if (parts && whole.leaf)
        *parts = whole;
    for (int m = 0; parts && !whole.leaf && m < task->group.count; m++)
        if (!part_init(&parts[m], (Group){task->group.members + m, 1, DST}, task->kernels, arena))
            return false;
    return parts != NULL;
}

/* The bytes that a part writes one after the other. */
static int64_t destination_run(const Part *part) {
    const Copy *copy = part->group.members;
    int64_t bytes = part->width;
    for (int i = 0; i < copy->rank && copy->dims[i].stride[DST] == bytes; i++)
        bytes *= copy->dims[i].count;
    return bytes;
}

static void choose_blocks(Sweep *sweep, const Task *task) {
    int64_t width = group_width(task->group), members = task->group.count;
    /* A block stays in the first cache, unless that would leave each member too little to do. */
    int64_t fewest = clamp64(TUNE("CALL", 512) * members / width, 1, TUNE("FEW", 32));
    sweep->block = max64(TUNE("BLOCK", 4096) / width, fewest);
    if (sweep->block >= CACHE_LINE)
        sweep->block -= sweep->block % CACHE_LINE;

    int64_t widest = 0;
    bool streams = task_may_stream(task) && TUNE("OUTLET", 1);
    for (const Part *part = sweep->parts; part < sweep->parts + sweep->part_count; part++) {
        widest = max64(widest, part->width);
        streams &= part->leaf != &run_leaf && destination_run(part) >= STREAMED_RUN;
    }
    int64_t outlets = task->group.shared == SRC ? min64(members, MAX_OUTLETS) : 1;
    int64_t capacity = ceil_div(sweep->block * widest + OUTLET_SLACK, CACHE_LINE) * CACHE_LINE;
    if (streams && outlets * capacity <= STAGING_BYTES &&
        (members <= MAX_OUTLETS || outlets == 1)) {
        sweep->outlet_count = (int)outlets;
        sweep->outlet_capacity = capacity;
    }
    sweep->tile = max64(TILE_BYTES / width / sweep->block, 1) * sweep->block;
    if (sweep->part_count == 1 && sweep->parts->leaf == &run_leaf)
        sweep->block = INT64_MAX;
}

static bool prepare(Task *task, Arena *arena) {
    Sweep *sweep = ARENA_NEW(arena, Sweep, 1);
    if (!sweep || !choose_parts(sweep, task, arena))
        return false;
    choose_blocks(sweep, task);
    sweep->items = dims_items(task->group.members->dims, task->group.members->rank);
    task->tiles = ceil_div(sweep->items, sweep->tile);
    task->detail = sweep;
    return true;
}

INLINE void run_blocks(const Task *task, const Buffers *buffers, int64_t item, int64_t stop,
                       Outlet *outlets) {
    const Sweep *sweep = task->detail;
    const Copy *first = task->group.members;
    int64_t index[MAX_DIMS];
    index_seek(index, first->dims, first->rank, item);
    Block block = {task->kernels, buffers, index, 0, task_may_stream(task), NULL};
    for (; item < stop; item += block.count) {
        block.count = min64(min64(first->dims->count - index[0], stop - item), sweep->block);
        for (int i = 0; i < sweep->part_count; i++) {
            block.outlets = outlets ? outlets + i : NULL;
            sweep->parts[i].leaf->run(&sweep->parts[i], &block);
        }
        index_advance(index, first->dims, first->rank, block.count);
    }
}

static NOINLINE void run_streamed(const Task *task, const Buffers *buffers, int64_t item,
                                  int64_t stop) {
    const Sweep *sweep = task->detail;
    _Alignas(CACHE_LINE) uint8_t buffer[STAGING_BYTES];
    Outlet outlets[MAX_OUTLETS];
    for (int i = 0; i < sweep->outlet_count; i++)
        outlets[i] = (Outlet){buffer + i * sweep->outlet_capacity, sweep->outlet_capacity, NULL, 0};
    run_blocks(task, buffers, item, stop, outlets);
    for (int i = 0; i < sweep->outlet_count; i++)
        outlet_flush(&outlets[i], task->kernels);
}

static void run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Sweep *sweep = task->detail;
    int64_t item = first_tile * sweep->tile;
    int64_t stop = stop_tile == task->tiles ? sweep->items : stop_tile * sweep->tile;
    if (sweep->outlet_count)
        run_streamed(task, buffers, item, stop);
    else
        run_blocks(task, buffers, item, stop, NULL);
}

static void explain(const Task *task, Text *text) {
    const Sweep *sweep = task->detail;
    const char *joint = "";
    for (int i = 0; i < COUNT_OF(leaves); i++) {
        bool used = false;
        for (int p = 0; p < sweep->part_count; p++)
            used |= sweep->parts[p].leaf == leaves[i];
        if (used) {
            text_add(text, "%s%s", joint, leaves[i]->name);
            joint = " and ";
        }
    }
    if (sweep->outlet_count || (sweep->parts->leaf == &run_leaf && task_may_stream(task)))
        text_add(text, ", streamed");
}

static bool fits(Group group) {
    (void)group;
    return true;
}

const Strategy sweep_strategy = {fits, prepare, run, explain};
