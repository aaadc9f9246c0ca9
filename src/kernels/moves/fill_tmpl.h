/* Rows that repeat one element, whose size is a power of two. */
#pragma once

#include "kernels/moves/element_tmpl.h"

/* The last store moves back to fit, and in a long row the second does to be aligned. */
INLINE void fill_with(uint8_t *dst, const Wide *pattern, ptrdiff_t bytes, ptrdiff_t size,
                      ptrdiff_t width) {
    copy_fixed(dst, (const uint8_t *)pattern, width);
    if (width == sizeof(Wide)) {
        ptrdiff_t at = width - (into_line(dst) % width & -size);
        UNROLL_BY(4)
        for (; at < bytes - width; at += width)
            *(Wide *)(dst + at) = *pattern;
    }
    copy_fixed(dst + bytes - width, (const uint8_t *)pattern, width);
}

INLINE void load_pattern(Wide *pattern, const uint8_t *src, ptrdiff_t size) {
#if GNU_C
#define REPEAT(Type)                                                                               \
    do {                                                                                           \
        Type element, __attribute__((vector_size(sizeof(Wide)))) zeros = {0};                      \
        memcpy(&element, src, sizeof element);                                                     \
        *pattern = (Wide)(zeros + element);                                                        \
    } while (0)
    typedef uint64_t Quarters __attribute__((vector_size(sizeof(Wide))));
    uint64_t halves[2];
    if (size == 1) {
        REPEAT(uint8_t);
    } else if (size == 2) {
        REPEAT(uint16_t);
    } else if (size == 4) {
        REPEAT(uint32_t);
    } else if (size == 8) {
        REPEAT(uint64_t);
    } else {
        memcpy(halves, src, sizeof halves);
        *pattern = (Wide)(Quarters){halves[0], halves[1], halves[0], halves[1]};
    }
#else
    for (ptrdiff_t at = 0; at < (ptrdiff_t)sizeof(Wide); at += size)
        memcpy(pattern->bytes + at, src, (size_t)size);
#endif
}

INLINE void fill_rows(uint8_t *dst, const uint8_t *src, const Block *given, ptrdiff_t size,
                      ptrdiff_t width) {
    const Block block = *given;
    for (ptrdiff_t r = 0; r < block.rows; r++) {
        Wide pattern;
        load_pattern(&pattern, src + r * block.src_pitch, size);
        fill_with(dst + r * block.dst_pitch, &pattern, block.count * size, size, width);
    }
    prefetch_more(block.prefetcher, block.rows * block.count * size);
}

INLINE void fill_sized(uint8_t *dst, const uint8_t *src, const Block *block, ptrdiff_t size) {
    ptrdiff_t bytes = block->count * size;
    if (bytes >= 32)
        fill_rows(dst, src, block, size, 32);
    else if (bytes >= 16 || size > 8)
        fill_rows(dst, src, block, size, 16);
    else if (bytes >= 8 || size > 4)
        fill_rows(dst, src, block, size, 8);
    else if (bytes >= 4 || size > 2)
        fill_rows(dst, src, block, size, 4);
    else if (bytes >= 2 || size > 1)
        fill_rows(dst, src, block, size, 2);
    else
        fill_rows(dst, src, block, size, 1);
}

#define FILLED_SIZES(X) X(1) X(2) X(4) X(8) X(16)
#define DEFINE_FILL(SIZE)                                                                          \
    static void fill_##SIZE(uint8_t *dst, const uint8_t *src, const Block *block) {                \
        fill_sized(dst, src, block, SIZE);                                                         \
    }
FILLED_SIZES(DEFINE_FILL)

static void install_fills(Kernels *kernels) {
#define INSTALL_FILL(SIZE) kernels->fill[SIZE] = fill_##SIZE;
    FILLED_SIZES(INSTALL_FILL)
}
