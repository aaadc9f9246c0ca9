/* Masks for a shift that is known only at run time. Each is a window into a table. */
#pragma once

#include "kernels/prefetcher.h"

/* A line in which the first `count` bytes are set. */
INLINE const uint8_t *first_bytes(ptrdiff_t count) {
    _Alignas(CACHE_LINE) static const int64_t table[2][8] = {{-1, -1, -1, -1, -1, -1, -1, -1}};
    return (const uint8_t *)table + CACHE_LINE - count;
}

/* Sixteen bytes: where each comes from when a lane is rotated by `bytes`. */
INLINE const uint8_t *lane_rotation(ptrdiff_t bytes) {
    _Alignas(32) static const uint8_t table[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10,
                                                 11, 12, 13, 14, 15, 0,  1,  2,  3,  4, 5,
                                                 6,  7,  8,  9,  10, 11, 12, 13, 14, 15};
    return table + 16 - bytes;
}

/* The same for the sixteen words of a line. Those from its upper half have their sign bit set. */
INLINE const uint8_t *word_rotation(ptrdiff_t bytes) {
    _Alignas(CACHE_LINE) static const int32_t table[2][16] = {
        {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1},
        {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1}};
    return (const uint8_t *)table + CACHE_LINE - bytes;
}
