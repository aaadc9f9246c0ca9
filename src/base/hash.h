/* FNV-1a. It tells accidents apart, and spares comparisons: equal hashes prove nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t hash_more(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001B3);
    return hash;
}

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    return hash_more(UINT64_C(0xCBF29CE484222325), bytes, size);
}
