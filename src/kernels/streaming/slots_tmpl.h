/* The ends of runs in a write buffer, which every kernel that streams must deal with. */
#pragma once

#include <assert.h>

#include "base/arith.h"
#include "kernels/moves/element_tmpl.h"
#include "kernels/streaming/line_tmpl.h"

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

static void store_partial_line(const PartialLine *partial_line) {
    copy_short(partial_line->dst, partial_line->data, partial_line->bytes);
}

/* A whole line can be read at `src`. */
static void add_partial_line(WriteBuffer *buffer, uint8_t *dst, const uint8_t *src,
                             ptrdiff_t bytes) {
    PartialLine *partial_line =
        &buffer->partial_lines[buffer->partial_lines_made % MAX_PARTIAL_LINES];
    prefetch((uintptr_t)dst, true);
    if (buffer->partial_lines_made++ >= MAX_PARTIAL_LINES)
        store_partial_line(partial_line);
    partial_line->dst = dst;
    partial_line->bytes = bytes;
    Vector line[LINE_VECTORS];
    load_line(line, src);
    store_line(partial_line->data, line);
}

INLINE void empty_slot(WriteBuffer *buffer, ptrdiff_t slot) {
    ptrdiff_t held = into_line(buffer->ends[slot]);
    if (held)
        add_partial_line(buffer, buffer->ends[slot] - held, buffer->carried[slot], held);
    buffer->ends[slot] = NULL;
}

/* A line can be read at `src`. Not every set that has slots needs this. */
MAYBE_UNUSED static NOINLINE void start_run(WriteBuffer *buffer, ptrdiff_t slot, uint8_t *dst,
                                            const uint8_t *src) {
    empty_slot(buffer, slot);
    if (into_line(dst))
        add_partial_line(buffer, dst, src, to_next_line(dst));
}
