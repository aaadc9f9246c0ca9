/* Reading the words of a rule. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "files/map/rules.h"
#include "files/names.h"

typedef struct RuleReader {
    Files *files;
    Rule *rule;
    const char *at;
} RuleReader;

#define refuse_rule(reader, ...) file_refuse((reader)->files, (reader)->rule->place, __VA_ARGS__)

static inline bool refuse_word(const RuleReader *reader, const char *expected) {
    const char *quote = *reader->at ? "'" : "";
    refuse_rule(reader, "expected %s, not %s%.40s%s", expected, quote,
                *reader->at ? reader->at : "the end", quote);
    return false;
}

/* And comments. */
static inline void skip_blanks(RuleReader *reader) {
    while (*(reader->at += strspn(reader->at, BLANKS)) == '#')
        reader->at += strcspn(reader->at, "\r\n");
}

static inline bool accept(RuleReader *reader, const char *text) {
    skip_blanks(reader);
    bool found = !strncmp(reader->at, text, strlen(text));
    reader->at += found ? strlen(text) : 0;
    return found;
}

/* Not the start of a longer one. */
static inline bool accept_word(RuleReader *reader, const char *word) {
    skip_blanks(reader);
    return strspn(reader->at, NAME_CHARACTERS) == strlen(word) && accept(reader, word);
}

/* An axis or a rank. */
static inline bool read_integer(RuleReader *reader, int *integer, int least, const char *what) {
    skip_blanks(reader);
    char *end;
    long value = strtol(reader->at, &end, 10);
    if (end == reader->at || value < least || value > RST_MAX_RANK)
        return refuse_word(reader, what);
    *integer = (int)value;
    reader->at = end;
    return true;
}
