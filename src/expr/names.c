#include "expr/names.h"

#include "base/sort.h"
#include "expr/types.h"

typedef struct Name {
    _Alignas(8) const char *text;
    const Node *input;
} Name;

static int compare_names(const void *a, const void *b, const void *context) {
    (void)context;
    return strcmp(((const Name *)a)->text, ((const Name *)b)->text);
}

bool names_init(Names *names, Source *source, const rst_named_value *values, int64_t count) {
    rst_graph *graph = source->graph;
    *names = (Names){ARENA_NEW(&source->arena, Name, count), 0};
    if (!names->sorted)
        return false;
    for (int i = 0; i < count; i++) {
        Name name = values ? (Name){values[i].name, values[i].value}
                           : (Name){graph->inputs[i]->input.name, graph->inputs[i]};
        if (!name.input || name.input->graph != graph)
            return fail(&graph->error, RST_ERROR_VALUE,
                        "parse: value %d is not a value of this graph", i);
        if (name.text)
            names->sorted[names->count++] = name;
    }
    sort(names->sorted, names->count, sizeof(Name), compare_names, NULL);
    for (int i = 1; i < names->count; i++)
        if (strcmp(names->sorted[i - 1].text, names->sorted[i].text) == 0)
            return fail(&graph->error, RST_ERROR_VALUE, "two inputs are named '%.60s'",
                        names->sorted[i].text);
    return true;
}

const Node *names_find(const Names *names, Word name) {
    int low = 0, high = names->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (strncmp(names->sorted[middle].text, name.at, (size_t)name.length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < names->count && word_is(name, names->sorted[low].text) ? names->sorted[low].input
                                                                        : NULL;
}

bool names_refuse(const Names *names, Source *source, Word name) {
    Speller speller = {.wanted = name};
    for (int i = 0; i < names->count; i++)
        speller_offer(&speller, names->sorted[i].text);
    if (name.length > 3)
        types_offer(&speller);
    return source_fail(source, name.at, RST_ERROR_SYNTAX, "unknown name '%.*s'%s", WORD_TEXT(name),
                       speller_hint(&speller).text);
}
