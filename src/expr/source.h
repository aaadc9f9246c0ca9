/* An expression that is being read, and how errors point into it. */
#pragma once

#include <string.h>

#include "graph/graph.h"

typedef struct {
    rst_graph *graph;
    const char *text;
    Arena arena;        /* for what lasts only while reading */
    int64_t items_left; /* that lists and tuples may still have, in all */
} SourceText;

/* A piece of the text. */
typedef struct {
    const char *at;
    int length;
} Word;

static inline bool word_is(Word word, const char *text) {
    return (!word.length || *word.at == *text) && /* which spares most calls */
           strncmp(word.at, text, (size_t)word.length) == 0 && !text[word.length];
}

/* The arguments for a "%.*s" in a message. */
#define WORD_TEXT(word) ((word).length < 60 ? (word).length : 60), (word).at

/* Points the graph's error at a place, unless it has one. Returns false. */
bool source_blame(SourceText *source, const char *at);

/* `return source_fail(source, at, status, ...)` from a function that returns false on failure. */
#define source_fail(source, at, ...)                                                               \
    (error_set(&(source)->graph->error, __VA_ARGS__), source_blame(source, at), false)
