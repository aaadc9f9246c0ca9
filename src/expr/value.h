/* What a piece of an expression stands for. Functions that give one write it through a pointer,
 * which keeps the parser's frames small. */
#pragma once

#include "expr/source.h"

typedef enum {
    VALUE_NONE,
    VALUE_BOOL,
    VALUE_ELLIPSIS,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_DTYPE,
    VALUE_STRING,
    VALUE_ARRAY,
    VALUE_TUPLE,
    VALUE_LIST,
    VALUE_SLICE,      /* of three items */
    VALUE_SUBSCRIPTS, /* np.s_, which gives what it is indexed by */
} ValueKind;

typedef struct Value {
    ValueKind kind;
    bool huge;      /* an integer beyond 64 bits: only a slice may use it, clamped */
    const char *at; /* where it starts in the text */
    union {
        int64_t integer;
        double real;
        rst_dtype dtype;
        Word string;
        const Node *array;
        struct {
            struct Value *items;
            int count;
        };
    };
} Value;

static inline bool is_sequence(const Value *value) {
    return value->kind == VALUE_TUPLE || value->kind == VALUE_LIST;
}

/* "an integer", "None". */
const char *value_kind_text(const Value *value);

/* These two count against the source's limit on items. */
bool sequence_new(SourceText *source, Value *sequence, ValueKind kind, int64_t count);
bool sequence_add(SourceText *source, Value *sequence, const Value *item);

/* Gives the result of an operation, or false if it failed. */
bool value_set_array(Value *value, const Node *node);

/* These convert an argument of the operation `who`, or fail at it. */
bool value_integer(SourceText *source, const Value *value, const char *who, const char *what,
                   int64_t *integer);

/* An array; or as a constant, a number or nested lists of them. */
bool value_operand(SourceText *source, const Value *value, const char *who, const Node **operand);
bool value_indices(SourceText *source, const Value *value, const char *who, const Node **indices);

/* np.array(value, dtype), where the type may be 0. The first is for numbers and lists, and may give
 * NULL. */
const Node *value_literal(SourceText *source, const Value *value, const char *who, rst_dtype dtype);
bool value_convert(SourceText *source, const Value *value, const char *who, rst_dtype dtype,
                   Value *result);

/* An integer, or a sequence or constant array of them. */
bool value_dims(SourceText *source, const Value *value, const char *who, const char *what,
                rst_dims *dims);

/* How tightly a symbol binds two operands, from 1 for a comparison; 0 if it is no such operator, or
 * is a power. */
enum { COMPARISON = 1 };
int operator_precedence(Word symbol);

/* left = left `symbol` right; value = -value or +value; and value = ~value. */
bool value_combine(SourceText *source, Value *left, Word symbol, const Value *right);
bool value_sign(SourceText *source, Value *value, const char *at, bool negative);
bool value_invert(SourceText *source, Value *value, const char *at);

/* value = value[index]. */
bool value_index(SourceText *source, Value *value, const Value *index);

/* What x would be after x[index] = values. */
bool value_assign(SourceText *source, Value *result, const Node *x, const Value *index,
                  const Node *values);
