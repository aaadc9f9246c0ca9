/* Prefetching. It pays only when it is spread evenly among the loads and stores, a few lines at a
 * time, so the kernels do it, for rows that their caller will want next. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_STEP = 4 * CACHE_LINE, /* asked for at once */
};

/* The address need not be valid. */
INLINE void prefetch(const uint8_t *base, ptrdiff_t offset) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic must stay inside a buffer */
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset));
}

INLINE void prefetch_range(const uint8_t *base, ptrdiff_t first, ptrdiff_t stop) {
#pragma GCC unroll 2
    for (ptrdiff_t at = first; at < stop; at += CACHE_LINE)
        prefetch(base, at);
}

/* Bytes [first, stop) of some rows. */
typedef struct {
    ptrdiff_t due;  /* the bytes to move before the next step */
    ptrdiff_t pace; /* and between steps */
    uint8_t *const *row, *const *last_row;
    ptrdiff_t first, stop;
    ptrdiff_t at; /* in `row` */
} Lookahead;

#define NO_LOOKAHEAD ((Lookahead){.due = PTRDIFF_MAX})

/* To be called after moving `bytes`, a few steps' worth at most. */
INLINE void look_ahead(Lookahead *ahead, ptrdiff_t bytes) {
    for (ahead->due -= bytes; ahead->due < 0; ahead->due += ahead->pace) {
        UNROLL
        for (ptrdiff_t i = 0; i < PREFETCH_STEP; i += CACHE_LINE)
            prefetch(*ahead->row, ahead->at + i);
        ahead->at += PREFETCH_STEP;
        if (ahead->at < ahead->stop)
            continue;
        if (ahead->row == ahead->last_row) {
            ahead->due = PTRDIFF_MAX;
            return;
        }
        ahead->row++;
        ahead->at = ahead->first;
    }
}
