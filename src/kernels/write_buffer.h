/* Streaming stores spare the cache, and the read of each line that is to be replaced, but they are
 * fast only for whole lines. A write buffer makes whole lines of runs that lie at any alignment.
 *
 * Each run of the destination that is in progress has a slot, which carries the bytes that do not
 * yet fill a line until the next piece of that run arrives. A slot knows where its bytes belong, so
 * giving it a piece of another run is slower, but never wrong. */
#pragma once

#include <stdbool.h>

#include "kernels/prefetcher.h"

enum { MAX_PARTIAL_LINES = 16 };

/* Part of a line, at the very start or end of a run. It takes an ordinary store, which would hold
 * up the streaming ones behind it if it missed the cache. So it waits while its line is fetched. */
typedef struct {
    uint8_t *dst;
    ptrdiff_t bytes;
    uint8_t data[CACHE_LINE];
} PartialLine;

typedef struct {
    /* For each slot, the start of the line in which its run ends so far, and where that is or NULL.
     * There is one more line, which is read but not used. */
    uint8_t (*carried)[CACHE_LINE], **ends;
    ptrdiff_t slots, slot; /* the second is for the next piece */
    size_t partial_lines_made;
    PartialLine partial_lines[MAX_PARTIAL_LINES]; /* a ring */
} WriteBuffer;

/* Some pieces of equal length. Each takes the next slot. A line before the source of each and two
 * after it can be read. */
typedef struct {
    uint8_t *dst;
    const uint8_t *src;
    ptrdiff_t dst_step, src_step, count, bytes;
} Pieces;

/* How many fit some memory, which must be aligned to a line. */
static inline ptrdiff_t write_buffer_slots(ptrdiff_t bytes) {
    return (bytes - CACHE_LINE) / (ptrdiff_t)(CACHE_LINE + sizeof(uint8_t *));
}

static inline void write_buffer_init(WriteBuffer *buffer, void *memory, ptrdiff_t slots) {
    buffer->carried = memory;
    buffer->ends = (uint8_t **)(void *)(buffer->carried + slots + 1);
    buffer->slots = slots;
    buffer->slot = 0;
    buffer->partial_lines_made = 0;
    for (ptrdiff_t i = 0; i < slots; i++)
        buffer->ends[i] = NULL;
}

/* The slot that the last `count` pieces began with. */
static inline ptrdiff_t write_buffer_earlier_slot(const WriteBuffer *buffer, ptrdiff_t count) {
    return buffer->slot - count + (buffer->slot < count ? buffer->slots : 0);
}

/* After `count` pieces, of no more than the slots that were left. */
static inline void write_buffer_advance(WriteBuffer *buffer, ptrdiff_t count) {
    buffer->slot = buffer->slot + count < buffer->slots ? buffer->slot + count : 0;
}

/* Before `count` pieces, of which the first is for `dst`. If they follow the last as many, they
 * take the same slots. */
static inline void write_buffer_aim(WriteBuffer *buffer, const uint8_t *dst, ptrdiff_t count) {
    ptrdiff_t slot = write_buffer_earlier_slot(buffer, count);
    if (buffer->ends[slot] == dst)
        buffer->slot = slot;
}

/* After a piece that ended with a line, when the caller streamed the next lines itself. */
static inline void write_buffer_skip(WriteBuffer *buffer, ptrdiff_t bytes) {
    buffer->ends[write_buffer_earlier_slot(buffer, 1)] += bytes;
}
