/* Integers as files store them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Unsigned, and of at most 8 bytes. */
static inline uint64_t integer_at(const uint8_t *bytes, int64_t size, bool is_big_endian) {
    uint64_t value = 0;
    for (int64_t i = 0; i < size; i++)
        value = value << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return value;
}
