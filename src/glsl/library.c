/* Puts the functions that a shader calls before it. */
#include <ctype.h>
#include <string.h>

#include "glsl/writer.h"

enum { MAX_PARAGRAPHS = 64 };

static const char library[] = {
#include "library.glsl.inc"
    0};

typedef struct {
    const char *start, *stop;
} TextSpan;

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* The second word after its comments. */
static TextSpan name_of(TextSpan paragraph) {
    const char *at = paragraph.start;
    while (at[0] == '/')
        at = strchr(at, '\n') + 1;
    TextSpan name = {strchr(at, ' ') + 1, NULL};
    for (name.stop = name.start; is_in_name(*name.stop);)
        name.stop++;
    return name;
}

static bool mentions(TextSpan text, TextSpan name) {
    size_t length = (size_t)(name.stop - name.start);
    for (const char *at = text.start; (at = memchr(at, *name.start, (size_t)(text.stop - at)));
         at++)
        if (strncmp(at, name.start, length) == 0 && !is_in_name(at[length]) &&
            (at == text.start || !is_in_name(at[-1])))
            return true;
    return false;
}

static void add_functions(TextSpan body, Text *whole) {
    TextSpan paragraphs[MAX_PARAGRAPHS];
    int count = 0;
    for (const char *at = strstr(library, "\n\n"); at && count < MAX_PARAGRAPHS; count++) {
        const char *next = strstr(at + 2, "\n\n");
        paragraphs[count] = (TextSpan){at + 2, next ? next + 1 : library + sizeof library - 1};
        at = next;
    }
    uint64_t wanted = 0;
    for (int i = count; i--;) {
        TextSpan name = name_of(paragraphs[i]);
        bool is_called = mentions(body, name);
        for (int later = i + 1; later < count && !is_called; later++)
            is_called = wanted >> later & 1 && mentions(paragraphs[later], name);
        wanted |= (uint64_t)is_called << i;
    }
    for (int i = 0; i < count; i++)
        if (wanted >> i & 1)
            text_add(whole, "%.*s\n", (int)(paragraphs[i].stop - paragraphs[i].start),
                     paragraphs[i].start);
}

void emit_whole(const ShaderWriter *writer, Text *whole) {
    const Text *body = &writer->text;
    text_add(whole, "#version 3%d0 es\nprecision highp float;\nprecision highp int;\n\n",
             writer->plan->compute);
    add_functions((TextSpan){body->data, body->data + body->length}, whole);
    text_add(whole, "uniform uvec4 args[%d];\n%s", (writer->arg_count + 3) / 4, body->data);
}
