/* Python's tokens. Line ends count as spaces everywhere. */
#pragma once

#include "expr/source.h"

typedef enum {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_INTEGER,
    TOKEN_REAL,
    TOKEN_STRING,
    TOKEN_SYMBOL
} TokenKind;

typedef struct {
    TokenKind kind;
    Word word; /* a string's includes its quotes */
    int64_t integer;
    double real;
    bool huge; /* the integer is more than INT64_MAX, which stands in for it */
} Token;

/* Reads the first token at or after `at`. */
bool token_read(Token *token, SourceText *source, const char *at);

static inline const char *token_end(const Token *token) {
    return token->word.at + token->word.length;
}
