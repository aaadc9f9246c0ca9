/* Reads an expression by recursive descent, and evaluates it on the way:
 *
 *     text     items
 *     items    item ("," item)* ","?
 *     item     value | "*" value | name "=" value (in a call) | a slice of values (in a subscript)
 *     value    factor (operator factor)*, with Python's precedence
 *     factor   ("+" | "-" | "~")* atom ("." name call? | "[" items "]")* ("**" factor)?
 *     atom     number | string | "..." | (module ".")* name call? | call | "[" items? "]"
 *     call     "(" items? ")"
 *
 * Only brackets and powers recurse, so their limit bounds the stack. */
#include <math.h>

#include "base/numbers/floats.h"
#include "expr/call.h"
#include "expr/lexer.h"
#include "expr/names.h"
#include "expr/types.h"

/* NOLINTBEGIN(misc-no-recursion) */

enum { MAX_ITEMS = 4 * RST_MAX_NODES };

/* An operator that waits for what follows it. These lie in the arena, to keep frames small. */
typedef struct PendingOperator {
    struct PendingOperator *below;
    Word symbol;
    Value left;    /* if it has two operands */
    bool negative; /* if it stands for a run of signs */
} PendingOperator;

typedef struct {
    SourceText source;
    Names names;
    Token token; /* the next to be used */
    int depth;
} Parser;

typedef enum { IN_SEQUENCE, IN_CALL, IN_SUBSCRIPT } BracketContext;

/* What stands between two brackets. */
typedef struct {
    Arguments arguments;
    bool is_tuple; /* it has a comma or a star, so it is not just its one item */
} BracketedItems;

static bool parse_value(Parser *parser, Value *value);

static bool advance(Parser *parser) {
    return token_read(&parser->token, &parser->source, token_end(&parser->token));
}

static bool sees(const Parser *parser, const char *symbol) {
    return word_is(parser->token.word, symbol);
}

static NOINLINE bool refuse_token(Parser *parser, const char *expected) {
    Word word = parser->token.word;
    if (parser->token.kind == TOKEN_END)
        return source_fail(&parser->source, word.at, RST_ERROR_SYNTAX,
                           "expected %s, but the expression ends here", expected);
    return source_fail(&parser->source, word.at, RST_ERROR_SYNTAX, "expected %s, not '%.*s'",
                       expected, WORD_TEXT(word));
}

static NOINLINE bool sees_keyword(Parser *parser) {
    Token next;
    return parser->token.kind == TOKEN_NAME &&
           token_read(&next, &parser->source, token_end(&parser->token)) && word_is(next.word, "=");
}

static NOINLINE bool add_keyword(Parser *parser, Value *keywords) {
    Value name = {.kind = VALUE_STRING, .at = parser->token.word.at, .string = parser->token.word};
    return sequence_add(&parser->source, keywords, &name) && advance(parser) && advance(parser);
}

static NOINLINE bool add_unpacked(Parser *parser, Value *sequence, const Value *item) {
    if (!is_sequence(item))
        return source_fail(&parser->source, item->at, RST_ERROR_TYPE,
                           "* unpacks a list or a tuple, not %s", value_kind_text(item));
    for (int i = 0; i < item->count; i++)
        if (!sequence_add(&parser->source, sequence, &item->items[i]))
            return false;
    return true;
}

/* Turns `value` into a slice that starts with it. */
static NOINLINE bool begin_slice(Parser *parser, Value *value) {
    Value start = *value;
    if (!sequence_new(&parser->source, value, VALUE_SLICE, 3))
        return false;
    value->items[0] = start;
    return true;
}

INLINE bool parse_subscript(Parser *parser, Value *value) {
    *value = (Value){.kind = VALUE_NONE, .at = parser->token.word.at};
    if (!sees(parser, ":") && !parse_value(parser, value))
        return false;
    if (sees(parser, ":") && !begin_slice(parser, value))
        return false;
    for (int i = 1; i < 3 && sees(parser, ":"); i++) {
        if (!advance(parser))
            return false;
        bool omitted = sees(parser, ":") || sees(parser, ",") || sees(parser, "]");
        if (!omitted && !parse_value(parser, &value->items[i]))
            return false;
    }
    return true;
}

INLINE bool parse_item(Parser *parser, BracketContext setting, BracketedItems *items) {
    SourceText *source = &parser->source;
    Value *positional = &items->arguments.positional, *keywords = &items->arguments.keywords, item;
    if (setting == IN_CALL && sees_keyword(parser))
        return add_keyword(parser, keywords) && parse_value(parser, &item) &&
               sequence_add(source, keywords, &item);
    if (!graph_ok(source->graph))
        return false;
    if (keywords->count)
        return refuse_token(parser, "another keyword argument");
    if (sees(parser, "*")) {
        items->is_tuple = true;
        return advance(parser) && parse_value(parser, &item) &&
               add_unpacked(parser, positional, &item);
    }
    return (setting == IN_SUBSCRIPT ? parse_subscript(parser, &item)
                                    : parse_value(parser, &item)) &&
           sequence_add(source, positional, &item);
}

static NOINLINE bool enter(Parser *parser) {
    return parser->depth++ <= RST_MAX_NESTING ||
           source_fail(&parser->source, parser->token.word.at, RST_ERROR_LIMIT,
                       "brackets are nested more than %d deep", RST_MAX_NESTING);
}

/* From an opening bracket to past its `closer`. The whole text counts as one, closed by "". */
static BracketedItems *parse_items(Parser *parser, BracketContext setting, const char *closer) {
    SourceText *source = &parser->source;
    BracketedItems *items = enter(parser) ? ARENA_NEW(&source->arena, BracketedItems, 1) : NULL;
    if (!items || !advance(parser))
        return NULL;
    items->arguments.positional.at = parser->token.word.at;
    if (!sequence_new(source, &items->arguments.positional, VALUE_TUPLE, 0))
        return NULL;
    items->arguments.keywords = items->arguments.positional;

    for (bool needs_one = setting == IN_SUBSCRIPT || !*closer; needs_one || !sees(parser, closer);
         needs_one = false) {
        if (!parse_item(parser, setting, items))
            return NULL;
        if (sees(parser, closer))
            break;
        items->is_tuple = true;
        const char *expected = *closer == ')' ? "',' or ')'" : *closer ? "',' or ']'" : "the end";
        if (!(sees(parser, ",") ? advance(parser) : refuse_token(parser, expected)))
            return NULL;
    }
    parser->depth--;
    return advance(parser) ? items : NULL;
}

static const Value *one_or_tuple(const BracketedItems *items) {
    const Value *tuple = &items->arguments.positional;
    return tuple->count == 1 && !items->is_tuple ? tuple->items : tuple;
}

/* np.float32(3) */
static NOINLINE bool call_type(Parser *parser, Word name, const BracketedItems *items,
                               Value *value) {
    const Value *positional = &items->arguments.positional;
    if (positional->count != 1 || items->arguments.keywords.count)
        return source_fail(&parser->source, name.at, RST_ERROR_TYPE, "%.*s takes one argument",
                           WORD_TEXT(name));
    return value_convert(&parser->source, positional->items, "array", type_named(name), value) ||
           source_blame(&parser->source, name.at);
}

/* Python's int() and float() give no arrays, so they are not these. */
static NOINLINE bool is_numpy_type(Word name) {
    return type_named(name) && !word_is(name, "int") && !word_is(name, "float") &&
           !word_is(name, "complex");
}

/* After the name of a function, method or attribute. */
INLINE bool parse_call(Parser *parser, CallStyle style, Word name, Value *value) {
    static const BracketedItems nothing;
    const Function *function = function_find(style, name);
    if (!function && !(style == FUNCTION && is_numpy_type(name)))
        return function_refuse(&parser->source, style, name);
    if (style != ATTRIBUTE && !sees(parser, "("))
        return refuse_token(parser, "'('");
    const BracketedItems *items = style == ATTRIBUTE ? &nothing : parse_items(parser, IN_CALL, ")");
    return items && (function ? function_call(&parser->source, function, style, name.at,
                                              &items->arguments, value)
                              : call_type(parser, name, items, value));
}

/* Reads a name after the current token, which is a dot. */
static NOINLINE bool parse_member(Parser *parser, Word *name) {
    if (!advance(parser))
        return false;
    *name = parser->token.word;
    return parser->token.kind == TOKEN_NAME ? advance(parser) : refuse_token(parser, "a name");
}

static bool is_module(Word word, bool inner) {
    return inner ? word_is(word, "lib") || word_is(word, "stride_tricks")
                 : word_is(word, "np") || word_is(word, "numpy") || word_is(word, "einops") ||
                       word_is(word, "ml_dtypes");
}

static bool set_constant(Value *value, Word word) {
    if (word_is(word, "inf") || word_is(word, "nan") || word_is(word, "pi")) {
        value->kind = VALUE_REAL;
        value->real = word_is(word, "inf")  ? (double)INFINITY
                      : word_is(word, "pi") ? 3.141592653589793
                                            : (double)NAN;
    } else if (word_is(word, "True") || word_is(word, "False")) {
        value->kind = VALUE_BOOL;
        value->integer = word_is(word, "True");
    } else if (word_is(word, "s_")) {
        value->kind = VALUE_SUBSCRIPTS;
    } else if ((value->dtype = type_named(word))) {
        value->kind = VALUE_DTYPE;
    }
    return value->kind != VALUE_NONE || word_is(word, "None") || word_is(word, "newaxis");
}

/* Reads a constant or an input, or else leaves the name of a function in `name`. */
static NOINLINE bool parse_name(Parser *parser, Value *value, Word *name) {
    Word word = parser->token.word;
    const struct NamedValue *input =
        word_is(word, "None") ? NULL : names_find(&parser->names, word);
    bool prefixed = false;
    if (!advance(parser))
        return false;
    for (; !input && is_module(word, prefixed) && sees(parser, "."); prefixed = true)
        if (!parse_member(parser, &word))
            return false;
    if (input && !sees(parser, "("))
        return names_value(&parser->names, input, &parser->source, value);
    if (!sees(parser, "(") && set_constant(value, word))
        return true;
    if (!sees(parser, "(") && !prefixed)
        return names_refuse(&parser->names, &parser->source, word);
    *name = word;
    return true;
}

static NOINLINE bool parse_literal(Parser *parser, Value *value) {
    const Token *token = &parser->token;
    if (token->kind == TOKEN_INTEGER) {
        value->kind = VALUE_INTEGER;
        value->integer = token->integer;
        value->huge = token->huge;
    } else if (token->kind == TOKEN_REAL) {
        value->kind = VALUE_REAL;
        value->real = token->real;
    } else if (token->kind == TOKEN_STRING) {
        value->kind = VALUE_STRING;
        value->string = (Word){token->word.at + 1, token->word.length - 2};
    } else if (sees(parser, "...")) {
        value->kind = VALUE_ELLIPSIS;
    } else {
        return refuse_token(parser, "a value");
    }
    return advance(parser);
}

INLINE bool parse_atom(Parser *parser, Value *value) {
    const char *at = parser->token.word.at;
    *value = (Value){.kind = VALUE_NONE, .at = at};
    if (parser->token.kind == TOKEN_NAME) {
        Word name = {NULL, 0};
        return parse_name(parser, value, &name) &&
               (!name.at || parse_call(parser, FUNCTION, name, value));
    }
    bool is_list = sees(parser, "[");
    if (!is_list && !sees(parser, "("))
        return parse_literal(parser, value);
    const BracketedItems *items = parse_items(parser, IN_SEQUENCE, is_list ? "]" : ")");
    if (!items)
        return false;
    *value = is_list ? items->arguments.positional : *one_or_tuple(items);
    value->kind = is_list ? VALUE_LIST : value->kind;
    value->at = at;
    return true;
}

INLINE bool parse_suffix(Parser *parser, Value *value) {
    if (sees(parser, "[")) {
        const BracketedItems *items = parse_items(parser, IN_SUBSCRIPT, "]");
        return items && value_index(&parser->source, value, one_or_tuple(items));
    }
    Word name;
    if (!parse_member(parser, &name))
        return false;
    if (value->kind != VALUE_ARRAY)
        return source_fail(&parser->source, name.at, RST_ERROR_TYPE, ".%.*s needs an array, not %s",
                           WORD_TEXT(name), value_kind_text(value));
    return parse_call(parser, function_find(METHOD, name) ? METHOD : ATTRIBUTE, name, value);
}

static bool parse_factor(Parser *parser, Value *value);

static NOINLINE bool parse_power(Parser *parser, Value *value) {
    Word symbol = parser->token.word;
    Value power;
    return enter(parser) && advance(parser) && parse_factor(parser, &power) && parser->depth-- &&
           value_combine(&parser->source, value, symbol, &power);
}

/* Puts the current token on a stack, and moves past it. */
static NOINLINE bool push_operator(Parser *parser, PendingOperator **top, const Value *left) {
    PendingOperator *waiting = ARENA_NEW(&parser->source.arena, PendingOperator, 1);
    if (!waiting)
        return false;
    *waiting = (PendingOperator){*top, parser->token.word, *left, sees(parser, "-")};
    *top = waiting;
    return advance(parser);
}

static NOINLINE bool parse_prefixes(Parser *parser, PendingOperator **top) {
    while (sees(parser, "-") || sees(parser, "+") || sees(parser, "~")) {
        bool continues_signs = *top && !word_is((*top)->symbol, "~") && !sees(parser, "~");
        if (continues_signs)
            (*top)->negative ^= sees(parser, "-");
        if (!(continues_signs ? advance(parser) : push_operator(parser, top, &(Value){0})))
            return false;
    }
    return true;
}

static NOINLINE bool parse_factor(Parser *parser, Value *value) {
    PendingOperator *prefix = NULL;
    if (!parse_prefixes(parser, &prefix) || !parse_atom(parser, value))
        return false;
    while (sees(parser, ".") || sees(parser, "["))
        if (!parse_suffix(parser, value))
            return false;
    if (sees(parser, "**") && !parse_power(parser, value))
        return false;
    for (; prefix; prefix = prefix->below)
        if (!(word_is(prefix->symbol, "~")
                  ? value_invert(&parser->source, value, prefix->symbol.at)
                  : value_sign(&parser->source, value, prefix->symbol.at, prefix->negative)))
            return false;
    return true;
}

/* Applies the waiting operators that bind at least as tightly as the current token. */
static NOINLINE bool apply_waiting(Parser *parser, PendingOperator **top, Value *value) {
    int next = operator_precedence(parser->token.word);
    for (; *top && operator_precedence((*top)->symbol) >= next; *top = (*top)->below) {
        if (next == COMPARISON && operator_precedence((*top)->symbol) == COMPARISON)
            return source_fail(&parser->source, parser->token.word.at, RST_ERROR_UNSUPPORTED,
                               "comparisons cannot be chained; write (a < x) & (x < b), with the "
                               "brackets");
        if (!value_combine(&parser->source, &(*top)->left, (*top)->symbol, value))
            return false;
        *value = (*top)->left;
    }
    return true;
}

static NOINLINE bool parse_value(Parser *parser, Value *value) {
    for (PendingOperator *top = NULL;;) {
        if (!parse_factor(parser, value) || !apply_waiting(parser, &top, value))
            return false;
        if (!operator_precedence(parser->token.word))
            return true;
        if (!push_operator(parser, &top, value))
            return false;
    }
}

/* NOLINTEND(misc-no-recursion) */

static bool collect_results(SourceText *source, const Value *value, rst_results *results) {
    const Value *items = is_sequence(value) ? value->items : value;
    int count = is_sequence(value) ? value->count : 1;
    if (!count)
        return source_fail(source, value->at, RST_ERROR_VALUE, "the expression gives no array");
    const Node **values = ARENA_NEW(&source->graph->arena, const Node *, count);
    for (int i = 0; values && i < count; i++) {
        if (items[i].kind != VALUE_ARRAY)
            return source_fail(source, items[i].at, RST_ERROR_TYPE,
                               "each output needs an array, not %s", value_kind_text(&items[i]));
        values[i] = items[i].array;
    }
    *results = (rst_results){values, count, is_sequence(value)};
    return values != NULL;
}

static bool parse_text(Parser *parser, const rst_named_value *values, int64_t count,
                       rst_results *results) {
    SourceText *source = &parser->source;
    if (!source->text)
        return fail(&source->graph->error, RST_ERROR_VALUE, "the expression is NULL");
    if (strnlen(source->text, RST_MAX_TEXT + 1) > RST_MAX_TEXT)
        return fail(&source->graph->error, RST_ERROR_LIMIT,
                    "the expression is longer than the limit of %d bytes", RST_MAX_TEXT);
    if (strncmp(source->text, "\xEF\xBB\xBF", 3) == 0) /* some editors start files with this mark */
        source->text += 3;
    parser->token.word.at = source->text;
    const BracketedItems *items = names_init(&parser->names, source, values, count)
                                      ? parse_items(parser, IN_SEQUENCE, "")
                                      : NULL;
    return items && collect_results(source, one_or_tuple(items), results);
}

/* NULL values stand for the inputs. */
static rst_results parse(rst_graph *graph, const char *expression, const rst_named_value *values,
                         int64_t count) {
    static const rst_value no_graph = NULL;
    if (!graph)
        return (rst_results){&no_graph, 1, false};
    rst_results results;
    Parser parser = {.source = {graph, expression,
                                arena_new(&graph->arena.allocator, &graph->error), MAX_ITEMS}};
    FloatMode mode = float_mode_standard();
    if (!graph_ok(graph) || !parse_text(&parser, values, count, &results))
        results = (rst_results){&graph->failed_value, 1, false};
    float_mode_restore(mode);
    arena_free(&parser.source.arena);
    return results;
}

rst_results rst_parse(rst_graph *graph, const char *expression) {
    return parse(graph, expression, NULL, graph ? graph->input_count : 0);
}

rst_results rst_parse_with(rst_graph *graph, const char *expression, const rst_named_value *values,
                           int64_t count) {
    if (graph_ok(graph) && (count < 0 || count > RST_MAX_NODES || (count && !values)))
        error_set(&graph->error, RST_ERROR_VALUE, "parse: %" PRId64 " is no count of %s values",
                  count, values ? "named" : "NULL");
    return parse(graph, expression, values, count);
}
