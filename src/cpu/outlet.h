/* An outlet gathers consecutive writes in the cache, and streams them out as whole lines. */
#pragma once

#include <string.h>

#include "cpu/task.h"

typedef struct {
    uint8_t *buffer; /* aligned to a line */
    ptrdiff_t capacity;
    uint8_t *start, *dst; /* of the bytes held: here, and where they belong */
    ptrdiff_t held;
} Outlet;

/* What an outlet needs beyond its largest reservation. */
enum { OUTLET_SLACK = 2 * CACHE_LINE };

static inline void outlet_flush(Outlet *outlet, const Kernels *kernels, Lookahead *ahead) {
    if (outlet->held)
        kernels->stream(outlet->dst, outlet->start, outlet->held, ahead);
    outlet->held = 0;
}

/* Flushes up to the last edge of a line, and keeps the rest just before the buffer's second line: a
 * store that straddles two lines costs more than such a load. At least a line is held. */
static inline void outlet_drain(Outlet *outlet, const Kernels *kernels, Lookahead *ahead) {
    ptrdiff_t tail = (ptrdiff_t)((uintptr_t)(outlet->dst + outlet->held) % CACHE_LINE);
    kernels->stream(outlet->dst, outlet->start, outlet->held - tail, ahead);
    if (tail)
        memcpy(outlet->buffer, outlet->start + outlet->held - CACHE_LINE, CACHE_LINE);
    outlet->start = outlet->buffer + CACHE_LINE - tail;
    outlet->dst += outlet->held - tail;
    outlet->held = tail;
}

/* Room for `bytes` that will reach `dst` by the next flush. */
static inline uint8_t *outlet_reserve(Outlet *outlet, const Kernels *kernels, Lookahead *ahead,
                                      uint8_t *dst, ptrdiff_t bytes) {
    if (!outlet->held || dst != outlet->dst + outlet->held) {
        outlet_flush(outlet, kernels, ahead);
        outlet->start = outlet->buffer + CACHE_LINE;
        outlet->dst = dst;
        prefetch_ends(dst, bytes);
    } else if (outlet->start - outlet->buffer + outlet->held + bytes > outlet->capacity) {
        outlet_drain(outlet, kernels, ahead);
    }
    outlet->held += bytes;
    return outlet->start + (outlet->held - bytes);
}
