/* Functions that are too large or too slow as the C library has them. */
#include <stdlib.h>
#include <string.h>

#include "imports.h"

enum { PIECE = 16, LONG_RUN = 256 };

/* memory.copy leaves the module, which costs more than moving a few vectors. Small structs and
 * short rows are most of the calls. */
void *memcpy(void *restrict dst, const void *restrict src, size_t size) {
    char *to = dst;
    const char *from = src;
    if (size < PIECE || size > LONG_RUN)
        return __builtin_memcpy(dst, src, size);
    for (size_t at = 0; at < size - PIECE; at += PIECE)
        __builtin_memcpy(to + at, from + at, PIECE);
    __builtin_memcpy(to + size - PIECE, from + size - PIECE, PIECE);
    return dst;
}

void *memset(void *dst, int byte, size_t size) {
    return __builtin_memset(dst, byte, size);
}

/* The core searches only short texts. */
void *memmem(const void *text, size_t size, const void *word, size_t length) {
    for (size_t at = 0; at + length <= size; at++)
        if (memcmp((const char *)text + at, word, length) == 0)
            return (char *)text + at;
    return NULL;
}

char *strstr(const char *text, const char *word) {
    return memmem(text, strlen(text), word, strlen(word));
}

/* JavaScript rounds correctly too. The core passes digits with a power of ten, and no `end`. */
double strtod(const char *restrict text, char **restrict end) {
    (void)end;
    return host_number(text);
}
