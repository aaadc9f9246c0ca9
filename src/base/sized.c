#include "base/sized.h"

#include <string.h>

enum { LARGEST_OPTIONS = 4096 };

bool sized_read(void *ours, const void *given, size_t first_size, const char *initialiser,
                rst_error *error) {
    if (!given)
        return true;
    size_t known = *(size_t *)ours, size = *(const size_t *)given;
    if (size < first_size || size > LARGEST_OPTIONS || (size < known && size % sizeof(void *)))
        return fail(error, RST_ERROR_VALUE, "options: size is %zu, not %zu; start from %s", size,
                    known, initialiser);
    for (size_t at = known; at < size; at++)
        if (((const uint8_t *)given)[at])
            return fail(
                error, RST_ERROR_UNSUPPORTED,
                "options: the field at byte %zu is newer than this library (" RST_VERSION ")", at);
    memcpy(ours, given, size < known ? size : known);
    *(size_t *)ours = known;
    return true;
}
