#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

Text text_over(char *data, size_t capacity) {
    if (!data)
        capacity = 0;
    if (capacity)
        data[0] = '\0';
    return (Text){data, capacity, 0};
}

void text_add(Text *text, const char *format, ...) {
    size_t room = text->length < text->capacity ? text->capacity - text->length : 0;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(room ? text->data + text->length : NULL, room, format, arguments);
    va_end(arguments);
    if (length > 0)
        text->length += (size_t)length;
}

Phrase tuple_text(const int64_t *values, int64_t count) {
    enum { ENDING = 2 * sizeof ", -9223372036854775808" + sizeof ", ...)" };
    Phrase phrase;
    Text text = text_over(phrase.text, sizeof phrase.text);
    text_add(&text, "(");
    for (int64_t i = 0; i < count; i++) {
        if (text.length + ENDING > text.capacity && i < count - 1) {
            text_add(&text, ", ...");
            i = count - 1;
        }
        text_add(&text, "%s%" PRId64, i ? ", " : "", values[i]);
    }
    text_add(&text, count == 1 ? ",)" : ")");
    return phrase;
}

Phrase bytes_text(int64_t bytes) {
    Phrase phrase;
    Text text = text_over(phrase.text, sizeof phrase.text);
    int unit = 0;
    while (unit < 6 && bytes >> (10 * (unit + 1)))
        unit++;
    if (unit == 0)
        text_add(&text, "%" PRId64 " B", bytes);
    else
        text_add(&text, "%.1f %ciB", (double)bytes / (double)(INT64_C(1) << (10 * unit)),
                 "KMGTPE"[unit - 1]);
    return phrase;
}
