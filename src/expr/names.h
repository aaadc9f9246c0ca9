/* The graph's inputs, by name. */
#pragma once

#include "expr/source.h"

typedef struct {
    struct Name *sorted;
    int count;
} Names;

/* Refuses two inputs with one name. */
bool names_init(Names *names, Source *source);

/* NULL if there is none. */
const Node *names_find(const Names *names, Word name);

/* Fails, and names the nearest that there is. */
bool names_refuse(const Names *names, Source *source, Word name);
