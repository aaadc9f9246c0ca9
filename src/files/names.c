#include "files/names.h"

#include <string.h>

/* The length of the character at `at`; or 0 if it is malformed, with its first byte as the code. */
static int decode(const char *at, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t first = *code = (uint8_t)*at;
    int length = first < 0x80 ? 1 : first < 0xC0 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    uint32_t value = length > 1 ? first & 0xFFU >> length : first;
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        value = value << 6 | (at[i] & 0x3F);
    }
    if (value < least[length] || value > 0x10FFFF || (value >= 0xD800 && value < 0xE000))
        return 0;
    *code = value;
    return length;
}

bool is_utf8(const char *string) {
    uint32_t code;
    for (int length; *string; string += length)
        if (!(length = decode(string, &code)))
            return false;
    return true;
}

size_t length_without(const char *string, const char *suffix) {
    size_t length = strlen(string), size = strlen(suffix);
    return size <= length && !strcmp(string + length - size, suffix) ? length - size : length;
}

/* C0 and C1, the separators of lines, and the marks that turn the direction of writing. */
static bool is_control(uint32_t code) {
    return code < ' ' || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(Text *text, const char *string, bool is_json) {
    const char *plain = string;
    for (const char *at = string; *at;) {
        uint32_t code;
        int length = decode(at, &code);
        bool is_syntax = is_json && (code == '"' || code == '\\');
        if (length && !is_syntax && !is_control(code)) {
            at += length;
            continue;
        }
        text_add(text, "%.*s", (int)(at - plain), plain);
        if (is_syntax)
            text_add(text, "\\%c", (char)code);
        else if (is_json || length > 1)
            text_add(text, "\\u%04x", (unsigned)code);
        else
            text_add(text, "\\x%02x", (unsigned)code);
        plain = at += length ? length : 1;
    }
    text_add(text, "%s", plain);
}

void text_add_for_json(Text *text, const char *string) {
    add_escaped(text, string, true);
}

void text_add_json(Text *text, const char *string) {
    text_add(text, "\"");
    add_escaped(text, string, true);
    text_add(text, "\"");
}

void text_add_shown(Text *text, const char *string) {
    add_escaped(text, string, false);
}

const char *files_compose(Files *files, void (*write)(Text *text, const void *subject),
                          const void *subject, int64_t *size) {
    Text text = text_over(NULL, 0);
    write(&text, subject);
    char *data = ARENA_NEW(&files->arena, char, (int64_t)text.length + 1);
    if (size)
        *size = (int64_t)text.length;
    text = text_over(data, text.length + 1);
    if (data)
        write(&text, subject);
    return data;
}
