/* Running the blocks of a sweep. */
#include "cpu/sweep.h"

/* The lowest byte to prefetch for a block, from its start. Memory is fastest when lines are asked
 * for in rising order, so a later row is fetched from its bottom up, whichever way it will be read.
 */
INLINE int64_t offset_ahead(const Sweep *sweep, const Copy *copy, const Block *block) {
    int64_t step = copy->dims->stride[SRC];
    if (!sweep->rows_ahead)
        return (sweep->items_ahead + (step < 0 ? block->count - 1 : 0)) * step;
    int64_t items = step < 0 ? copy->dims->count - 1 - 2 * block->index[0] : 0;
    int64_t offset = items * step;
    for (int i = 1; i < copy->rank; i++)
        offset += (block->later[i] - block->index[i]) * copy->dims[i].stride[SRC];
    return offset;
}

INLINE void prefetch_feed(const Sweep *sweep, const Feed *feed, const Block *block) {
    const uint8_t *start = block_start(block, feed->copy, SRC);
    int64_t at = offset_ahead(sweep, feed->copy, block),
            step = abs64(feed->copy->dims->stride[SRC]);
    if (feed_is_dense(feed)) {
        prefetch_range(start, at, at + block->count * step);
        return;
    }
    int64_t bytes = feed->width > CACHE_LINE ? feed->width + CACHE_LINE - 1 : 1;
    for (int64_t i = 0; i < block->count; i++, at += step)
        prefetch_range(start, at, at + bytes);
}

INLINE void run_parts(const Sweep *sweep, Block *block, Outlet *outlets) {
    for (int i = 0; i < sweep->part_count; i++) {
        block->outlets = outlets ? outlets + i : NULL;
        sweep->parts[i].leaf->run(&sweep->parts[i], block);
    }
}

/* What the stream kernel does not get to, in a block that streams little, is asked for at once. */
INLINE void run_parts_feeding_stream(const Sweep *sweep, Block *block, Outlet *outlets) {
    const Copy *copy = sweep->feeds->copy;
    uint8_t *start = block_start(block, copy, SRC);
    int64_t at = offset_ahead(sweep, copy, block);
    int64_t stop = at + block->count * abs64(copy->dims->stride[SRC]);
    const Span span = {at, stop};
    Lookahead *ahead = block->ahead;
    *ahead = lookahead_over(start, &span, 1, PREFETCH_STEP);
    run_parts(sweep, block, outlets);
    look_ahead(ahead, stop - at + CACHE_LINE);
}

/* A block that starts inside a line of the destination ends with it, so that the next are whole
 * lines. */
INLINE int64_t count_to_line(const Block *block, const Copy *copy, int64_t width) {
    int64_t head = to_next_line(block_start(block, copy, DST));
    for (int64_t bytes = head; head && bytes / CACHE_LINE < 3 && bytes <= block->count * width;
         bytes += CACHE_LINE)
        if (bytes % width == 0)
            return bytes / width;
    return block->count;
}

INLINE void run_blocks(const Task *task, const Buffers *buffers, Range items, Outlet *outlets) {
    const Sweep *sweep = task->detail;
    const Copy *first = task->group.members;
    int64_t index[MAX_DIMS], later[MAX_DIMS];
    index_seek(index, first->dims, first->rank, items.first);
    if (sweep->rows_ahead)
        index_seek(later, first->dims, first->rank,
                   items.first + sweep->rows_ahead * first->dims->count);
    Block block = {task->kernels,         buffers, index,        later, 0, 1,
                   task_may_stream(task), NULL,    &NO_LOOKAHEAD};
    for (int64_t left = items.count; left; left -= block.rows * block.count) {
        block.count = min64(min64(first->dims->count - index[0], left), sweep->block);
        if (outlets && sweep->realigns)
            block.count = count_to_line(&block, first, sweep->parts->width);
        if (sweep->rows > 1)
            block.rows = block.count < first->dims->count
                             ? 1
                             : min64(min64(sweep->rows, first->dims[1].count - index[1]),
                                     left / block.count);
        if (STEERS_CACHE && sweep->feeds_stream) {
            run_parts_feeding_stream(sweep, &block, outlets);
        } else {
            for (int i = 0; STEERS_CACHE && i < sweep->feed_count; i++)
                prefetch_feed(sweep, &sweep->feeds[i], &block);
            run_parts(sweep, &block, outlets);
        }
        if (buffers->ahead)
            look_ahead(buffers->ahead, block.rows * block.count * task->bytes / task->items);
        if (block.rows > 1)
            index[1] += block.rows - 1;
        index_advance(index, first->dims, first->rank, block.count);
        if (sweep->rows_ahead)
            index_advance(later, first->dims, first->rank, block.count);
    }
}

static NOINLINE void run_with_outlets(const Task *task, const Buffers *buffers, Range items) {
    const Sweep *sweep = task->detail;
    _Alignas(CACHE_LINE) uint8_t buffer[STAGING_BYTES];
    Outlet outlets[MAX_OUTLETS];
    for (int i = 0; i < sweep->outlet_count; i++)
        outlets[i] = (Outlet){.buffer = buffer + i * sweep->outlet_capacity,
                              .capacity = sweep->outlet_capacity};
    run_blocks(task, buffers, items, outlets);
    for (int i = 0; i < sweep->outlet_count; i++)
        outlet_flush(&outlets[i], task->kernels, &NO_LOOKAHEAD);
}

void sweep_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Sweep *sweep = task->detail;
    Range items = task_items(task, first_tile, stop_tile);
    if (STEERS_CACHE && sweep->outlet_count)
        run_with_outlets(task, buffers, items);
    else
        run_blocks(task, buffers, items, NULL);
}
