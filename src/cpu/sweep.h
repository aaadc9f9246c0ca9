/* A sweep walks a group's items in order, a block at a time. Each part of the group has a leaf,
 * which moves its share of the block. */
#pragma once

#include "cpu/leaf.h"

enum { MAX_OUTLETS = MAX_PLANES };

/* Something to prefetch: `width` bytes of each item, from where a member reads. */
typedef struct {
    const Copy *copy;
    int64_t width;
} Feed;

typedef struct {
    const Part *parts;
    int part_count;
    int64_t block; /* the most items in one */
    int64_t rows;  /* and the most rows */

    int outlet_count; /* 0 to write in place */
    int64_t outlet_capacity;
    bool realigns; /* its rows are long, and its leaf streams whole lines by itself */

    Feed feeds[MAX_PLANES];
    int feed_count;
    bool feeds_stream;               /* the one feed is left to the stream kernel */
    int64_t rows_ahead, items_ahead; /* how far on to prefetch; one of them is 0 */
} Sweep;

void sweep_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);

/* Whether it leaves no line unread between one item and the next. */
static inline bool feed_is_dense(const Feed *feed) {
    return abs64(feed->copy->dims->stride[SRC]) < feed->width + CACHE_LINE;
}
