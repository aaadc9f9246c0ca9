/* Text for people: a bounded writer, and short renderings for messages. */
#pragma once

#include <inttypes.h>
#include <stdarg.h>

#include "base/macros.h"
#include "restride.h"

/* Keeps what fits, always terminated, and counts everything. */
typedef struct {
    char *data;
    size_t capacity, length;
} Text;

Text text_over(char *data, size_t capacity);
void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Returned by value, so that `tuple_text(...).text` can stand among the arguments of a message. */
typedef struct {
    char text[144];
} Phrase;

/* Cut short if need be. */
Phrase phrase(const char *format, ...) PRINTF_LIKE(1, 2);

/* "(4, 5)", "(4,)" or "()"; a long one loses its middle. */
Phrase tuple_text(const int64_t *values, int64_t count);

/* "512 B", "1.5 MiB". */
Phrase bytes_text(int64_t bytes);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}
