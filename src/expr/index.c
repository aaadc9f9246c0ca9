/* Subscripts: NumPy's on arrays, with one list at most, and Python's on tuples and lists. */
#include "base/text.h"
#include "expr/value.h"
#include "graph/ops.h"

static bool to_slice(SourceText *source, const Value *value, Slice *slice) {
    const Value *start = value->items, *stop = start + 1, *step = start + 2;
    for (const Value *item = start; item <= step; item++)
        if (item->kind != VALUE_NONE && item->kind != VALUE_INTEGER)
            return source_fail(source, item->at, RST_ERROR_TYPE,
                               "index: a slice needs integers or None, not %s",
                               value_kind_text(item));
    slice->step = step->kind == VALUE_NONE ? 1 : step->integer;
    if (!slice->step)
        return source_fail(source, step->at, RST_ERROR_VALUE, "index: the step of a slice is 0");
    bool forward = slice->step > 0;
    slice->start = start->kind != VALUE_NONE ? start->integer : forward ? INT64_MIN : INT64_MAX;
    slice->stop = stop->kind != VALUE_NONE ? stop->integer : forward ? INT64_MAX : INT64_MIN;
    return true;
}

/* NumPy's advanced indexing: a list or an array. */
static bool is_advanced(const Value *item) {
    return is_sequence(item) || item->kind == VALUE_ARRAY;
}

/* Counts the axes that `items` use up, and checks that each is of a kind that may index. */
static bool count_axes(SourceText *source, const Value *items, int count, const Node *x,
                       int *used) {
    bool has_ellipsis = false, has_advanced = false;
    *used = 0;
    for (const Value *item = items; item < items + count; item++) {
        if (item->kind == VALUE_ELLIPSIS && has_ellipsis)
            return source_fail(source, item->at, RST_ERROR_INDEX, "index: only one ... is allowed");
        if (is_advanced(item) && has_advanced)
            return source_fail(source, item->at, RST_ERROR_UNSUPPORTED,
                               "index: lists on two axes pick pairs, which is not supported; for "
                               "each axis apart, write x[rows][:, columns]");
        has_ellipsis |= item->kind == VALUE_ELLIPSIS;
        has_advanced |= is_advanced(item);
        if (item->kind == VALUE_ELLIPSIS || item->kind == VALUE_NONE)
            continue;
        if (item->kind != VALUE_INTEGER && item->kind != VALUE_SLICE && !is_advanced(item))
            return source_fail(
                source, item->at, item->kind == VALUE_BOOL ? RST_ERROR_UNSUPPORTED : RST_ERROR_TYPE,
                "index: %s is not supported; use integers, slices, None, ... or one list",
                value_kind_text(item));
        if (++*used > x->rank)
            return source_fail(source, item->at, RST_ERROR_INDEX,
                               "index: too many indices for shape %s",
                               tuple_text(x->shape, x->rank).text);
    }
    return true;
}

static bool add_item(SourceText *source, ViewBuilder *view, int axis, const Value *item) {
    int64_t position;
    Slice slice = {0, INT64_MAX, 1};
    if (item->kind == VALUE_INTEGER)
        return value_integer(source, item, "index", "a subscript", &position) &&
               (view_pick(view, axis, position) || source_blame(source, item->at));
    if (item->kind == VALUE_SLICE && !to_slice(source, item, &slice))
        return false;
    view_slice(view, axis, slice);
    return true;
}

/* Beside a list, integers count as lists too. Unless they all stand together, its axes come first.
 */
static bool stand_together(const Value *items, int count) {
    int groups = 0;
    for (int i = 0, before = false; i < count; i++) {
        bool picks = is_advanced(&items[i]) || items[i].kind == VALUE_INTEGER;
        groups += picks && !before;
        before = picks;
    }
    return groups == 1;
}

static bool take_along(SourceText *source, Value *value, const Value *item, int axis,
                       bool in_place) {
    const Node *indices;
    if (!value_indices(source, item, "index", &indices))
        return false;
    if (indices->dtype == RST_BOOL)
        return source_fail(source, item->at, RST_ERROR_UNSUPPORTED,
                           "index: a mask of bools is not supported; to choose between elements, "
                           "use where(mask, a, b)");
    const Node *x =
        in_place ? value->array : rst_moveaxis(value->array, RST_DIMS(axis), RST_DIMS(0));
    return value_set_array(value, rst_take(x, indices, in_place ? axis : 0)) ||
           source_blame(source, item->at);
}

static bool index_array(SourceText *source, Value *value, const Value *index) {
    const Node *x = value->array;
    const Value *items = index->kind == VALUE_TUPLE ? index->items : index, *advanced = NULL;
    int count = index->kind == VALUE_TUPLE ? index->count : 1, used, axis = 0, taken_axis = 0;
    if (!count_axes(source, items, count, x, &used))
        return false;
    ViewBuilder view;
    view_begin(&view, x);
    for (const Value *item = items; item < items + count; item++) {
        if (is_advanced(item)) {
            advanced = item;
            taken_axis = view.rank;
        }
        if (item->kind == VALUE_NONE)
            view_new_axis(&view, 1);
        else if (item->kind == VALUE_ELLIPSIS)
            for (int i = used; i < x->rank; i++)
                view_keep(&view, axis++);
        else if (!add_item(source, &view, axis++, item))
            return false;
    }
    while (axis < x->rank)
        view_keep(&view, axis++);
    if (!value_set_array(value, view_finish(&view, "index")))
        return source_blame(source, index->at);
    return !advanced ||
           take_along(source, value, advanced, taken_axis, stand_together(items, count));
}

static bool index_sequence(SourceText *source, Value *value, const Value *index) {
    const Value whole = *value;
    if (index->kind == VALUE_SLICE) {
        Slice slice;
        if (!to_slice(source, index, &slice) ||
            !sequence_new(source, value, whole.kind, slice_resolve(&slice, whole.count)))
            return false;
        for (int i = 0; i < value->count; i++)
            value->items[i] = whole.items[slice.start + i * slice.step];
        return true;
    }
    int64_t position;
    if (!value_integer(source, index, "index", value_kind_text(value), &position))
        return false;
    if (position < -whole.count || position >= whole.count)
        return source_fail(source, index->at, RST_ERROR_INDEX,
                           "index: %" PRId64 " is out of range for %s of %d item%s", position,
                           value_kind_text(value), whole.count, plural(whole.count));
    *value = whole.items[position + (position < 0 ? whole.count : 0)];
    value->at = whole.at;
    return true;
}

bool value_index(SourceText *source, Value *value, const Value *index) {
    if (value->kind == VALUE_ARRAY)
        return index_array(source, value, index);
    if (is_sequence(value))
        return index_sequence(source, value, index);
    if (value->kind == VALUE_SUBSCRIPTS) {
        *value = *index;
        return true;
    }
    return source_fail(source, value->at, RST_ERROR_TYPE, "index: %s has no items",
                       value_kind_text(value));
}

bool value_assign(SourceText *source, Value *result, const Node *x, const Value *index,
                  const Node *values) {
    const Value *items = index->kind == VALUE_TUPLE ? index->items : index;
    int count = index->kind == VALUE_TUPLE ? index->count : 1, used, axis = 0;
    Value part = {.kind = VALUE_ARRAY, .array = x};
    if (!count_axes(source, items, count, x, &used) || !index_array(source, &part, index))
        return false;
    Slice slices[RST_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        slices[i] = (Slice){0, INT64_MAX, 1};
    for (const Value *item = items; item < items + count; item++) {
        if (is_advanced(item))
            return source_fail(source, item->at, RST_ERROR_UNSUPPORTED,
                               "assign: a list as a subscript is not supported; use integers and "
                               "slices, or where for a mask");
        if (item->kind == VALUE_INTEGER)
            slices[axis] =
                (Slice){item->integer, item->integer == -1 ? INT64_MAX : item->integer + 1, 1};
        else if (item->kind == VALUE_SLICE && !to_slice(source, item, &slices[axis]))
            return false;
        axis += item->kind == VALUE_ELLIPSIS ? x->rank - used : item->kind != VALUE_NONE;
    }
    int64_t shape[RST_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        shape[i] =
            slice_resolve(&(Slice){slices[i].start, slices[i].stop, slices[i].step}, x->shape[i]);
    values = assigned_values(values, node_shape(part.array), x->dtype);
    if (node_ok(values) && values->elements &&
        (values->rank != x->rank ||
         memcmp(values->shape, shape, (size_t)x->rank * sizeof *shape) != 0))
        values = rst_reshape(values, (rst_dims){shape, x->rank});
    return value_set_array(result, assign(x, slices, values));
}
