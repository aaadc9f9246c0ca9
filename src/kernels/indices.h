/* The indices of a take, where their owner put them. They were in range when the run began, but
 * another thread may have changed them since. So each is read once, and kept within the axis. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

typedef struct {
    const uint8_t *data;
    ptrdiff_t step, pitch; /* from element to element, and from row to row */
    ptrdiff_t width;       /* of one: 1, 2, 4 or 8 bytes */
    bool is_signed;
    bool has_negatives; /* or may have */
    bool is_partial;    /* only the elements that they pick may be read */
    int64_t extent;     /* of the axis, */
    ptrdiff_t scale;    /* and its stride in the source */
} Indices;

/* Indices whose bits are below this stand for themselves. */
INLINE uint64_t indices_limit(const Indices *indices) {
    uint64_t sign = UINT64_C(1) << (8 * indices->width - 1), extent = (uint64_t)indices->extent;
    return indices->is_signed && sign < extent ? sign : extent;
}

INLINE uint64_t index_bits(const uint8_t *at, ptrdiff_t width) {
    UNALIGNED_TYPEDEF(const volatile uint16_t) Index16;
    UNALIGNED_TYPEDEF(const volatile uint32_t) Index32;
    UNALIGNED_TYPEDEF(const volatile uint64_t) Index64;
    return width == 1   ? *(const volatile uint8_t *)at
           : width == 2 ? *(Index16 *)at
           : width == 4 ? *(Index32 *)at
                        : *(Index64 *)at;
}

INLINE ptrdiff_t index_at(const uint8_t *at, ptrdiff_t width, uint64_t limit, int64_t extent) {
    uint64_t bits = index_bits(at, width);
    if (LIKELY(bits < limit))
        return (ptrdiff_t)bits;
    uint64_t from_end = (bits | UINT64_MAX << (8 * width - 1)) + (uint64_t)extent;
    return from_end < (uint64_t)extent ? (ptrdiff_t)from_end : 0;
}

/* How far index i of a row moves the source. */
INLINE ptrdiff_t indices_offset(const Indices *indices, ptrdiff_t i) {
    return indices->scale * index_at(indices->data + i * indices->step, indices->width,
                                     indices_limit(indices), indices->extent);
}
