#include "files/map/patterns.h"

#include <string.h>

/* Going back to the last star is enough, so this is quadratic at worst. */
bool pattern_match(const Pattern *pattern, const char *name, Capture captures[MAX_STARS]) {
    const char *at = pattern->text, *resume = NULL;
    for (int stars = 0; *at || *name;) {
        Capture *last = stars ? &captures[stars - 1] : NULL;
        if (*at == '*') {
            captures[stars++] = (Capture){name, 0};
            resume = ++at;
        } else if (*name && at[*at == '\\'] == *name) {
            at += 1 + (*at == '\\');
            name++;
        } else if (last && last->at[last->length]) {
            name = last->at + ++last->length;
            at = resume;
        } else {
            return false;
        }
    }
    return true;
}

const char *pattern_fill(Files *files, const Pattern *pattern, const Capture *captures) {
    int64_t size = (int64_t)strlen(pattern->text) + 1;
    for (int i = 0; i < pattern->stars; i++)
        size += captures[i].length;
    char *name = ARENA_NEW(&files->arena, char, size), *end = name;
    for (const char *at = pattern->text; name && *at; at++) {
        if (*at == '*') {
            end = (char *)memcpy(end, captures->at, (size_t)captures->length) + captures->length;
            captures++;
        } else {
            *end++ = *(at += *at == '\\');
        }
    }
    return name;
}

const char *pattern_pieces(Files *files, const Pattern *pattern) {
    Capture ends[MAX_STARS];
    for (int i = 0; i < MAX_STARS; i++)
        ends[i] = (Capture){"", 1};
    return pattern_fill(files, pattern, ends);
}
