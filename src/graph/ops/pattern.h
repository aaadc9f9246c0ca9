/* The patterns of einops' rearrange: 'b (h p) ... -> b h (p ...)'. */
#pragma once

#include "base/error.h"

/* A name, or the ellipsis. */
typedef struct {
    const char *name;
    int length;
    int group; /* the axis of the tensor that it is part of, counting an ellipsis as one */
} Factor;

typedef struct {
    Factor factors[RST_MAX_RANK + 1];
    int count, groups;
    int ellipsis;          /* its index among the factors, or -1 */
    bool ellipsis_grouped; /* whether it stands in brackets */
} PatternSide;

/* Both sides have the same factors, each once. */
bool pattern_parse(const char *who, const char *text, PatternSide sides[2], rst_error *error);

/* -1 if there is none. */
int pattern_find(const PatternSide *side, const char *name, int length);
