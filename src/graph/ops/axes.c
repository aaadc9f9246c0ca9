/* Operations that only reorder, add or drop axes. */
#include "base/bits.h"
#include "base/layouts/shape.h"
#include "base/text.h"
#include "graph/ops.h"

static bool rank_check(const char *who, const Node *x, int least) {
    if (node_ok(x) && x->rank < least)
        error_set(&x->graph->error, RST_ERROR_VALUE, "%s: needs rank %d or more, not shape %s", who,
                  least, tuple_text(x->shape, x->rank).text);
    return node_ok(x);
}

rst_value rst_swapaxes(rst_value x, int64_t axis1, int64_t axis2) {
    int a, b;
    if (!node_ok(x) || !axis_resolve("swapaxes", axis1, x->rank, &a, &x->graph->error) ||
        !axis_resolve("swapaxes", axis2, x->rank, &b, &x->graph->error))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++)
        view_keep(&view, i == a ? b : i == b ? a : i);
    return view_finish(&view, "swapaxes");
}

rst_value rst_matrix_transpose(rst_value x) {
    return rank_check("matrix_transpose", x, 2) ? rst_swapaxes(x, -1, -2) : node_failed(x);
}

rst_value rst_moveaxis(rst_value x, rst_dims source, rst_dims destination) {
    int from[RST_MAX_RANK], to[RST_MAX_RANK], order[RST_MAX_RANK];
    if (!node_ok(x) || !axes_resolve("moveaxis", source, x->rank, from, &x->graph->error) ||
        !axes_resolve("moveaxis", destination, x->rank, to, &x->graph->error))
        return node_failed(x);
    if (source.count != destination.count)
        return graph_fail(x->graph, RST_ERROR_VALUE,
                          "moveaxis: source %s and destination %s differ in length",
                          tuple_text(source.values, source.count).text,
                          tuple_text(destination.values, destination.count).text);
    for (int i = 0; i < source.count; i++)
        order[to[i]] = from[i];
    uint64_t moved = axes_mask(from, source.count), filled = axes_mask(to, source.count);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++) {
        int axis = filled >> i & 1 ? order[i] : trailing_zeros(~moved);
        moved |= UINT64_C(1) << axis;
        view_keep(&view, axis);
    }
    return view_finish(&view, "moveaxis");
}

rst_value rst_fliplr(rst_value x) {
    return rank_check("fliplr", x, 2) ? rst_flip(x, RST_DIMS(1)) : node_failed(x);
}

rst_value rst_flipud(rst_value x) {
    return rank_check("flipud", x, 1) ? rst_flip(x, RST_DIMS(0)) : node_failed(x);
}

rst_value rst_rot90(rst_value x, int64_t turns, int64_t from, int64_t towards) {
    int axes[RST_MAX_RANK];
    if (!node_ok(x) ||
        !axes_resolve("rot90", RST_DIMS(from, towards), x->rank, axes, &x->graph->error))
        return node_failed(x);
    if (turns % 2)
        return rst_swapaxes(rst_flip(x, RST_DIMS((turns & 3) == 1 ? towards : from)), from,
                            towards);
    return rst_flip(x, turns % 4 ? RST_DIMS(from, towards) : RST_NO_DIMS);
}

rst_value rst_ravel(rst_value x) {
    return rst_reshape(x, RST_DIMS(-1));
}

rst_value rst_squeeze(rst_value x, rst_dims axes) {
    int resolved[RST_MAX_RANK];
    if (!node_ok(x) || !axes_resolve("squeeze", axes, x->rank, resolved, &x->graph->error))
        return node_failed(x);
    uint64_t dropped = axes_mask(resolved, axes.count);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++) {
        if (!(dropped >> i & 1))
            view_keep(&view, i);
        else if (x->shape[i] != 1)
            return graph_fail(x->graph, RST_ERROR_VALUE,
                              "squeeze: axis %d of shape %s does not have extent 1", i,
                              tuple_text(x->shape, x->rank).text);
    }
    return view_finish(&view, "squeeze");
}

const Node *expand(const char *who, const Node *x, rst_dims axes) {
    int resolved[RST_MAX_RANK];
    if (!node_ok(x) || !dims_check(who, axes, &x->graph->error))
        return node_failed(x);
    if (axes.count > RST_MAX_RANK - x->rank)
        return graph_fail(x->graph, RST_ERROR_LIMIT,
                          "%s: rank %d and %" PRId64 " more is above the limit of %d", who, x->rank,
                          axes.count, RST_MAX_RANK);
    int rank = x->rank + (int)axes.count;
    if (!axes_resolve(who, axes, rank, resolved, &x->graph->error))
        return node_failed(x);
    uint64_t added = axes_mask(resolved, axes.count);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0, kept = 0; i < rank; i++) {
        if (added >> i & 1)
            view_new_axis(&view, 1);
        else
            view_keep(&view, kept++);
    }
    return view_finish(&view, who);
}

rst_value rst_expand_dims(rst_value x, rst_dims axes) {
    return expand("expand_dims", x, axes);
}
