/* The ends of runs in a write buffer, which every kernel that streams must deal with. */
#pragma once

#include <assert.h>

#include "base/arith.h"
#include "kernels/element_tmpl.h"
#include "kernels/line_tmpl.h"

/* For less than a line. */
INLINE void copy_short(uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    UNROLL
    for (int shift = 5; shift >= 0; shift--) {
        ptrdiff_t width = (ptrdiff_t)1 << shift;
        if (bytes >= width) {
            copy_fixed(dst, src, width);
            copy_fixed(dst + bytes - width, src + bytes - width, width);
            return;
        }
    }
}

static void store_scrap(const Scrap *scrap) {
    copy_short(scrap->dst, scrap->data, scrap->bytes);
}

/* A whole line can be read at `src`. */
static void add_scrap(WriteBuffer *buffer, uint8_t *dst, const uint8_t *src, ptrdiff_t bytes) {
    Scrap *scrap = &buffer->scraps[buffer->scraps_made % MAX_SCRAPS];
    prefetch((uintptr_t)dst, true);
    if (buffer->scraps_made++ >= MAX_SCRAPS)
        store_scrap(scrap);
    scrap->dst = dst;
    scrap->bytes = bytes;
    Vector line[LINE_VECTORS];
    load_line(line, src);
    store_line(scrap->data, line);
}

INLINE void empty_slot(WriteBuffer *buffer, ptrdiff_t slot) {
    ptrdiff_t held = into_line(buffer->ends[slot]);
    if (held)
        add_scrap(buffer, buffer->ends[slot] - held, buffer->carried[slot], held);
    buffer->ends[slot] = NULL;
}

/* A line can be read at `src`. Not every set that has slots needs this. */
MAYBE_UNUSED static NOINLINE void start_run(WriteBuffer *buffer, ptrdiff_t slot, uint8_t *dst,
                                            const uint8_t *src) {
    empty_slot(buffer, slot);
    if (into_line(dst))
        add_scrap(buffer, dst, src, to_next_line(dst));
}
