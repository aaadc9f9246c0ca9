/* An outlet gathers consecutive writes in the cache, and streams them out as whole lines. */
#pragma once

#include <string.h>

#include "cpu/task.h"

typedef struct {
    uint8_t *buffer; /* aligned to a line; bytes lie as far into a line here as they will there */
    ptrdiff_t capacity;
    uint8_t *dst; /* of the first byte held */
    ptrdiff_t held;
} Outlet;

/* What an outlet needs beyond its largest reservation. */
enum { OUTLET_SLACK = 2 * CACHE_LINE };

static inline uint8_t *outlet_start(const Outlet *outlet) {
    return outlet->buffer + (uintptr_t)outlet->dst % CACHE_LINE;
}

static inline void outlet_flush(Outlet *outlet, const Kernels *kernels, Lookahead *ahead) {
    if (outlet->held)
        kernels->stream(outlet->dst, outlet_start(outlet), outlet->held, ahead);
    outlet->held = 0;
}

/* Flushes up to the last edge of a line. There is one among the bytes held. */
static inline void outlet_drain(Outlet *outlet, const Kernels *kernels, Lookahead *ahead) {
    ptrdiff_t tail = (ptrdiff_t)((uintptr_t)(outlet->dst + outlet->held) % CACHE_LINE);
    ptrdiff_t whole = outlet->held - tail;
    const uint8_t *start = outlet_start(outlet);
    kernels->stream(outlet->dst, start, whole, ahead);
    if (tail)
        memcpy(outlet->buffer, start + whole, CACHE_LINE);
    outlet->dst += whole;
    outlet->held = tail;
}

/* Room for `bytes` that will reach `dst` by the next flush. */
static inline uint8_t *outlet_reserve(Outlet *outlet, const Kernels *kernels, Lookahead *ahead,
                                      uint8_t *dst, ptrdiff_t bytes) {
    if (!outlet->held || dst != outlet->dst + outlet->held) {
        outlet_flush(outlet, kernels, ahead);
        outlet->dst = dst;
    } else if (outlet->held + bytes + CACHE_LINE > outlet->capacity) {
        outlet_drain(outlet, kernels, ahead);
    }
    outlet->held += bytes;
    return outlet_start(outlet) + (outlet->held - bytes);
}
