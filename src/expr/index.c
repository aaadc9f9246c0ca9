/* Subscripts: NumPy's basic indexing on arrays, and Python's on tuples and lists. */
#include "base/text.h"
#include "expr/value.h"
#include "graph/ops.h"

static bool to_slice(Source *source, const Value *value, Slice *slice) {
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

/* Counts the axes that `items` use up, and checks that each is of a kind that may index. */
static bool count_axes(Source *source, const Value *items, int count, const Node *x, int *used) {
    bool has_ellipsis = false;
    *used = 0;
    for (const Value *item = items; item < items + count; item++) {
        if (item->kind == VALUE_ELLIPSIS && has_ellipsis)
            return source_fail(source, item->at, RST_ERROR_INDEX, "index: only one ... is allowed");
        has_ellipsis |= item->kind == VALUE_ELLIPSIS;
        if (item->kind == VALUE_ELLIPSIS || item->kind == VALUE_NONE)
            continue;
        if (item->kind != VALUE_INTEGER && item->kind != VALUE_SLICE)
            return source_fail(source, item->at,
                               item->kind == VALUE_STRING ? RST_ERROR_TYPE : RST_ERROR_UNSUPPORTED,
                               "index: %s is not supported; use integers, slices, None and ...",
                               value_kind_text(item));
        if (++*used > x->rank)
            return source_fail(source, item->at, RST_ERROR_INDEX,
                               "index: too many indices for shape %s",
                               tuple_text(x->shape, x->rank).text);
    }
    return true;
}

static bool pick(Source *source, ViewBuilder *view, int axis, const Value *item) {
    const Node *x = view->operand;
    int64_t position;
    if (!value_integer(source, item, "index", "a subscript", &position))
        return false;
    if (position < -x->shape[axis] || position >= x->shape[axis])
        return source_fail(source, item->at, RST_ERROR_INDEX,
                           "index: %" PRId64 " is out of range for axis %d of shape %s", position,
                           axis, tuple_text(x->shape, x->rank).text);
    view->origin[axis] = position + (position < 0 ? x->shape[axis] : 0);
    return true;
}

static bool index_array(Source *source, Value *value, const Value *index) {
    const Node *x = value->array;
    const Value *items = index->kind == VALUE_TUPLE ? index->items : index;
    int count = index->kind == VALUE_TUPLE ? index->count : 1, used, axis = 0;
    if (!count_axes(source, items, count, x, &used))
        return false;
    ViewBuilder view;
    view_begin(&view, x);
    for (const Value *item = items; item < items + count; item++) {
        Slice slice;
        if (item->kind == VALUE_NONE) {
            view_new_axis(&view);
        } else if (item->kind == VALUE_ELLIPSIS) {
            for (int i = used; i < x->rank; i++)
                view_keep(&view, axis++);
        } else if (item->kind == VALUE_INTEGER) {
            if (!pick(source, &view, axis++, item))
                return false;
        } else {
            if (!to_slice(source, item, &slice))
                return false;
            view_slice(&view, axis++, slice);
        }
    }
    while (axis < x->rank)
        view_keep(&view, axis++);
    return value_set_array(value, view_finish(&view, "index")) || source_blame(source, index->at);
}

static bool index_sequence(Source *source, Value *value, const Value *index) {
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

bool value_index(Source *source, Value *value, const Value *index) {
    if (value->kind == VALUE_ARRAY)
        return index_array(source, value, index);
    if (is_sequence(value))
        return index_sequence(source, value, index);
    return source_fail(source, value->at, RST_ERROR_TYPE, "index: %s has no items",
                       value_kind_text(value));
}
