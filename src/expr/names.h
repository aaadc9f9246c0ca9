/* The values that an expression may name. */
#pragma once

#include "expr/source.h"

typedef struct {
    struct Name *sorted;
    int count;
} Names;

/* NULL values stand for the graph's inputs. Refuses two with one name. */
bool names_init(Names *names, Source *source, const rst_named_value *values, int64_t count);

/* NULL if there is none. */
const Node *names_find(const Names *names, Word name);

/* Fails, and names the nearest that there is. */
bool names_refuse(const Names *names, Source *source, Word name);
