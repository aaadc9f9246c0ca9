/* Copying an element whose size is known only at run time. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "kernels/kernels.h"

/* Elements this long are worth a call to memcpy. Against moves of 32 bytes, that gains only once it
 * uses the string instruction. */
#ifdef __AVX2__
enum { LONG_ELEMENT = 2048 + CACHE_LINE };
#else
enum { LONG_ELEMENT = 1024 };
#endif

/* As a type, 32 bytes move in one register where there is one; compilers split such a memcpy. */
#if GNU_C
typedef uint8_t Wide __attribute__((vector_size(32), aligned(1), may_alias));
#else
typedef struct {
    uint8_t bytes[32];
} Wide;
#endif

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
