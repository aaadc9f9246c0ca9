#include "expr/lexer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"

/* Not those of <ctype.h>, which follow the locale. */

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_name_character(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static int digit_value(char c) {
    return is_digit(c) ? c - '0' : (c | 0x20) - 'a' + 10;
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n\f");
        if (*at == '#')
            at += strcspn(at, "\r\n");
        else if (at[0] == '\\' && (at[1] == '\n' || at[1] == '\r'))
            at++;
        else
            return at;
    }
}

static int number_base(const char *at) {
    int letter = at[0] == '0' ? at[1] | 0x20 : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

/* Copies digits, without the underscores between them. */
static const char *copy_digits(const char *at, char **to) {
    for (; is_digit(*at); at += 1 + (at[1] == '_' && is_digit(at[2])))
        *(*to)++ = *at;
    return at;
}

/* strtod gets the digits and a power of ten, because its decimal point follows the locale. */
static bool read_real(Token *token, SourceText *source) {
    const char *start = token->word.at;
    char *digits = ARENA_NEW(&source->arena, char, token->word.length + 32), *end = digits;
    if (!digits)
        return false;
    const char *at = copy_digits(start, &end), *point = end;
    at = *at == '.' ? copy_digits(at + 1, &end) : at;
    int64_t power = 0;
    bool negative = (*at | 0x20) == 'e' && at[1] == '-';
    if ((*at | 0x20) == 'e' && is_digit(at[1 + (negative || at[1] == '+')]))
        for (at += 1 + (negative || at[1] == '+'); is_digit(*at); at++)
            power = min64(10 * power + (*at - '0'), INT32_MAX);
    if (is_name_character(*at) || *at == '.')
        return source_fail(source, start, RST_ERROR_SYNTAX, "%.*s is not a real number in Python",
                           WORD_TEXT(token->word));
    snprintf(end, 24, "e%" PRId64, (negative ? -power : power) - (end - point));
    *token = (Token){
        .kind = TOKEN_REAL, .word = {start, (int)(at - start)}, .real = strtod(digits, NULL)};
    return true;
}

static bool read_number(Token *token, SourceText *source) {
    const char *at = token->word.at, *end = at;
    while (is_name_character(*end) || *end == '.')
        end++;
    token->word.length = (int)(end - at);

    int base = number_base(at);
    const char *digits = base == 10 ? at : at + 2, *c = digits;
    for (; c < end; c++) {
        c += *c == '_' && c + 1 < end;
        if (*c == '.' || *c == '_' || digit_value(*c) >= base)
            break;
        token->huge |= !checked_mul(token->integer, base, &token->integer) ||
                       !checked_add(token->integer, digit_value(*c), &token->integer);
    }
    if (token->huge)
        token->integer = INT64_MAX;
    if (c < end && base == 10 && (*c == '.' || (*c | 0x20) == 'e'))
        return read_real(token, source);
    if (c + 1 == end && (*c | 0x20) == 'j')
        return source_fail(source, at, RST_ERROR_SYNTAX, "the complex number %.*s is not supported",
                           WORD_TEXT(token->word));
    if (c < end || c == digits || (base == 10 && *at == '0' && token->integer))
        return source_fail(source, at, RST_ERROR_SYNTAX, "%.*s is not a number in Python",
                           WORD_TEXT(token->word));
    return true;
}

static bool read_string(Token *token, SourceText *source) {
    const char *at = token->word.at, stops[] = {*at, '\\', '\n', '\0'};
    const char *end = at + 1 + strcspn(at + 1, stops);
    if (*end == '\\')
        return source_fail(source, end, RST_ERROR_UNSUPPORTED, "a string may not hold a backslash");
    if (*end != *at)
        return source_fail(source, at, RST_ERROR_SYNTAX, "this string is never closed");
    token->word.length = (int)(end + 1 - at);
    return true;
}

static bool refuse_character(SourceText *source, const char *at) {
    unsigned lead = (uint8_t)*at;
    int length = lead >= 0xF5 ? 0 : lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC2 ? 2 : 0;
    unsigned code = lead & 0xFFU >> (length + 1);
    for (int i = 1; i < length; i++) {
        code = code << 6 | ((unsigned)at[i] & 0x3F);
        length = (at[i] & 0xC0) == 0x80 ? length : 0;
    }
    if (length)
        return source_fail(source, at, RST_ERROR_SYNTAX,
                           "unexpected character U+%04X; expressions are written in ASCII", code);
    if (lead > ' ' && lead < 0x7F)
        return source_fail(source, at, RST_ERROR_SYNTAX, "unexpected character '%c'", *at);
    return source_fail(source, at, RST_ERROR_SYNTAX, "unexpected byte 0x%02X", lead);
}

bool token_read(Token *token, SourceText *source, const char *at) {
    at = skip_blanks(at);
    *token = (Token){.kind = TOKEN_END, .word = {at, 0}};
    if (!*at)
        return true;
    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        token->kind = TOKEN_INTEGER;
        return read_number(token, source);
    }
    if (*at == '\'' || *at == '"') {
        token->kind = TOKEN_STRING;
        return read_string(token, source);
    }
    if (is_name_character(*at)) {
        token->kind = TOKEN_NAME;
        while (is_name_character(at[token->word.length]))
            token->word.length++;
        return true;
    }
    token->kind = TOKEN_SYMBOL;
    bool is_pair = (strchr("*/<>", *at) && at[1] == at[0]) || (strchr("<>=!", *at) && at[1] == '=');
    token->word.length = strncmp(at, "...", 3) == 0 ? 3 : is_pair ? 2 : 1;
    return is_pair || strchr("()[],:.=+-*/%&|^~<>", *at) || refuse_character(source, at);
}
