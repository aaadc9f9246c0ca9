#include "base/text.h"

#include <stdio.h>

Text text_over(char *data, size_t capacity) {
    if (!data)
        capacity = 0;
    if (capacity)
        data[0] = '\0';
    return (Text){data, capacity, 0};
}

void text_add_list(Text *text, const char *format, va_list arguments) {
    size_t room = text->length < text->capacity ? text->capacity - text->length : 0;
    int length = vsnprintf(room ? text->data + text->length : NULL, room, format, arguments);
    if (length > 0)
        text->length += (size_t)length;
}

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

Phrase phrase(const char *format, ...) {
    Phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

Phrase tuple_text(const int64_t *values, int64_t count) {
    enum { ENDING = 2 * sizeof ", -9223372036854775808" + sizeof ", ...)" };
    Phrase tuple;
    Text text = text_over(tuple.text, sizeof tuple.text);
    text_add(&text, "(");
    for (int64_t i = 0; i < count; i++) {
        if (text.length + ENDING > text.capacity && i < count - 1) {
            text_add(&text, ", ...");
            i = count - 1;
        }
        text_add(&text, "%s%" PRId64, i ? ", " : "", values[i]);
    }
    text_add(&text, count == 1 ? ",)" : ")");
    return tuple;
}

Phrase bytes_text(int64_t bytes) {
    int unit = 0;
    while (unit < 6 && bytes >> (10 * (unit + 1)))
        unit++;
    if (unit == 0)
        return phrase("%" PRId64 " B", bytes);
    return phrase("%.1f %ciB", (double)bytes / (double)(INT64_C(1) << (10 * unit)),
                  "KMGTPE"[unit - 1]);
}
