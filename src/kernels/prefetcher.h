/* Prefetching. A CPU drops requests that come too fast, so they must be spread evenly among the
 * loads and stores. The kernels therefore issue them, for what their caller will want next. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_STEP = 2 * CACHE_LINE, /* asked for at once */
};

/* WebAssembly can neither prefetch nor store past the cache. Whatever only serves those two asks
 * this, so that the compiler leaves it out of a module that is downloaded. */
#ifdef RESTRIDE_WASM
#define STEERS_CACHE 0
#else
#define STEERS_CACHE 1
#endif

/* The address need not be valid, so it is a number: a pointer must stay inside its buffer. */
INLINE void prefetch_to_l1(uintptr_t address) {
    if (STEERS_CACHE)
        __builtin_prefetch((const void *)address, 0, 3); /* NOLINT(performance-no-int-to-ptr) */
}

INLINE void prefetch_to_l2(uintptr_t address) {
    if (STEERS_CACHE)
        __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* The addresses [first, stop), from the start of a line. */
typedef struct {
    uintptr_t first, stop;
} Span;

/* Works through a list of spans, one step for every `pace` bytes that are moved. */
typedef struct {
    ptrdiff_t due, pace; /* the first is the bytes to move before the next step */
    Span rest;           /* of the current span */
    const Span *next, *end;
} Prefetcher;

#define IDLE_PREFETCHER ((Prefetcher){.due = PTRDIFF_MAX})

INLINE void prefetcher_take_span(Prefetcher *prefetcher) {
    if (prefetcher->next == prefetcher->end)
        prefetcher->due = PTRDIFF_MAX;
    else
        prefetcher->rest = *prefetcher->next++;
}

INLINE Prefetcher prefetcher_over(const Span *spans, ptrdiff_t count, ptrdiff_t pace) {
    Prefetcher prefetcher = {.pace = pace, .next = spans, .end = spans + count};
    prefetcher_take_span(&prefetcher);
    return prefetcher;
}

/* To be called after moving `bytes`, a few lines at most. */
INLINE void prefetch_more(Prefetcher *prefetcher, ptrdiff_t bytes) {
    if (!STEERS_CACHE)
        return;
    for (prefetcher->due -= bytes; prefetcher->due < 0;) {
        Span *rest = &prefetcher->rest;
        prefetcher->due += prefetcher->pace;
        if (__builtin_expect(rest->stop - rest->first > PREFETCH_STEP, 1)) {
            UNROLL
            for (uintptr_t i = 0; i < PREFETCH_STEP; i += CACHE_LINE)
                prefetch_to_l2(rest->first + i);
            rest->first += PREFETCH_STEP;
        } else {
            for (uintptr_t at = rest->first; at < rest->stop; at += CACHE_LINE)
                prefetch_to_l2(at);
            prefetcher_take_span(prefetcher);
        }
    }
}
