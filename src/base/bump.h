/* An allocator that hands out one buffer from its start, and starts again once all is released. */
#pragma once

#include <stdbool.h>

#include "restride.h"

typedef struct {
    uint8_t *buffer;
    int64_t size, used, live_blocks;

    /* For a trial, in place of a buffer: the blocks come from here, and `used` only counts. */
    const rst_allocator *lender;
} Bump;

rst_allocator bump_allocator(Bump *bump);
bool is_bump(const rst_allocator *allocator);

/* Adds the most that an arena on such an allocator uses for one array or buffer. Sums stop at
 * INT64_MAX. */
void bump_count(int64_t *used, int64_t count, int64_t size);
