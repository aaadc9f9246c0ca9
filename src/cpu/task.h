/* A task runs a group, or a nest with steps or takes, in tiles that any threads may take in any
 * order. */
#pragma once

#include "base/text.h"
#include "cpu/group.h"
#include "cpu/steps.h"

/* Where the data of a pass is expected to lie, given how much there is. */
typedef enum {
    IN_NEAR_CACHE,
    IN_LAST_CACHE,
    PERHAPS_IN_MEMORY, /* it would fit the last cache, but others use that too */
    IN_MEMORY,
} Distance;

/* Each running task keeps this much of its output on the stack, on the way to the destination. */
enum { STAGING_BYTES = 40 << 10 };

/* A shorter run of the destination is too much edge to be streamed. */
enum { SHORTEST_STREAMED = 4 * CACHE_LINE };

typedef struct {
    int64_t first, count;
} Range;

typedef struct Task {
    const struct Strategy *strategy;
    const Kernels *kernels;
    Group group;        /* with no members if it runs a nest */
    const Steps *steps; /* that follow the copy, which only a transpose allows; or NULL */
    Distance distance;
    int64_t tile_bytes;        /* that the core's own cache holds with ease */
    int64_t bytes;             /* that it writes */
    int64_t tiles;             /* set by the strategy */
    int64_t items, tile_items; /* in all and in a tile, if it tiles by items */
    const void *detail;        /* the strategy's own */
} Task;

typedef struct Strategy {
    /* These two are for groups. The last strategy to be tried needs no `fits`. */
    bool (*fits)(const Task *task);
    bool (*prepare)(Task *task, Arena *arena);
    void (*run)(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);
    void (*explain)(const Task *task, Text *text);
} Strategy;

extern const Strategy blocks_strategy, relay_strategy, transpose_strategy, crowd_strategy,
    sweep_strategy;

static inline bool task_may_stream(const Task *task) {
    return task->distance == IN_MEMORY && kernels_can_stream(task->kernels);
}

/* Makes each tile a range of `items`, each of `width` bytes: some whole blocks. */
static inline void task_tile_by_items(Task *task, int64_t items, int64_t width, int64_t block) {
    enum { TILE_BYTES = 64 << 10 };
    task->items = items;
    task->tile_items = max64(TILE_BYTES / width / block, 1) * block;
    task->tiles = ceil_div(items, task->tile_items);
}

static inline Range task_items(const Task *task, int64_t first_tile, int64_t stop_tile) {
    int64_t first = first_tile * task->tile_items;
    return (Range){first, min64(stop_tile * task->tile_items, task->items) - first};
}
