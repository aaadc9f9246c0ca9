/* Loops that move one element at a time. They are the portable kernels, and every instruction set
 * falls back on them for what is too small for its vectors. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "kernels/kernels.h"

/* Elements this long are worth a call to memcpy. */
enum { LONG_ELEMENT = 1024 };

/* As a type, 32 bytes move in one register where there is one; compilers split such a memcpy. */
typedef uint8_t Wide __attribute__((vector_size(32), aligned(1), may_alias));

INLINE void copy_fixed(uint8_t *dst, const uint8_t *src, ptrdiff_t width) {
    if (width == sizeof(Wide))
        *(Wide *)dst = *(const Wide *)src;
    else
        memcpy(dst, src, (size_t)width);
}

/* Copies `size` bytes in moves of `width`, a constant no larger; the last move may overlap. */
INLINE void copy_element(uint8_t *dst, const uint8_t *src, ptrdiff_t size, ptrdiff_t width) {
    if (size >= LONG_ELEMENT) {
        memcpy(dst, src, (size_t)size);
        return;
    }
    if (size > width)
        copy_fixed(dst, src, width);
    for (ptrdiff_t at = width; at < size - width; at += width)
        copy_fixed(dst + at, src + at, width);
    copy_fixed(dst + size - width, src + size - width, width);
}

/* Calls `body(..., size, width)` with the widest constant width that fits, and with a constant size
 * where that is the width. The ranges tell the compiler how many moves an element takes. */
#define WITH_WIDTH(size, body, ...)                                                                \
    do {                                                                                           \
        if ((size) <= 1)                                                                           \
            body(__VA_ARGS__, 1, 1);                                                               \
        else if ((size) == 2)                                                                      \
            body(__VA_ARGS__, 2, 2);                                                               \
        else if ((size) == 3)                                                                      \
            body(__VA_ARGS__, 3, 2);                                                               \
        else if ((size) == 4)                                                                      \
            body(__VA_ARGS__, 4, 4);                                                               \
        else if ((size) < 8)                                                                       \
            body(__VA_ARGS__, size, 4);                                                            \
        else if ((size) == 8)                                                                      \
            body(__VA_ARGS__, 8, 8);                                                               \
        else if ((size) < 16)                                                                      \
            body(__VA_ARGS__, size, 8);                                                            \
        else if ((size) == 16)                                                                     \
            body(__VA_ARGS__, 16, 16);                                                             \
        else if ((size) < 32)                                                                      \
            body(__VA_ARGS__, size, 16);                                                           \
        else if ((size) == 32)                                                                     \
            body(__VA_ARGS__, 32, 32);                                                             \
        else if ((size) <= 64)                                                                     \
            body(__VA_ARGS__, size, 32);                                                           \
        else                                                                                       \
            body(__VA_ARGS__, size, 32);                                                           \
    } while (0)

INLINE void move_elements(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                          ptrdiff_t count, ptrdiff_t size, ptrdiff_t width) {
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i++)
        copy_element(dst + i * dst_step, src + i * src_step, size, width);
}

INLINE void gather_elements(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src,
                            ptrdiff_t src_step, Indices indices, ptrdiff_t count, ptrdiff_t size,
                            ptrdiff_t width) {
#pragma GCC unroll 2
    for (ptrdiff_t i = 0; i < count; i++)
        copy_element(dst + i * dst_step,
                     src + (i * src_step + indices.entries[i * indices.step] * indices.scale), size,
                     width);
}

INLINE void transpose_elements(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t columns,
                               Lookahead *ahead, ptrdiff_t size, ptrdiff_t width) {
    enum { BAND = 8 }; /* rows that the first cache holds even if they all fall into one set */
    const Rows to = *dst, from = *src;
    for (ptrdiff_t first = 0, stop; first < rows; first = stop) {
        stop = rows - first - BAND < BAND ? rows : first + BAND;
        for (ptrdiff_t c = 0; c < columns; c++) {
            uint8_t *row = to.start[c] + to.offset;
            ptrdiff_t column = from.offset + c * from.step;
#pragma GCC unroll 2
            for (ptrdiff_t r = first; r < stop; r++)
                copy_element(row + r * to.step, from.start[r] + column, size, width);
            if (width >= 16)
                look_ahead(ahead, (stop - first) * size);
        }
        if (width < 16)
            look_ahead(ahead, (stop - first) * columns * size);
    }
}

/* The kernels for any size, compiled again for each instruction set: wider registers move long
 * elements faster. */

static void move_any(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                     ptrdiff_t count, ptrdiff_t size) {
    WITH_WIDTH(size, move_elements, dst, dst_step, src, src_step, count);
}

static void gather_any(uint8_t *dst, ptrdiff_t dst_step, const uint8_t *src, ptrdiff_t src_step,
                       const Indices *indices, ptrdiff_t count, ptrdiff_t size) {
    WITH_WIDTH(size, gather_elements, dst, dst_step, src, src_step, *indices, count);
}

static void reverse_any(uint8_t *dst, const uint8_t *src, ptrdiff_t count, ptrdiff_t size) {
    move_any(dst, size, src + (count - 1) * size, -size, count, size);
}

static void transpose_any(const Rows *dst, const Rows *src, ptrdiff_t rows, ptrdiff_t columns,
                          ptrdiff_t size, Lookahead *ahead) {
    WITH_WIDTH(size, transpose_elements, dst, src, rows, columns, ahead);
}

static void planes_any(uint8_t *packed, uint8_t *const *plane, ptrdiff_t count, bool mirror,
                       int planes, ptrdiff_t size, bool pack) {
    enum { BATCH = 256 }; /* pixels that stay in the cache while each plane has its turn */
    ptrdiff_t step = mirror ? -size : size, pixel = planes * size;
    for (ptrdiff_t i = 0; i < count; i += BATCH) {
        ptrdiff_t batch = count - i < BATCH ? count - i : BATCH;
        ptrdiff_t first = (mirror ? count - 1 - i : i) * size;
        for (int p = 0; p < planes; p++) {
            uint8_t *channel = packed + i * pixel + p * size;
            if (pack)
                move_any(channel, pixel, plane[p] + first, step, batch, size);
            else
                move_any(plane[p] + first, step, channel, pixel, batch, size);
        }
    }
}

static void install_any_size(Kernels *kernels) {
    kernels->move = move_any;
    kernels->gather = gather_any;
    kernels->transpose_strided = transpose_any;
    for (int slot = 0; slot <= MAX_SIZED; slot++) {
        kernels->reverse[slot] = reverse_any;
        kernels->transpose[slot] = transpose_any;
    }
}
