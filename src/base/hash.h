#pragma once

#include <stddef.h>
#include <stdint.h>

/* FNV-1a. It only spares comparisons: equal hashes prove nothing. */
static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001B3);
    return hash;
}
