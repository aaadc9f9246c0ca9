/* Choosing the leaves of a sweep, its blocks, and what it prefetches. */
#include "cpu/sweep.h"

enum {
    BLOCK_BYTES = 8192,
    STREAMED_BLOCK_BYTES = 2048, /* short turns let reads and writes overlap */
    MEMBER_BYTES = 1024,         /* of a block, on average, to be worth a call for each member */

    PREFETCH_DISTANCE = 4096,
    SHORTEST_PREFETCHED = 256,     /* the bytes in a row: shorter ones are left to the hardware */
    LONGEST_PREFETCHED = 32 << 10, /* and longer ones are not fetched a whole row ahead */
};

/* The first that fits wins. The last fits every group that shares its destination. */
static const Leaf *const leaves[] = {&run_leaf,        &fill_leaf,         &reverse_leaf,
                                     &interleave_leaf, &deinterleave_leaf, &shuffle_leaf,
                                     &move_leaf};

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

static bool is_plain_copy(const Sweep *sweep) {
    return sweep->part_count == 1 && sweep->parts->leaf == &run_leaf;
}

/* A whole row if that is not much more; or else whole lines, whatever the items. */
static int64_t items_in_block(Group group, int64_t bytes) {
    enum { VECTOR_ITEMS = CACHE_LINE };
    int64_t items = ceil_div(max64(bytes, (int64_t)MEMBER_BYTES * min64(group.count, MAX_PLANES)),
                             group_width(group));
    if (group.members->dims->count < 2 * items)
        return group.members->dims->count;
    return items < VECTOR_ITEMS ? items : items - items % VECTOR_ITEMS;
}

/* Rows that are not prefetched need no block each. */
static int64_t rows_in_block(const Sweep *sweep, const Task *task) {
    Group group = task->group;
    int64_t bytes = group.members->dims->count * sweep->parts->width;
    bool possible =
        sweep->part_count == 1 && sweep->parts->leaf->takes_rows && group.members->rank > 1;
    for (int m = 0; possible && m < group.count; m++)
        possible = group.members[m].dims[1].stride[DST] == bytes;
    bool is_short = task->distance == IN_NEAR_CACHE ||
                    group.members->dims->count * group_width(group) < SHORTEST_PREFETCHED;
    return possible && is_short ? max64(STREAMED_BLOCK_BYTES / bytes, 1) : 1;
}

/* Gives each destination an outlet, if all are worth streaming and there is room. */
static bool choose_outlets(Sweep *sweep, Group group, int64_t block) {
    int64_t widest = 0, count = group.shared == SRC ? group.count : 1;
    for (const Part *part = sweep->parts; part < sweep->parts + sweep->part_count; part++) {
        if (part->leaf == &run_leaf ||
            copy_destination_run(part->group.members, part->width) < SHORTEST_STREAMED)
            return false;
        widest = max64(widest, part->width);
    }
    int64_t capacity = ceil_div(block * widest + OUTLET_SLACK, CACHE_LINE) * CACHE_LINE;
    if (count > MAX_OUTLETS || count * capacity > STAGING_BYTES)
        return false;
    sweep->outlet_count = (int)count;
    sweep->outlet_capacity = capacity;
    return true;
}

/* One feed for each set of members that read side by side. */
static void find_feeds(Sweep *sweep, Group group) {
    for (const Copy *copy = group.members; copy < group.members + group.count; copy++) {
        Feed *feed = sweep->feeds, *stop = feed + sweep->feed_count;
        while (feed < stop && !copies_read_together(feed->copy, copy))
            feed++;
        if (feed == sweep->feeds + MAX_PLANES)
            return;
        if (feed == stop)
            sweep->feeds[sweep->feed_count++] = (Feed){copy, 0};
        int64_t high = max64(feed->copy->offset[SRC] + feed->width, copy->offset[SRC] + copy->size);
        feed->copy = copy->offset[SRC] < feed->copy->offset[SRC] ? copy : feed->copy;
        feed->width = high - feed->copy->offset[SRC];
    }
}

static void choose_prefetching(Sweep *sweep, const Task *task) {
    const Copy *first = task->group.members;
    int64_t width = group_width(task->group), row_bytes = first->dims->count * width;
    bool streams = sweep->outlet_count || (is_plain_copy(sweep) && task_may_stream(task));
    if (task->distance == IN_NEAR_CACHE || row_bytes < SHORTEST_PREFETCHED ||
        (is_plain_copy(sweep) && !streams))
        return;
    find_feeds(sweep, task->group);
    sweep->feeds_stream = streams && sweep->feed_count == 1 && feed_is_dense(sweep->feeds);

    /* The hardware follows what one leaf reads straight upwards. */
    int kept = 0;
    for (const Feed *feed = sweep->feeds; feed < sweep->feeds + sweep->feed_count; feed++)
        if (sweep->feeds_stream || sweep->part_count > 1 || !feed_is_dense(feed) ||
            feed->copy->dims->stride[SRC] < 0)
            sweep->feeds[kept++] = *feed;
    sweep->feed_count = kept;

    int64_t items = ceil_div(PREFETCH_DISTANCE, width);
    if (first->rank > 1 && row_bytes <= LONGEST_PREFETCHED)
        sweep->rows_ahead = ceil_div(items, first->dims->count) + (first->dims->stride[SRC] < 0);
    else
        sweep->items_ahead = is_plain_copy(sweep) ? items : max64(items, sweep->block);
}

static bool prepare(Task *task, Arena *arena) {
    Sweep *sweep = ARENA_NEW(arena, Sweep, 1);
    if (!sweep || !choose_parts(sweep, task, arena))
        return false;
    sweep->rows = rows_in_block(sweep, task);
    sweep->block = items_in_block(task->group, STREAMED_BLOCK_BYTES);
    if (!task_may_stream(task) || !choose_outlets(sweep, task->group, sweep->rows * sweep->block))
        sweep->block = items_in_block(task->group, BLOCK_BYTES);
    task_tile_by_items(task, group_items(task->group), group_width(task->group), sweep->block);
    if (is_plain_copy(sweep))
        sweep->block = INT64_MAX;

    sweep->realigns = sweep->part_count == 1 && sweep->parts->leaf == &reverse_leaf &&
                      task->group.members->dims->count / 4 >= sweep->block;
    if (STEERS_CACHE)
        choose_prefetching(sweep, task);
    task->detail = sweep;
    return true;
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
    if (sweep->outlet_count || (is_plain_copy(sweep) && task_may_stream(task)))
        text_add(text, ", streamed");
}

const Strategy sweep_strategy = {NULL, prepare, sweep_run, explain};
