/* Python's arithmetic on numbers, tuples and lists, and NumPy's on arrays. */
#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "expr/value.h"
#include "graph/ops.h"

static const struct Operator {
    const char *symbol;
    int precedence;
    rst_value (*on_arrays)(rst_value a, rst_value b);
} operators[] = {
    {"*", 7, rst_multiply},
    {"/", 7, rst_divide},
    {"//", 7, rst_floor_divide},
    {"%", 7, rst_remainder},
    {"+", 6, rst_add},
    {"-", 6, rst_subtract},
    {"<<", 5, rst_left_shift},
    {">>", 5, rst_right_shift},
    {"&", 4, rst_bitwise_and},
    {"^", 3, rst_bitwise_xor},
    {"|", 2, rst_bitwise_or},
    {"==", COMPARISON, rst_equal},
    {"!=", COMPARISON, rst_not_equal},
    {"<", COMPARISON, rst_less},
    {"<=", COMPARISON, rst_less_equal},
    {">", COMPARISON, rst_greater},
    {">=", COMPARISON, rst_greater_equal},
};

static const struct Operator *operator_find(Word symbol) {
    for (int i = 0; i < COUNT_OF(operators); i++)
        if (word_is(symbol, operators[i].symbol))
            return &operators[i];
    return NULL;
}

int operator_precedence(Word symbol) {
    const struct Operator *found =
        symbol.length && strchr("*/%+-<>&^|=!", *symbol.at) ? operator_find(symbol) : NULL;
    return found ? found->precedence : 0;
}

static bool refuse_overflow(SourceText *source, Word symbol) {
    return source_fail(source, symbol.at, RST_ERROR_LIMIT,
                       "this %.*s overflows the limit of 2^63 - 1", WORD_TEXT(symbol));
}

static bool divide(SourceText *source, int64_t *left, Word symbol, int64_t right) {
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

static bool shift(SourceText *source, int64_t *left, Word symbol, int64_t count) {
    if (count < 0)
        return source_fail(source, symbol.at, RST_ERROR_VALUE,
                           "the count %" PRId64 " of this shift is negative", count);
    if (word_is(symbol, ">>"))
        *left >>= min64(count, 63);
    else if (*left && (count > 62 || !checked_mul(*left, INT64_C(1) << count, left)))
        return refuse_overflow(source, symbol);
    return true;
}

static bool combine_integers(SourceText *source, int64_t *left, Word symbol, int64_t right) {
    if (word_is(symbol, "<<") || word_is(symbol, ">>"))
        return shift(source, left, symbol, right);
    if (strchr("&|^", *symbol.at)) {
        *left = *symbol.at == '&'   ? *left & right
                : *symbol.at == '|' ? *left | right
                                    : *left ^ right;
        return true;
    }
    if (word_is(symbol, "**")) {
        int64_t base = *left;
        *left = 1;
        for (int64_t i = abs64(max64(base, -2)) < 2 ? min64(right, 2 + right % 2) : right; i > 0;
             i--)
            if (!checked_mul(*left, base, left))
                return refuse_overflow(source, symbol);
        return true;
    }
    if (word_is(symbol, "//") || word_is(symbol, "%"))
        return divide(source, left, symbol, right);
    bool exact = word_is(symbol, "*")   ? checked_mul(*left, right, left)
                 : word_is(symbol, "+") ? checked_add(*left, right, left)
                                        : checked_sub(*left, right, left);
    return exact || refuse_overflow(source, symbol);
}

static double real_of(const Value *value) {
    return value->kind == VALUE_REAL ? value->real : (double)value->integer;
}

/* Only where every product is exact, so that the result is that of Python's pow(). */
static bool raise_real(SourceText *source, Value *left, Word symbol, const Value *right) {
    double base = real_of(left), power = real_of(right), result = 1;
    bool exact = base >= 1 && base < 0x1p53 && base == (double)(int64_t)base && power > -1000 &&
                 power < 1000 && power == (int)power;
    for (int i = 0; exact && i < abs64((int)power); i++)
        exact = (result *= base) < 0x1p53 || base == 2;
    if (!exact)
        return source_fail(source, symbol.at, RST_ERROR_UNSUPPORTED,
                           "this power is not supported; write its value");
    left->kind = VALUE_REAL;
    left->real = power < 0 ? 1 / result : result;
    return true;
}

static bool combine_reals(SourceText *source, Value *left, Word symbol, const Value *right) {
    if (word_is(symbol, "**"))
        return raise_real(source, left, symbol, right);
    double a = real_of(left), b = real_of(right);
    if (symbol.length > 1 || !strchr("+-*/", *symbol.at))
        return source_fail(source, symbol.at, RST_ERROR_UNSUPPORTED,
                           "%.*s is supported only on integers", WORD_TEXT(symbol));
    if (*symbol.at == '/' && b == 0)
        return source_fail(source, symbol.at, RST_ERROR_VALUE, "%g / 0 divides by zero", a);
    left->kind = VALUE_REAL;
    left->real = *symbol.at == '+'   ? a + b
                 : *symbol.at == '-' ? a - b
                 : *symbol.at == '*' ? a * b
                                     : a / b;
    return true;
}

static bool combine_arrays(SourceText *source, Value *left, Word symbol, const Value *right) {
    if (word_is(symbol, "**"))
        return source_fail(source, symbol.at, RST_ERROR_UNSUPPORTED,
                           "** is not supported on arrays; for a square, write x * x");
    const Node *a, *b;
    return (value_operand(source, left, "arithmetic", &a) &&
            value_operand(source, right, "arithmetic", &b) &&
            value_set_array(left, operator_find(symbol)->on_arrays(a, b))) ||
           source_blame(source, symbol.at);
}

static bool is_number(const Value *value) {
    return value->kind == VALUE_INTEGER || value->kind == VALUE_REAL;
}

static bool join(SourceText *source, Value *result, Value first, const Value *second) {
    if (!sequence_new(source, result, first.kind, (int64_t)first.count + second->count))
        return false;
    for (int i = 0; i < result->count; i++)
        result->items[i] = i < first.count ? first.items[i] : second->items[i - first.count];
    return true;
}

static bool repeat(SourceText *source, Value *result, Value sequence, int64_t times) {
    if (!sequence_new(source, result, sequence.kind, sequence.count * clamp64(times, 0, INT32_MAX)))
        return false;
    for (int i = 0; i < result->count; i++)
        result->items[i] = sequence.items[i % sequence.count];
    return true;
}

bool value_combine(SourceText *source, Value *left, Word symbol, const Value *right) {
    if (left->huge || right->huge)
        return refuse_overflow(source, symbol);
    if (left->kind == VALUE_ARRAY || right->kind == VALUE_ARRAY)
        return combine_arrays(source, left, symbol, right);
    if (operator_precedence(symbol) == COMPARISON)
        return source_fail(source, symbol.at, RST_ERROR_UNSUPPORTED,
                           "%.*s needs an array on one side, not %s and %s", WORD_TEXT(symbol),
                           value_kind_text(left), value_kind_text(right));
    if (left->kind == VALUE_INTEGER && right->kind == VALUE_INTEGER && !word_is(symbol, "/") &&
        !(word_is(symbol, "**") && right->integer < 0))
        return combine_integers(source, &left->integer, symbol, right->integer);
    if (is_number(left) && is_number(right))
        return combine_reals(source, left, symbol, right);
    if (word_is(symbol, "+") && is_sequence(left) && left->kind == right->kind)
        return join(source, left, *left, right);
    if (word_is(symbol, "*") && is_sequence(left) && right->kind == VALUE_INTEGER)
        return repeat(source, left, *left, right->integer);
    if (word_is(symbol, "*") && left->kind == VALUE_INTEGER && is_sequence(right))
        return repeat(source, left, *right, left->integer);

    return source_fail(source, symbol.at, RST_ERROR_TYPE, "%.*s cannot combine %s with %s",
                       WORD_TEXT(symbol), value_kind_text(left), value_kind_text(right));
}

/* Like all arithmetic, +x gives the machine's byte order. */
static const Node *sign_array(const Node *x, bool negative) {
    return negative ? rst_negative(x) : as_native("positive", x);
}

bool value_sign(SourceText *source, Value *value, const char *at, bool negative) {
    value->at = at;
    if (value->kind == VALUE_ARRAY && value->array->dtype != RST_BOOL)
        return value_set_array(value, sign_array(value->array, negative)) ||
               source_blame(source, at);
    if (!is_number(value))
        return source_fail(source, at, RST_ERROR_TYPE, "a sign needs numbers, not %s",
                           value->kind == VALUE_ARRAY ? "bools" : value_kind_text(value));
    if (negative && value->kind == VALUE_REAL)
        value->real = -value->real;
    else if (negative && !checked_mul(value->integer, -1, &value->integer))
        return refuse_overflow(source, (Word){at, 1});
    return true;
}

bool value_invert(SourceText *source, Value *value, const char *at) {
    value->at = at;
    if (value->kind == VALUE_ARRAY)
        return value_set_array(value, rst_invert(value->array)) || source_blame(source, at);
    if (value->kind != VALUE_INTEGER)
        return source_fail(source, at, RST_ERROR_TYPE, "~ needs integers, not %s",
                           value_kind_text(value));
    value->integer = ~value->integer;
    return !value->huge || refuse_overflow(source, (Word){at, 1});
}
