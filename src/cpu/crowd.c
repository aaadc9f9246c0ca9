/* Many narrow members, as in a concat of a hundred features. There are more streams than the
 * hardware follows, so each member prefetches its own next block, and its share of the common one.
 */
#include "cpu/task.h"

enum {
    NARROW = 256,           /* the most bytes in an average member */
    BLOCK_BYTES = 32 << 10, /* about the first cache */
    FEWEST_ITEMS = 16,      /* in a block, to be worth a call for each member */
};

static bool fits(const Task *task) {
    Group group = task->group;
    int64_t width = group_width(group);
    return group.count > MAX_PLANES && width > LONGEST_PATTERN &&
           width <= (int64_t)NARROW * group.count;
}

static int64_t items_in_block(Group group) {
    return max64(BLOCK_BYTES / group_width(group), FEWEST_ITEMS);
}

static bool prepare(Task *task, Arena *arena) {
    (void)arena;
    task_tile_by_items(task, group_items(task->group), group_width(task->group),
                       items_in_block(task->group));
    return true;
}

static void run_block(const Task *task, const Buffers *buffers, const int64_t *index,
                      int64_t count) {
    const Copy *first = task->group.members;
    End shared = task->group.shared, own = other_end(shared);
    const uint8_t *common = copy_at(first, buffers, index, shared);
    int64_t pitch = first->dims->stride[shared],
            next = pitch > 0 ? count * pitch : 2 * count * pitch;
    for (const Copy *copy = first; copy < first + task->group.count; copy++) {
        uint8_t *start[2] = {copy_at(copy, buffers, index, DST),
                             copy_at(copy, buffers, index, SRC)};
        int64_t bytes = count * copy->size;
        if (STEERS_CACHE && task->distance != IN_NEAR_CACHE) {
            int64_t at = count * copy->dims->stride[own];
            prefetch_range(start[own], at, at + bytes);
            prefetch_range(common, next, next + bytes);
            next += bytes;
        }
        task->kernels->move(start[DST], copy->dims->stride[DST], start[SRC],
                            copy->dims->stride[SRC], count, copy->size);
    }
}

static void run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Copy *first = task->group.members;
    Range items = task_items(task, first_tile, stop_tile);
    int64_t index[MAX_DIMS], block = items_in_block(task->group);
    index_seek(index, first->dims, first->rank, items.first);
    for (int64_t left = items.count, count; left; left -= count) {
        count = min64(min64(first->dims->count - index[0], left), block);
        run_block(task, buffers, index, count);
        index_advance(index, first->dims, first->rank, count);
    }
}

static void explain(const Task *task, Text *text) {
    text_add(text, "move %d narrow parts, %" PRId64 " rows at a time", task->group.count,
             items_in_block(task->group));
}

const Strategy crowd_strategy = {fits, prepare, run, explain};
