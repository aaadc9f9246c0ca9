#include "expr/functions/arguments.h"

#include "graph/ops.h"

bool get_choice(const Call *call, int i, const char *const *choices, int *choice) {
    if (is_none(call, i))
        return true;
    const Value *value = call->arguments[i];
    Phrase known;
    Text text = text_over(known.text, sizeof known.text);
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (value->kind == VALUE_STRING && word_is(value->string, choices[*choice]))
            return true;
        text_add(&text, "%s'%s'",
                 !*choice               ? ""
                 : choices[*choice + 1] ? ", "
                                        : " or ",
                 choices[*choice]);
    }
    return source_fail(call->source, value->at, RST_ERROR_UNSUPPORTED,
                       "%s: this %s is not supported; it must be %s", call->function->name,
                       call->function->parameters[i], known.text);
}

bool get_array_and_axis(const Call *call, int i, const Node **x, int64_t *axis) {
    *axis = 0;
    if (!get_array(call, 0, x))
        return false;
    return is_none(call, i) ? node_ok(*x = rst_ravel(*x)) : get_integer(call, i, axis);
}

bool get_parts(const Call *call, int i, const Node ***parts, int *count) {
    SourceText *source = call->source;
    const Value *list = call->arguments[i];
    const char *who = call->function->name;
    bool is_array = list->kind == VALUE_ARRAY && list->array->rank;
    if (!is_array && !is_sequence(list))
        return source_fail(source, list->at, RST_ERROR_TYPE,
                           "%s: needs a list such as [a, b], not %s", who, value_kind_text(list));
    int64_t length = is_array ? list->array->shape[0] : list->count;
    if (!part_count_check(who, length, &source->graph->error) ||
        !(*parts = ARENA_NEW(&source->arena, const Node *, length)))
        return false;
    *count = (int)length;
    for (int p = 0; p < length; p++) {
        if (is_array)
            (*parts)[p] = rst_index(list->array, 0, p);
        else if (!value_operand(source, &list->items[p], who, &(*parts)[p]))
            return false;
    }
    return graph_ok(source->graph);
}
