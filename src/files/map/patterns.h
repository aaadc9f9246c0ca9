/* Patterns for names, in which a star stands for any text. */
#pragma once

#include "files/files.h"

enum { MAX_STARS = 16 };

typedef struct {
    const char *name; /* in the expression */
    const char *text; /* with its backslashes */
    int stars;
} Pattern;

typedef struct {
    const char *at;
    int length;
} Capture;

/* Each star takes as little as it can. */
bool pattern_match(const Pattern *pattern, const char *name, Capture captures[MAX_STARS]);

const char *pattern_fill(Files *files, const Pattern *pattern, const Capture *captures);

/* The plain texts before, between and after its stars, each ended by a zero byte. */
const char *pattern_pieces(Files *files, const Pattern *pattern);
