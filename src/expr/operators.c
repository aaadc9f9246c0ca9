/* Python's arithmetic on integers, tuples and lists, with which users compute shapes. */
#include "base/arith.h"
#include "expr/value.h"

static bool refuse_overflow(Source *source, Word symbol) {
    return source_fail(source, symbol.at, RST_ERROR_LIMIT,
                       "this %.*s overflows the limit of 2^63 - 1", WORD_TEXT(symbol));
}

static bool divide(Source *source, int64_t *left, Word symbol, int64_t right) {
    if (!right)
        return source_fail(source, symbol.at, RST_ERROR_VALUE, "%" PRId64 " %.*s 0 divides by zero",
                           *left, WORD_TEXT(symbol));
    if (*left == INT64_MIN && right == -1)
        return refuse_overflow(source, symbol);
    int64_t rest = *left % right;
    bool rounded_up = rest && (rest < 0) != (right < 0);
    *left = word_is(symbol, "%") ? rest + (rounded_up ? right : 0) : *left / right - rounded_up;
    return true;
}

static bool combine_integers(Source *source, int64_t *left, Word symbol, int64_t right) {
    if (word_is(symbol, "/"))
        return source_fail(source, symbol.at, RST_ERROR_TYPE,
                           "/ gives a float, but an integer is needed; use //");
    if (word_is(symbol, "//") || word_is(symbol, "%"))
        return divide(source, left, symbol, right);
    bool exact = word_is(symbol, "*")   ? checked_mul(*left, right, left)
                 : word_is(symbol, "+") ? checked_add(*left, right, left)
                                        : !__builtin_sub_overflow(*left, right, left);
    return exact || refuse_overflow(source, symbol);
}

static bool join(Source *source, Value *result, Value first, const Value *second) {
    if (!sequence_new(source, result, first.kind, (int64_t)first.count + second->count))
        return false;
    for (int i = 0; i < result->count; i++)
        result->items[i] = i < first.count ? first.items[i] : second->items[i - first.count];
    return true;
}

static bool repeat(Source *source, Value *result, Value sequence, int64_t times) {
    if (!sequence_new(source, result, sequence.kind, sequence.count * clamp64(times, 0, INT32_MAX)))
        return false;
    for (int i = 0; i < result->count; i++)
        result->items[i] = sequence.items[i % sequence.count];
    return true;
}

bool value_combine(Source *source, Value *left, Word symbol, const Value *right) {
    if (left->huge || right->huge)
        return refuse_overflow(source, symbol);
    if (left->kind == VALUE_INTEGER && right->kind == VALUE_INTEGER)
        return combine_integers(source, &left->integer, symbol, right->integer);
    if (word_is(symbol, "+") && is_sequence(left) && left->kind == right->kind)
        return join(source, left, *left, right);
    if (word_is(symbol, "*") && is_sequence(left) && right->kind == VALUE_INTEGER)
        return repeat(source, left, *left, right->integer);
    if (word_is(symbol, "*") && left->kind == VALUE_INTEGER && is_sequence(right))
        return repeat(source, left, *right, left->integer);
    if (left->kind == VALUE_ARRAY || right->kind == VALUE_ARRAY)
        return source_fail(source, symbol.at, RST_ERROR_UNSUPPORTED,
                           "arithmetic on arrays (%.*s) is not supported", WORD_TEXT(symbol));
    return source_fail(source, symbol.at, RST_ERROR_TYPE, "%.*s cannot combine %s with %s",
                       WORD_TEXT(symbol), value_kind_text(left), value_kind_text(right));
}

bool value_sign(Source *source, Value *value, const char *at, bool negative) {
    if (value->kind != VALUE_INTEGER)
        return source_fail(source, at,
                           value->kind == VALUE_ARRAY ? RST_ERROR_UNSUPPORTED : RST_ERROR_TYPE,
                           "a sign needs an integer, not %s", value_kind_text(value));
    if (negative && value->integer == INT64_MIN)
        return refuse_overflow(source, (Word){at, 1});
    value->integer = negative ? -value->integer : value->integer;
    value->at = at;
    return true;
}
