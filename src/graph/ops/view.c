/* Operations that are one view or one reshape. */
#include <string.h>

#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/text.h"
#include "graph/ops.h"

void view_begin(ViewBuilder *view, const Node *operand) {
    view->operand = operand;
    view->rank = 0;
    memset(view->origin, 0, (size_t)operand->rank * sizeof(int64_t));
}

void view_add(ViewBuilder *view, int64_t extent, ViewAxis axis) {
    if (view->rank < RST_MAX_RANK) {
        view->shape[view->rank] = extent;
        view->axes[view->rank] = axis;
    }
    view->rank++;
}

void view_keep(ViewBuilder *view, int axis) {
    view_add(view, view->operand->shape[axis], (ViewAxis){UINT64_C(1) << axis, 1});
}

void view_new_axis(ViewBuilder *view, int64_t extent) {
    view_add(view, extent, (ViewAxis){0, 0});
}

bool view_pick(ViewBuilder *view, int axis, int64_t index) {
    const Node *x = view->operand;
    if (index < -x->shape[axis] || index >= x->shape[axis])
        return fail(&x->graph->error, RST_ERROR_INDEX,
                    "index: %" PRId64 " is out of range for axis %d of shape %s", index, axis,
                    tuple_text(x->shape, x->rank).text);
    view->origin[axis] = index + (index < 0 ? x->shape[axis] : 0);
    return true;
}

int64_t slice_resolve(Slice *slice, int64_t extent) {
    int64_t step = max64(slice->step, -INT64_MAX), low = step > 0 ? 0 : -1, high = extent + low;
    int64_t start = clamp64(slice->start + (slice->start < 0 ? extent : 0), low, high);
    int64_t stop = clamp64(slice->stop + (slice->stop < 0 ? extent : 0), low, high);
    int64_t count = ceil_div(max64(step > 0 ? stop - start : start - stop, 0), abs64(step));
    /* A step that is never taken may be too large to multiply by a stride. */
    *slice = (Slice){count ? start : 0, stop, count > 1 ? step : 1};
    return count;
}

void view_slice(ViewBuilder *view, int axis, Slice slice) {
    int64_t count = slice_resolve(&slice, view->operand->shape[axis]);
    view->origin[axis] = slice.start;
    view_add(view, count, (ViewAxis){UINT64_C(1) << axis, slice.step});
}

const Node *view_finish(const ViewBuilder *view, const char *who) {
    return node_view(who, view->operand, (rst_dims){view->shape, view->rank},
                     (View){view->axes, view->origin});
}

const Node *slice_axis(const char *who, const Node *x, int axis, Slice slice) {
    if (!node_ok(x))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++) {
        if (i == axis)
            view_slice(&view, i, slice);
        else
            view_keep(&view, i);
    }
    return view_finish(&view, who);
}

rst_value rst_transpose(rst_value x, rst_dims axes) {
    if (!node_ok(x) || !dims_check("transpose", axes, &x->graph->error))
        return node_failed(x);
    if (axes.count != x->rank)
        return graph_fail(
            x->graph, RST_ERROR_VALUE,
            "transpose: axes %s do not match shape %s; name each of its %d axes once%s",
            tuple_text(axes.values, axes.count).text, tuple_text(x->shape, x->rank).text, x->rank,
            axes.count == 2 ? ", or exchange two with swapaxes" : "");
    int order[RST_MAX_RANK];
    if (!axes_resolve("transpose", axes, x->rank, order, &x->graph->error))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++)
        view_keep(&view, order[i]);
    return view_finish(&view, "transpose");
}

rst_value rst_flip(rst_value x, rst_dims axes) {
    int resolved[RST_MAX_RANK];
    if (!node_ok(x) || !axes_resolve("flip", axes, x->rank, resolved, &x->graph->error))
        return node_failed(x);
    uint64_t flipped = axes_mask(resolved, axes.count);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++) {
        if (flipped >> i & 1)
            view_slice(&view, i, (Slice){INT64_MAX, INT64_MIN, -1});
        else
            view_keep(&view, i);
    }
    return view_finish(&view, "flip");
}

rst_value rst_slice(rst_value x, int64_t axis, int64_t start, int64_t stop, int64_t step) {
    int resolved;
    if (!node_ok(x) || !axis_resolve("slice", axis, x->rank, &resolved, &x->graph->error))
        return node_failed(x);
    if (step == 0)
        return graph_fail(x->graph, RST_ERROR_VALUE, "slice: the step on axis %d is 0", resolved);
    return slice_axis("slice", x, resolved, (Slice){start, stop, step});
}

rst_value rst_reshape(rst_value x, rst_dims shape) {
    if (!node_ok(x) || !dims_check("reshape", shape, &x->graph->error))
        return node_failed(x);
    rst_graph *graph = x->graph;

    /* NumPy reads any negative extent as -1. */
    int64_t extents[RST_MAX_RANK], known;
    int open = -1;
    for (int i = 0; i < min64(shape.count, RST_MAX_RANK); i++) {
        extents[i] = shape.values[i];
        if (extents[i] >= 0)
            continue;
        if (open >= 0)
            return graph_fail(graph, RST_ERROR_VALUE,
                              "reshape: shape %s leaves two extents open; only one may be -1",
                              tuple_text(shape.values, shape.count).text);
        open = i;
        extents[i] = 1;
    }
    rst_dims result = {extents, shape.count};
    if (!shape_check("reshape", x->dtype, result, &known, &graph->error))
        return graph_failed(graph);
    if (open < 0 ? known != x->elements : known == 0 || x->elements % known)
        return graph_fail(graph, RST_ERROR_VALUE,
                          "reshape: shape %s, with %" PRId64 " element%s, cannot become %s",
                          tuple_text(x->shape, x->rank).text, x->elements, plural(x->elements),
                          tuple_text(shape.values, shape.count).text);
    if (open >= 0)
        extents[open] = x->elements / known;
    return node_reshape("reshape", x, result);
}

const Node *fold_around(const char *who, const Node *x, int axis, int64_t period) {
    if (!node_ok(x))
        return node_failed(x);
    int64_t sides[2] = {1, 1};
    for (int i = 0; i < x->rank; i++)
        sides[i > axis] *= i == axis ? x->shape[i] / period : x->shape[i];
    return node_reshape(who, x, RST_DIMS(sides[0], period, sides[1]));
}
