/* Counting bits, and reversing bytes. A word whose zeros are counted is not 0. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

#if GNU_C

INLINE int count_ones(uint64_t word) {
    return __builtin_popcountll(word);
}

INLINE int trailing_zeros(uint64_t word) {
    return __builtin_ctzll(word);
}

INLINE int leading_zeros(uint64_t word) {
    return __builtin_clzll(word);
}

#define SWAP_BYTES(bits, word) __builtin_bswap##bits(word)

#else

INLINE int count_ones(uint64_t word) {
    int count = 0;
    for (; word; word &= word - 1)
        count++;
    return count;
}

INLINE int trailing_zeros(uint64_t word) {
    return count_ones(~word & (word - 1));
}

INLINE int leading_zeros(uint64_t word) {
    int count = 64;
    for (; word; word >>= 1)
        count--;
    return count;
}

INLINE uint64_t swap_bytes(uint64_t word) {
    word = (word & 0x00FF00FF00FF00FFU) << 8 | (word >> 8 & 0x00FF00FF00FF00FFU);
    word = (word & 0x0000FFFF0000FFFFU) << 16 | (word >> 16 & 0x0000FFFF0000FFFFU);
    return word << 32 | word >> 32;
}

#define SWAP_BYTES(bits, word) (swap_bytes(word) >> (64 - (bits)))

#endif
