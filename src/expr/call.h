/* Calls by Python's rules, to a table of functions. */
#pragma once

#include "expr/value.h"

enum { MAX_PARAMETERS = 4 };

/* A call whose arguments have found their parameters. */
typedef struct {
    Source *source;
    const struct Function *function;
    const Value *arguments[MAX_PARAMETERS]; /* NULL where none was given */
} Call;

typedef enum {
    FUNCTION,  /* f(x), np.f(x) */
    METHOD,    /* x.f(): x is the first argument, and other positional ones make up the second */
    ATTRIBUTE, /* x.f */
} Style;

typedef struct Function {
    Style style;
    int required; /* of the parameters, from the first */
    const char *name;
    const char *parameters[MAX_PARAMETERS];
    bool (*apply)(const Call *call, Value *result);
} Function;

extern const Function functions[];
extern const int function_count;

typedef struct {
    Value positional; /* a tuple */
    Value keywords;   /* a tuple in which each name, as a string, comes before its value */
} Arguments;

/* NULL if there is none. */
const Function *function_find(Style style, Word name);

/* Fails, and lists what there is instead. */
bool function_refuse(Source *source, Style style, Word name);

/* For a method or an attribute, `value` is the array on entry. */
bool function_call(Source *source, const Function *function, const char *at,
                   const Arguments *arguments, Value *value);
