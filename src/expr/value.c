#include "expr/value.h"

#include "base/numbers/dtype.h"
#include "graph/constants.h"
#include "graph/ops.h"

const char *value_kind_text(const Value *value) {
    static const char *const texts[] = {"None",    "a bool", "...",      "an integer",
                                        "a float", "a type", "a string", "an array",
                                        "a tuple", "a list", "a slice",  "s_"};
    return texts[value->kind];
}

static bool spend_items(SourceText *source, const Value *sequence, int64_t count) {
    if (count > source->items_left)
        return source_fail(source, sequence->at, RST_ERROR_LIMIT,
                           "the lists and tuples of this expression have too many items");
    source->items_left -= count;
    return true;
}

bool sequence_new(SourceText *source, Value *sequence, ValueKind kind, int64_t count) {
    if (!spend_items(source, sequence, count))
        return false;
    *sequence = (Value){.kind = kind, .at = sequence->at};
    sequence->items = ARENA_NEW(&source->arena, Value, count);
    sequence->count = (int)count;
    for (int i = 0; sequence->items && i < count; i++)
        sequence->items[i].at = sequence->at;
    return sequence->items != NULL;
}

bool sequence_add(SourceText *source, Value *sequence, const Value *item) {
    if (!spend_items(source, sequence, 1) ||
        !(sequence->items =
              arena_grow(&source->arena, sequence->items, sequence->count, sizeof(Value))))
        return false;
    sequence->items[sequence->count++] = *item;
    return true;
}

bool value_set_array(Value *value, const Node *node) {
    *value = (Value){.kind = VALUE_ARRAY, .at = value->at, .array = node};
    return node_ok(node);
}

bool value_integer(SourceText *source, const Value *value, const char *who, const char *what,
                   int64_t *integer) {
    if (value->kind != VALUE_INTEGER)
        return source_fail(source, value->at, RST_ERROR_TYPE, "%s: %s needs an integer, not %s",
                           who, what, value_kind_text(value));
    if (value->huge)
        return source_fail(source, value->at, RST_ERROR_LIMIT,
                           "%s: this integer in %s overflows the limit of 2^63 - 1", who, what);
    *integer = value->integer;
    return true;
}

bool value_dims(SourceText *source, const Value *value, const char *who, const char *what,
                rst_dims *dims) {
    const Node *array = value->kind == VALUE_ARRAY ? value->array : NULL;
    if (array && array->is_constant && array->rank <= 1 && dtype_is_integer(array->dtype)) {
        array = constant_fold(who, cast(who, array, RST_INT64));
        *dims = (rst_dims){(const int64_t *)array->table.data, array->elements};
        return node_ok(array);
    }
    const Value *items = is_sequence(value) ? value->items : value;
    int count = is_sequence(value) ? value->count : 1;
    int64_t *values = ARENA_NEW(&source->arena, int64_t, count);
    for (int i = 0; values && i < count; i++)
        if (!value_integer(source, &items[i], who, what, &values[i]))
            return false;
    *dims = (rst_dims){values, count};
    return values != NULL;
}
