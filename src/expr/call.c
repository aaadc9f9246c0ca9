#include "expr/call.h"

#include "expr/types.h"

static const Function *const tables[] = {axis_functions, part_functions, element_functions,
                                         step_functions};

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name */
#define FOR_FUNCTIONS(function)                                                                    \
    for (int table = 0; table < COUNT_OF(tables); table++)                                         \
        for (const Function *function = tables[table]; function->name; function++)
/* NOLINTEND(bugprone-macro-parentheses) */

const Function *function_find(CallStyle style, Word name) {
    FOR_FUNCTIONS (function)
        if (function->traits & style && word_is(name, function->name))
            return function;
    return NULL;
}

bool function_refuse(SourceText *source, CallStyle style, Word name) {
    if (style != FUNCTION && function_find(FUNCTION, name))
        return source_fail(source, name.at, RST_ERROR_SYNTAX,
                           "%.*s is a function, not a method: write %.*s(x, ...)", WORD_TEXT(name),
                           WORD_TEXT(name));
    if (style == FUNCTION && function_find(METHOD | ATTRIBUTE, name))
        return source_fail(source, name.at, RST_ERROR_SYNTAX,
                           "%.*s is not supported as a function: write x.%.*s", WORD_TEXT(name),
                           WORD_TEXT(name));
    static const char *const from_pytorch[][2] = {
        {"cat", "concat"},          {"chunk", "array_split"},
        {"clamp", "clip"},          {"clone", "copy"},
        {"expand", "broadcast_to"}, {"float", "astype"},
        {"half", "astype"},         {"to", "astype"},
        {"unbind", "unstack"},      {"unsqueeze", "expand_dims"},
    };
    Speller speller = {.wanted = name};
    FOR_FUNCTIONS (function)
        if (name.length > 2) /* any short name is a slip away from another */
            speller_offer(&speller, function->name);
    types_offer(&speller);
    for (int i = 0; i < COUNT_OF(from_pytorch); i++)
        speller.nearest = word_is(name, from_pytorch[i][0]) ? from_pytorch[i][1] : speller.nearest;
    return source_fail(source, name.at, RST_ERROR_SYNTAX,
                       "the %s '%.*s' is unknown or not supported%s",
                       style == FUNCTION ? "function" : "method or attribute", WORD_TEXT(name),
                       speller_hint(&speller).text);
}

static int parameter_count(const Function *function) {
    int count = 0;
    while (count < MAX_PARAMETERS && function->parameters[count])
        count++;
    return count;
}

/* `self` is NULL for a function. */
static bool bind_positional(Call *call, const Value *positional, const Value *self) {
    const Function *function = call->function;
    int first = self != NULL,
        most = parameter_count(function) - first - (int)(function->traits / BY_KEYWORD);
    call->arguments[0] = self;
    if (self && function->traits & PACKS && positional->count > 1) {
        call->arguments[1] = positional;
        return true;
    }
    if (positional->count > most)
        return source_fail(call->source, positional->items[most].at, RST_ERROR_TYPE,
                           "%s: takes at most %d argument%s, not %d", function->name, most,
                           plural(most), positional->count);
    for (int i = 0; i < positional->count; i++)
        call->arguments[first + i] = &positional->items[i];
    return true;
}

/* `keyword` is the name, and its value follows. */
static bool bind_keyword(Call *call, const Value *keyword, int first) {
    const Function *function = call->function;
    Word name = keyword->string;
    if (word_is(name, "a_min") || word_is(name, "a_max")) /* clip's older names */
        name = (Word){name.at + 2, name.length - 2};
    Phrase known;
    Text text = text_over(known.text, sizeof known.text);
    for (int i = first; i < parameter_count(function); i++) {
        text_add(&text, "%s%s", text.length ? ", " : "", function->parameters[i]);
        if (!word_is(name, function->parameters[i]))
            continue;
        if (call->arguments[i])
            return source_fail(call->source, keyword->at, RST_ERROR_TYPE, "%s: %s is given twice",
                               function->name, function->parameters[i]);
        call->arguments[i] = keyword + 1;
        return true;
    }
    if (function->traits & ANY_KEYWORD)
        return sequence_add(call->source, &call->other_keywords, keyword) &&
               sequence_add(call->source, &call->other_keywords, keyword + 1);
    return source_fail(call->source, keyword->at, RST_ERROR_TYPE,
                       "%s: the keyword '%.*s' is unknown or not supported; it takes %s",
                       function->name, WORD_TEXT(keyword->string),
                       text.length ? known.text : "none");
}

/* An axis that is out of range has an argument to blame, if only one names axes. */
static const char *place_of_error(const Call *call, const char *at) {
    const Value *blamed = NULL;
    int count = 0;
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        if (call->arguments[i] && strncmp(call->function->parameters[i], "ax", 2) == 0) {
            blamed = call->arguments[i];
            count++;
        }
    }
    return count == 1 && call->source->graph->error.status == RST_ERROR_AXIS ? blamed->at : at;
}

bool function_call(SourceText *source, const Function *function, CallStyle style, const char *at,
                   const Arguments *arguments, Value *value) {
    const Value self = *value;
    Call call = {source, function, {NULL}, {.kind = VALUE_TUPLE, .at = at}};
    if (!bind_positional(&call, &arguments->positional, style == FUNCTION ? NULL : &self))
        return false;
    for (int i = 0; i < arguments->keywords.count; i += 2)
        if (!bind_keyword(&call, &arguments->keywords.items[i], style != FUNCTION))
            return false;
    for (int i = 0; i < function->required; i++)
        if (!call.arguments[i])
            return source_fail(source, at, RST_ERROR_TYPE, "%s: the argument %s is missing",
                               function->name, function->parameters[i]);
    if (!function->apply(&call, value))
        return source_blame(source, place_of_error(&call, at));
    /* Even a function that changes nothing makes an array of a Python number. */
    return value->kind != VALUE_ARRAY || !value->array->is_weak ||
           value_set_array(value, rst_astype(value->array, value->array->dtype));
}
