/* Calls by Python's rules, to a table of functions. */
#pragma once

#include "expr/value.h"

enum { MAX_PARAMETERS = 5 };

/* A call whose arguments have found their parameters. */
typedef struct {
    SourceText *source;
    const struct Function *function;
    const Value *arguments[MAX_PARAMETERS]; /* NULL where none was given */
    Value other_keywords;                   /* as in Arguments */
} Call;

typedef enum {
    FUNCTION = 1,  /* f(x), np.f(x) */
    METHOD = 2,    /* x.f(), where x is the first argument */
    ATTRIBUTE = 4, /* x.f */
} CallStyle;

enum {
    PACKS = 8, /* as a method, several arguments make up the second: x.reshape(2, 3) */
    ANY_KEYWORD = 16,
    BY_KEYWORD = 32, /* times the number of last parameters that have no position */
};

typedef struct Function {
    unsigned traits; /* its styles, and the flags above */
    int required;    /* of the parameters, from the first */
    const char *name;
    const char *parameters[MAX_PARAMETERS];
    bool (*apply)(const Call *call, Value *result);
} Function;

/* Each ends with no name. */
extern const Function axis_functions[], part_functions[], element_functions[], step_functions[];

typedef struct {
    Value positional; /* a tuple */
    Value keywords;   /* a tuple in which each name, as a string, comes before its value */
} Arguments;

/* NULL if there is none. */
const Function *function_find(CallStyle style, Word name);

/* Fails, and names the nearest that there is. */
bool function_refuse(SourceText *source, CallStyle style, Word name);

/* For a method or an attribute, `value` is the array on entry. */
bool function_call(SourceText *source, const Function *function, CallStyle style, const char *at,
                   const Arguments *arguments, Value *value);
