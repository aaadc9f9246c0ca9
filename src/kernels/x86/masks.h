/* Masks for a shift that is known only at run time. Each shift has a line of its own: a window into
 * a shorter table would straddle two, which slows a streamed transpose by a sixth. */
#pragma once

#include "kernels/prefetcher.h"

/* F(n, i) for rising i, and then such rows for rising n. */
#define ROW_OF_4(F, n, i) F(n, i), F(n, (i) + 1), F(n, (i) + 2), F(n, (i) + 3)
#define ROW_OF_16(F, n, i)                                                                         \
    ROW_OF_4(F, n, i), ROW_OF_4(F, n, (i) + 4), ROW_OF_4(F, n, (i) + 8), ROW_OF_4(F, n, (i) + 12)
#define BYTES_ROW(F, n)                                                                            \
    ROW_OF_16(F, n, 0), ROW_OF_16(F, n, 16), ROW_OF_16(F, n, 32), ROW_OF_16(F, n, 48)
#define WORDS_ROW(F, n) ROW_OF_16(F, n, 0)
#define ROWS_4(ROW, F, n) ROW(F, n), ROW(F, (n) + 1), ROW(F, (n) + 2), ROW(F, (n) + 3)
#define ROWS_16(ROW, F, n)                                                                         \
    ROWS_4(ROW, F, n), ROWS_4(ROW, F, (n) + 4), ROWS_4(ROW, F, (n) + 8), ROWS_4(ROW, F, (n) + 12)

/* Where each byte of a line comes from when it is rotated by `bytes`, less 64 if it wraps. So the
 * first `bytes` are those with their sign bit set. */
INLINE const uint8_t *byte_rotation(ptrdiff_t bytes) {
#define BYTE_FROM(n, i) ((i) - (n))
    _Alignas(CACHE_LINE) static const int8_t table[] = {
        ROWS_16(BYTES_ROW, BYTE_FROM, 0), ROWS_16(BYTES_ROW, BYTE_FROM, 16),
        ROWS_16(BYTES_ROW, BYTE_FROM, 32), ROWS_16(BYTES_ROW, BYTE_FROM, 48)};
    return (const uint8_t *)table + bytes * CACHE_LINE;
}

/* The same for the sixteen words of a line, by up to a whole line. Those from its upper half have
 * their sign bit set. */
INLINE const uint8_t *word_rotation(ptrdiff_t bytes) {
#define WORD_FROM(n, i) (((i) - (n) + 24) % 16 - 8)
    _Alignas(CACHE_LINE) static const int32_t table[] = {ROWS_16(WORDS_ROW, WORD_FROM, 0),
                                                         WORDS_ROW(WORD_FROM, 16)};
    return (const uint8_t *)table + bytes * (CACHE_LINE / 4);
}

/* And for the bytes of a lane. */
INLINE const uint8_t *lane_rotation(ptrdiff_t bytes) {
#define LANE_FROM(n, i) (i)
    _Alignas(32) static const uint8_t table[] = {WORDS_ROW(LANE_FROM, 0), WORDS_ROW(LANE_FROM, 0)};
    return table + 16 - bytes;
}
