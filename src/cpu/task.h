/* A task runs one group, in tiles that any threads may take in any order. */
#pragma once

#include "base/text.h"
#include "cpu/group.h"
#include "kernels/kernels.h"

/* Where the data of a pass is expected to lie, given how much there is. */
typedef enum { IN_NEAR_CACHE, IN_LAST_CACHE, IN_MEMORY } Distance;

/* Each running task keeps this much of its output on the stack, on the way to the destination. */
enum { STAGING_BYTES = 40 << 10 };

typedef struct {
    const struct Strategy *strategy;
    const Kernels *kernels;
    Group group;
    Distance distance;
    int64_t tiles;      /* set by the strategy */
    const void *detail; /* the strategy's own */
} Task;

typedef struct Strategy {
    bool (*fits)(Group group);
    bool (*prepare)(Task *task, Arena *arena);
    void (*run)(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);
    void (*explain)(const Task *task, Text *text);
} Strategy;

extern const Strategy transpose_strategy, sweep_strategy;

static inline bool task_may_stream(const Task *task) {
    return task->distance == IN_MEMORY && task->kernels->fast_stream;
}

/* Asks for a line in the core's second cache. The address need not be valid. */
static inline void prefetch(const uint8_t *base, ptrdiff_t offset) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic must stay inside a buffer */
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset), 0, 2);
}

/* The bytes from `at` to the start of the next cache line, or 0 if it starts one. */
static inline ptrdiff_t to_next_line(const uint8_t *at) {
    return (ptrdiff_t)(-(uintptr_t)at % CACHE_LINE);
}
