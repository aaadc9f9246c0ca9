/* The values that an expression may name. */
#pragma once

#include "expr/value.h"

typedef struct {
    struct NamedValue *sorted;
    int count;
} Names;

/* NULL values stand for the graph's inputs. Refuses two with one name. */
bool names_init(Names *names, SourceText *source, const rst_named_value *values, int64_t count);

/* NULL if there is none. */
const struct NamedValue *names_find(const Names *names, Word word);

/* An array, or the list of all that have the name with "[]" after it. */
bool names_value(const Names *names, const struct NamedValue *name, SourceText *source,
                 Value *value);

/* Fails, and names the nearest that there is. */
bool names_refuse(const Names *names, SourceText *source, Word name);
