/* Prefetching. It pays only when lines are asked for in rising order, a few at a time, spread
 * evenly among the loads and stores. So the kernels do it, for what their caller will want next. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_STEP = 4 * CACHE_LINE, /* asked for at once */
};

/* WebAssembly can neither prefetch nor store past the cache. Whatever only serves those two asks
 * this, so that the compiler leaves it out of a module that is downloaded. */
#ifdef RESTRIDE_WASM
#define STEERS_CACHE 0
#else
#define STEERS_CACHE 1
#endif

/* The address need not be valid, so it is a number: a pointer must stay inside its buffer. */
INLINE void prefetch(uintptr_t address) {
    if (STEERS_CACHE)
        __builtin_prefetch((const void *)address); /* NOLINT(performance-no-int-to-ptr) */
}

INLINE void prefetch_range(const uint8_t *base, ptrdiff_t first, ptrdiff_t stop) {
#pragma GCC unroll 2
    for (ptrdiff_t at = first; at < stop; at += CACHE_LINE)
        prefetch((uintptr_t)base + (uintptr_t)at);
}

/* The bytes [first, stop) from some base. */
typedef struct {
    ptrdiff_t first, stop;
} Span;

typedef struct Lookahead {
    ptrdiff_t due;      /* the bytes to move before the next step */
    ptrdiff_t pace;     /* and between steps */
    uintptr_t at, stop; /* what is left of the current span, from the start of a line */
    uintptr_t base;
    const Span *next, *end;
    const struct Lookahead *then; /* takes over after the last span, if not NULL */
} Lookahead;

#define NO_LOOKAHEAD ((Lookahead){.due = PTRDIFF_MAX})

static inline void lookahead_next_span(Lookahead *ahead) {
    if (ahead->next == ahead->end) {
        *ahead = ahead->then ? *ahead->then : NO_LOOKAHEAD;
        return;
    }
    ahead->at = (ahead->base + (uintptr_t)ahead->next->first) & -(uintptr_t)CACHE_LINE;
    ahead->stop = ahead->base + (uintptr_t)ahead->next++->stop;
}

INLINE Lookahead lookahead_over(const uint8_t *base, const Span *spans, ptrdiff_t count,
                                ptrdiff_t pace) {
    if (!count)
        return NO_LOOKAHEAD;
    Lookahead ahead = {.pace = pace, .base = (uintptr_t)base, .next = spans, .end = spans + count};
    lookahead_next_span(&ahead);
    return ahead;
}

/* The steps that a span takes. The last may be a line longer than the others. */
INLINE ptrdiff_t lookahead_steps(Span span) {
    return (span.stop - span.first + PREFETCH_STEP - 1) / PREFETCH_STEP;
}

/* To be called after moving `bytes`, a few steps' worth at most. */
INLINE void look_ahead(Lookahead *ahead, ptrdiff_t bytes) {
    if (!STEERS_CACHE)
        return;
    for (ahead->due -= bytes; __builtin_expect(ahead->due < 0, 0);) {
        uintptr_t at = ahead->at;
        ahead->due += ahead->pace;
        if (__builtin_expect(ahead->stop - at > PREFETCH_STEP + CACHE_LINE, 1)) {
            UNROLL
            for (uintptr_t i = 0; i < PREFETCH_STEP; i += CACHE_LINE)
                prefetch(at + i);
            ahead->at = at + PREFETCH_STEP;
        } else {
            for (; at < ahead->stop; at += CACHE_LINE)
                prefetch(at);
            lookahead_next_span(ahead);
        }
    }
}
