/* Hashes that tell accidents apart. */
#pragma once

#include <stdint.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return hash ^ hash >> 29;
}

static inline uint64_t hash_words(uint64_t hash, const int64_t *words, int64_t count) {
    hash = hash_word(hash, (uint64_t)count);
    for (int64_t i = 0; i < count; i++)
        hash = hash_word(hash, (uint64_t)words[i]);
    return hash;
}
