/* The rules of `restride map`, from text (docs/files.md):
 *
 *     rule     "drop" patterns | sources ("->" patterns)? (": " expression)?
 *     sources  (name "=")? pattern ("," (name "=")? pattern)*   */
#pragma once

#include "files/files.h"

enum { MOST_STARS = 16 };

typedef struct {
    const char *name; /* in the expression */
    const char *text; /* with its backslashes */
    int stars;
} Pattern;

typedef struct Rule {
    struct Rule *next;
    const char *place; /* for messages: "rule 2", "rules.txt, line 7" */
    Pattern *sources, *targets;
    int source_count, target_count; /* a rule that drops has no targets */
    bool is_for_each;       /* it has no new names, and its patterns are alternatives for x */
    const char *expression; /* NULL if it only drops or renames */

    /* The first stars, whose text tells one use of the rule from the next. A source with more is a
     * list, and a target with one more takes the number of each output. */
    int shared_stars;
} Rule;

typedef struct {
    Files *files;
    Rule *first, *last;
    int count;
} Rules;

/* One rule, however many lines it has. */
bool rules_add(Rules *rules, const char *text);

/* A rule starts on each line that is indented no further than the last rule. */
bool rules_add_lines(Rules *rules, const char *text, const char *path);

typedef struct {
    const char *at;
    int length;
} Capture;

/* Each star takes as little as it can. */
bool pattern_match(const Pattern *pattern, const char *name, Capture captures[MOST_STARS]);

const char *pattern_fill(Files *files, const Pattern *pattern, const Capture *captures);
