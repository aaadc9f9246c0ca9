/* Prefetching. A CPU drops requests that come too fast, so they must be spread evenly among the
 * loads and stores. The kernels therefore issue them, for what their caller will want next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum { CACHE_LINE = 64, PREFETCH_STEP = 4 }; /* the second in lines, asked for at once */

/* WebAssembly and plain C can neither prefetch nor store past the cache. Whatever only serves those
 * two asks this, so that the compiler leaves it out. */
#if defined(__wasm__) || !GNU_C
#define STEERS_CACHE 0
#else
#define STEERS_CACHE 1
#endif

/* Into the L1 cache if `is_near`, and otherwise into the L2. The address need not be valid,
 * so it is a number: a pointer must stay inside its buffer. */
INLINE void prefetch(uintptr_t address, bool is_near) {
    const void *line = (const void *)address; /* NOLINT(performance-no-int-to-ptr) */
#if STEERS_CACHE
    if (is_near)
        __builtin_prefetch(line, 0, 3);
    else
        __builtin_prefetch(line, 0, 2);
#else
    (void)line, (void)is_near;
#endif
}

/* A few lines, for the price of one branch. */
INLINE void prefetch_lines(uintptr_t base, const ptrdiff_t *offsets, ptrdiff_t count,
                           bool is_near) {
    if (is_near) {
#if GNU_C /* or sums are taken before the branch, not in addresses */
        __asm__ volatile("" : "+r"(base));
#endif
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            prefetch(base + (uintptr_t)offsets[i], true);
    } else {
        UNROLL
        for (ptrdiff_t i = 0; i < count; i++)
            prefetch(base + (uintptr_t)offsets[i], false);
    }
}

/* Works through a list of lines, one step for every `pace` bytes that are moved. */
typedef struct {
    ptrdiff_t due, pace; /* the first is the bytes to move before the next step */
    uintptr_t base;
    const ptrdiff_t *next, *end; /* offsets from that */
    bool is_near;
} Prefetcher;

#define IDLE_PREFETCHER ((Prefetcher){.due = PTRDIFF_MAX})

/* `count` is a multiple of PREFETCH_STEP. */
INLINE Prefetcher prefetcher_over(uintptr_t base, const ptrdiff_t *offsets, ptrdiff_t count,
                                  ptrdiff_t pace, bool is_near) {
    return (Prefetcher){count ? 0 : PTRDIFF_MAX, pace, base, offsets, offsets + count, is_near};
}

/* To be called after moving `bytes`, a few lines at most. */
INLINE void prefetch_more(Prefetcher *prefetcher, ptrdiff_t bytes) {
    if (!STEERS_CACHE)
        return;
    ptrdiff_t due = prefetcher->due - bytes;
    if (due < 0) {
        const ptrdiff_t *next = prefetcher->next;
        do {
            prefetch_lines(prefetcher->base, next, PREFETCH_STEP, prefetcher->is_near);
            next += PREFETCH_STEP;
            due = next == prefetcher->end ? PTRDIFF_MAX : due + prefetcher->pace;
        } while (due < 0);
        prefetcher->next = next;
    }
    prefetcher->due = due;
}

/* A loop works on a copy, which no store can alias and so stays in registers. This ends it. */
INLINE void prefetcher_update(Prefetcher *prefetcher, const Prefetcher *copy) {
    if (STEERS_CACHE) {
        prefetcher->due = copy->due;
        prefetcher->next = copy->next;
    }
}

/* Asks for the rest at once. */
INLINE void prefetcher_finish(Prefetcher *prefetcher) {
    for (; STEERS_CACHE && prefetcher->next != prefetcher->end; prefetcher->next += PREFETCH_STEP)
        prefetch_lines(prefetcher->base, prefetcher->next, PREFETCH_STEP, prefetcher->is_near);
}
