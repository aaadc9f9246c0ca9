/* Operations that read an element several times, or step along two axes at once. */
#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/text.h"
#include "graph/constants.h"
#include "graph/ops.h"

const Node *broadcast(const char *who, const Node *x, rst_dims shape) {
    int64_t elements;
    if (!node_ok(x) || !shape_check(who, x->dtype, shape, &elements, &x->graph->error))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    bool fits = shape.count >= x->rank;
    for (int i = 0, axis = x->rank - (int)shape.count; fits && i < shape.count; i++, axis++) {
        if (axis >= 0 && x->shape[axis] == shape.values[i])
            view_keep(&view, axis);
        else if (axis < 0 || x->shape[axis] == 1)
            view_new_axis(&view, shape.values[i]);
        else
            fits = false;
    }
    if (!fits)
        return graph_fail(x->graph, RST_ERROR_VALUE, "%s: shape %s does not broadcast to %s", who,
                          tuple_text(x->shape, x->rank).text,
                          tuple_text(shape.values, shape.count).text);
    return view_finish(&view, who);
}

rst_value rst_broadcast_to(rst_value x, rst_dims shape) {
    return broadcast("broadcast_to", x, shape);
}

/* The axes on either side are merged meanwhile, so that this works at the highest rank too. */
const Node *replicate(const char *who, const Node *x, int axis, int64_t times, bool each) {
    if (!node_ok(x) || times == 1)
        return x;
    int64_t shape[RST_MAX_RANK], sides[2] = {1, 1};
    for (int i = 0; i < x->rank; i++)
        sides[i >= axis + each] *= shape[i] = x->shape[i];
    if (times < 0)
        return graph_fail(x->graph, RST_ERROR_VALUE, "%s: the count %" PRId64 " is negative", who,
                          times);
    if (!checked_mul(x->shape[axis], times, &shape[axis]))
        return graph_fail(x->graph, RST_ERROR_LIMIT,
                          "%s: %" PRId64 " times an extent of %" PRId64
                          " overflows the limit of 2^63 - 1",
                          who, times, x->shape[axis]);
    const Node *spread = broadcast(who, node_reshape(who, x, RST_DIMS(sides[0], 1, sides[1])),
                                   RST_DIMS(sides[0], x->elements ? times : 0, sides[1]));
    return node_ok(spread) ? node_reshape(who, spread, (rst_dims){shape, x->rank}) : spread;
}

rst_value rst_tile(rst_value x, rst_dims reps) {
    if (!node_ok(x) || !dims_check("tile", reps, &x->graph->error))
        return node_failed(x);
    while (node_ok(x) && x->rank < reps.count)
        x = expand("tile", x, RST_DIMS(0));
    for (int64_t i = 0; node_ok(x) && i < reps.count; i++)
        x = replicate("tile", x, x->rank - 1 - (int)i, reps.values[reps.count - 1 - i], false);
    return x;
}

static const Node *repeat_unevenly(const Node *x, rst_dims repeats, int axis) {
    rst_graph *graph = x->graph;
    if (repeats.count != x->shape[axis])
        return graph_fail(graph, RST_ERROR_VALUE,
                          "repeat: there are %" PRId64 " counts for axis %d of shape %s",
                          repeats.count, axis, tuple_text(x->shape, x->rank).text);
    int64_t total = 0;
    for (int64_t i = 0; i < repeats.count; i++) {
        if (repeats.values[i] < 0)
            return graph_fail(graph, RST_ERROR_VALUE, "repeat: the count %" PRId64 " is negative",
                              repeats.values[i]);
        if (!graph_spend(graph, "repeat", repeats.values[i]))
            return graph_failed(graph);
        total += repeats.values[i];
    }
    int64_t *indices = ARENA_NEW(&graph->arena, int64_t, total);
    for (int64_t i = 0, at = 0; indices && i < repeats.count; i++)
        for (int64_t left = repeats.values[i]; left--;)
            indices[at++] = i;
    return indices ? rst_take(x, constant_integers(graph, (rst_dims){indices, total}), axis)
                   : graph_failed(graph);
}

rst_value rst_repeat(rst_value x, rst_dims repeats, int64_t axis) {
    int along;
    x = node_ok(x) && !x->rank ? rst_ravel(x) : x;
    if (!node_ok(x) || !dims_check("repeat", repeats, &x->graph->error) ||
        !axis_resolve("repeat", axis, x->rank, &along, &x->graph->error))
        return node_failed(x);
    return repeats.count == 1 ? replicate("repeat", x, along, repeats.values[0], true)
                              : repeat_unevenly(x, repeats, along);
}

rst_value rst_diagonal(rst_value x, int64_t offset, int64_t axis1, int64_t axis2) {
    int axes[RST_MAX_RANK];
    if (!node_ok(x) ||
        !axes_resolve("diagonal", RST_DIMS(axis1, axis2), x->rank, axes, &x->graph->error))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++)
        if (i != axes[0] && i != axes[1])
            view_keep(&view, i);
    int shifted = axes[offset >= 0], other = axes[offset < 0];
    int64_t skipped = min64(abs64(max64(offset, -INT64_MAX)), x->shape[shifted]);
    view.origin[shifted] = skipped;
    view_add(&view, min64(x->shape[shifted] - skipped, x->shape[other]),
             (ViewAxis){axes_mask(axes, 2), 1});
    return view_finish(&view, "diagonal");
}

rst_value rst_sliding_window_view(rst_value x, rst_dims window, rst_dims axes) {
    const char *who = "sliding_window_view";
    if (!node_ok(x) || !dims_check(who, window, &x->graph->error) ||
        !dims_check(who, axes, &x->graph->error))
        return node_failed(x);
    if (window.count != axes.count)
        return graph_fail(x->graph, RST_ERROR_VALUE, "%s: window %s and axes %s differ in length",
                          who, tuple_text(window.values, window.count).text,
                          tuple_text(axes.values, axes.count).text);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++)
        view_keep(&view, i);
    for (int64_t i = 0; i < window.count; i++) {
        int axis;
        if (!axis_resolve(who, axes.values[i], x->rank, &axis, &x->graph->error))
            return node_failed(x);
        if (window.values[i] < 0 || window.values[i] > view.shape[axis] ||
            view.shape[axis] == INT64_MAX)
            return graph_fail(x->graph, RST_ERROR_VALUE,
                              "%s: a window of %" PRId64 " does not fit axis %d of shape %s", who,
                              window.values[i], axis, tuple_text(x->shape, x->rank).text);
        view.shape[axis] -= window.values[i] - 1;
        view_add(&view, window.values[i], (ViewAxis){UINT64_C(1) << axis, 1});
    }
    return view_finish(&view, who);
}
