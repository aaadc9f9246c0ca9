#include "expr/names.h"

#include "base/arith.h"
#include "base/sort.h"
#include "expr/types.h"

typedef struct NamedValue {
    _Alignas(8) const char *text;
    const Node *input;
    int length;   /* without the brackets that make it an item of a list */
    int position; /* as given */
} NamedValue;

static bool is_item(const NamedValue *name) {
    return name->text[name->length] != '\0';
}

static int compare_with(const NamedValue *name, const char *text, int length) {
    int order = memcmp(name->text, text, (size_t)min64(name->length, length));
    return order ? order : compare64(name->length, length);
}

static int compare_names(const void *a, const void *b, const void *context) {
    const NamedValue *first = a, *second = b;
    int order = compare_with(first, second->text, second->length);
    (void)context;
    return order ? order : compare64(first->position, second->position);
}

bool names_init(Names *names, SourceText *source, const rst_named_value *values, int64_t count) {
    rst_graph *graph = source->graph;
    *names = (Names){ARENA_NEW(&source->arena, NamedValue, count), 0};
    if (!names->sorted)
        return false;
    for (int i = 0; i < count; i++) {
        rst_named_value given =
            values ? values[i] : (rst_named_value){graph->inputs[i]->input.name, graph->inputs[i]};
        if (!given.value || given.value->graph != graph)
            return fail(&graph->error, RST_ERROR_VALUE,
                        "parse: value %d is not a value of this graph", i);
        if (!given.name)
            continue;
        int length = (int)strnlen(given.name, RST_MAX_TEXT);
        length -= length > 2 && !strcmp(given.name + length - 2, "[]") ? 2 : 0;
        names->sorted[names->count++] = (NamedValue){given.name, given.value, length, i};
    }
    sort(names->sorted, names->count, sizeof(NamedValue), compare_names, NULL);
    for (const NamedValue *name = names->sorted + 1; name < names->sorted + names->count; name++)
        if (!compare_with(name - 1, name->text, name->length) &&
            !(is_item(name - 1) && is_item(name)))
            return fail(&graph->error, RST_ERROR_VALUE, "two inputs are named '%.*s'",
                        (int)min64(name->length, 60), name->text);
    return true;
}

const NamedValue *names_find(const Names *names, Word word) {
    int low = 0, high = names->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (compare_with(&names->sorted[middle], word.at, word.length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const NamedValue *name = &names->sorted[low];
    return low < names->count && !compare_with(name, word.at, word.length) ? name : NULL;
}

bool names_value(const Names *names, const NamedValue *name, SourceText *source, Value *value) {
    if (!is_item(name))
        return value_set_array(value, name->input);
    int count = 1;
    while (name + count < names->sorted + names->count &&
           !compare_with(name + count, name->text, name->length))
        count++;
    if (!sequence_new(source, value, VALUE_LIST, count))
        return false;
    for (int i = 0; i < count; i++)
        value_set_array(&value->items[i], name[i].input);
    return true;
}

bool names_refuse(const Names *names, SourceText *source, Word name) {
    Speller speller = {.wanted = name};
    for (int i = 0; i < names->count; i++)
        speller_offer(&speller, names->sorted[i].text);
    if (name.length > 3)
        types_offer(&speller);
    Phrase hint = speller_hint(&speller);
    if (!speller.nearest && names->count)
        hint = phrase("; the inputs have names such as '%.*s'",
                      (int)min64(names->sorted->length, 60), names->sorted->text);
    return source_fail(source, name.at, RST_ERROR_SYNTAX, "unknown name '%.*s'%s", WORD_TEXT(name),
                       hint.text);
}
