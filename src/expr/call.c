#include "expr/call.h"

#include "base/text.h"

const Function *function_find(Style style, Word name) {
    for (const Function *function = functions; function < functions + function_count; function++)
        if (function->style == style && word_is(name, function->name))
            return function;
    return NULL;
}

bool function_refuse(Source *source, Style style, Word name) {
    char known[320];
    Text text = text_over(known, sizeof known);
    for (const Function *function = functions; function < functions + function_count; function++)
        if ((function->style == FUNCTION) == (style == FUNCTION))
            text_add(&text, "%s%s%s", text.length ? ", " : "", function->name,
                     function->style == METHOD ? "()" : "");
    return source_fail(source, name.at, RST_ERROR_SYNTAX, "unknown %s '%.*s'; there are: %s",
                       style == FUNCTION ? "function" : "method or attribute", WORD_TEXT(name),
                       known);
}

static int parameter_count(const Function *function) {
    int count = 0;
    while (count < MAX_PARAMETERS && function->parameters[count])
        count++;
    return count;
}

static bool bind_positional(Call *call, const Value *positional, const Value *self) {
    const Function *function = call->function;
    if (function->style != FUNCTION) {
        call->arguments[0] = self;
        if (positional->count)
            call->arguments[1] = positional->count == 1 ? positional->items : positional;
        return true;
    }
    int most = parameter_count(function);
    if (positional->count > most)
        return source_fail(call->source, positional->items[most].at, RST_ERROR_TYPE,
                           "%s: takes at most %d arguments, not %d", function->name, most,
                           positional->count);
    for (int i = 0; i < positional->count; i++)
        call->arguments[i] = &positional->items[i];
    return true;
}

static bool bind_keyword(Call *call, Word name, const Value *value) {
    const Function *function = call->function;
    Phrase known;
    Text text = text_over(known.text, sizeof known.text);
    for (int i = function->style == FUNCTION ? 0 : 2; i < parameter_count(function); i++) {
        text_add(&text, "%s%s", text.length ? ", " : "", function->parameters[i]);
        if (!word_is(name, function->parameters[i]))
            continue;
        if (call->arguments[i])
            return source_fail(call->source, name.at, RST_ERROR_TYPE, "%s: %s is given twice",
                               function->name, function->parameters[i]);
        call->arguments[i] = value;
        return true;
    }
    return source_fail(call->source, name.at, RST_ERROR_TYPE,
                       "%s: unknown keyword '%.*s'; it takes %s", function->name, WORD_TEXT(name),
                       text.length ? known.text : "none");
}

/* An axis that is out of range has an argument to blame. */
static const char *place_of_error(const Call *call, const char *at) {
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (call->arguments[i] && call->source->graph->error.status == RST_ERROR_AXIS &&
            strncmp(call->function->parameters[i], "ax", 2) == 0)
            return call->arguments[i]->at;
    return at;
}

bool function_call(Source *source, const Function *function, const char *at,
                   const Arguments *arguments, Value *value) {
    const Value self = *value, *keywords = arguments->keywords.items;
    Call call = {source, function, {NULL}};
    if (!bind_positional(&call, &arguments->positional, &self))
        return false;
    for (int i = 0; i < arguments->keywords.count; i += 2)
        if (!bind_keyword(&call, keywords[i].string, &keywords[i + 1]))
            return false;
    for (int i = 0; i < function->required; i++)
        if (!call.arguments[i])
            return source_fail(source, at, RST_ERROR_TYPE, "%s: the argument %s is missing",
                               function->name, function->parameters[i]);
    return function->apply(&call, value) || source_blame(source, place_of_error(&call, at));
}
