/* Picking along an axis. */
#include <string.h>

#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/numbers/element.h"
#include "graph/constants.h"
#include "graph/indices.h"
#include "graph/ops.h"

/* Constant indices in this many evenly spaced runs become slices, which have faster kernels. */
enum { MAX_RUNS = 4 };

rst_value rst_index(rst_value x, int64_t axis, int64_t index) {
    int along;
    if (!node_ok(x) || !axis_resolve("index", axis, x->rank, &along, &x->graph->error))
        return node_failed(x);
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++)
        if (i != along)
            view_keep(&view, i);
    return view_pick(&view, along, index) ? view_finish(&view, "index") : node_failed(x);
}

/* NULL if there are too many runs. */
static const Node *take_runs(const char *who, const Node *x, int axis, const int64_t *table,
                             int64_t count) {
    int64_t starts[MAX_RUNS + 1] = {0};
    int runs = 0;
    for (; starts[runs] < count; runs++) {
        if (runs == MAX_RUNS)
            return NULL;
        int64_t first = starts[runs], stop = min64(first + 2, count);
        while (stop < count && table[stop] - table[stop - 1] == table[first + 1] - table[first])
            stop++;
        starts[runs + 1] = stop;
    }
    const Node *parts[MAX_RUNS];
    for (int r = 0; r < runs && node_ok(x); r++) {
        int64_t length = starts[r + 1] - starts[r];
        const int64_t *run = table + starts[r];
        ViewBuilder view;
        view_begin(&view, x);
        view.origin[axis] = run[0];
        for (int i = 0; i < x->rank; i++)
            view_add(&view, i == axis ? length : x->shape[i],
                     (ViewAxis){UINT64_C(1) << i, i == axis && length > 1 ? run[1] - run[0] : 1});
        parts[r] = view_finish(&view, who);
    }
    return node_ok(x) ? node_concat(who, parts, runs, axis) : node_failed(x);
}

static const int64_t *constant_table(const Node *x, const Node *indices, const Take *take) {
    indices = constant_fold(take->who, indices);
    int64_t *table = node_ok(indices) && graph_spend(x->graph, take->who, indices->elements)
                         ? ARENA_NEW(&x->graph->arena, int64_t, indices->elements)
                         : NULL;
    return table && indices_resolve(table, indices->table.data, indices->dtype, indices->elements,
                                    take, x->shape[take->axis], &x->graph->error)
               ? table
               : NULL;
}

/* As integers in the machine's byte order. */
static const Node *usable_indices(const Node *x, const Node *indices, const Take *take) {
    rst_graph *graph = x->graph;
    if (!dtype_is_integer(indices->dtype) && indices->dtype != RST_BOOL)
        return graph_fail(graph, RST_ERROR_TYPE, "%s: indices must be integers, not %s", take->who,
                          dtype_text(indices->dtype).text);
    if (indices->elements && !x->shape[take->axis])
        return graph_fail(graph, RST_ERROR_INDEX,
                          "%s: axis %d of shape %s is empty, so no index is in range", take->who,
                          take->axis, tuple_text(x->shape, x->rank).text);
    return cast(take->who, indices,
                indices->dtype == RST_BOOL ? RST_UINT8 : dtype_native(indices->dtype));
}

const Node *gather(const Node *x, const Node *indices, Take take, int batch) {
    rst_graph *graph = x->graph;
    if (!node_ok(indices = usable_indices(x, indices, &take)))
        return indices;

    /* The axes of the indices stand in for the one that they pick along. */
    ViewBuilder view;
    view_begin(&view, x);
    for (int i = 0; i < x->rank; i++) {
        for (int j = batch; i == take.axis && j < indices->rank; j++)
            view_new_axis(&view, indices->shape[j]);
        if (i != take.axis)
            view_keep(&view, i);
    }
    int64_t strides[2 * RST_MAX_RANK] = {0}, stride = 1;
    for (int j = indices->rank; j--; stride *= max64(indices->shape[j], 1))
        strides[j < batch ? j : take.axis + j - batch] = stride;

    const int64_t *table = indices->is_constant ? constant_table(x, indices, &take) : NULL;
    if (!graph_ok(graph))
        return graph_failed(graph);
    const Node *runs = table && indices->elements && !batch
                           ? take_runs(take.who, x, take.axis, table, indices->elements)
                           : NULL;
    rst_dims shape = {view.shape, view.rank};
    if (runs)
        return node_ok(runs) && indices->rank != 1 ? node_reshape(take.who, runs, shape) : runs;
    return node_take(x, indices, shape, (View){view.axes, view.origin},
                     (Table){(const uint8_t *)table, strides}, take);
}

/* The indices keep their type if that holds the extent. */
static const Node *bring_into_range(const Node *indices, int64_t extent, rst_take_mode mode) {
    rst_graph *graph = indices->graph;
    if (indices->dtype == RST_UINT64 || (uint64_t)extent > integer_greatest(indices->dtype))
        indices = cast("take", indices, RST_INT64);
    if (mode == RST_TAKE_WRAP)
        return rst_remainder(indices, rst_integer(graph, extent));
    const Node *first = rst_integer(graph, 0);
    return rst_clip(indices, first, rst_integer(graph, extent - 1));
}

rst_value rst_take_with_mode(rst_value x, rst_value indices, int64_t axis, rst_take_mode mode) {
    Take take = {.who = "take"};
    x = node_ok(x) && !x->rank ? rst_ravel(x) : x;
    if (!same_graph("take", x, indices) || !x ||
        !axis_resolve("take", axis, x->rank, &take.axis, &x->graph->error))
        return node_failed(x);
    if ((unsigned)mode > RST_TAKE_WRAP)
        return graph_fail(x->graph, RST_ERROR_VALUE, "take: %d is not a mode", (int)mode);
    if (mode != RST_TAKE_RAISE && x->shape[take.axis] &&
        node_ok(indices = usable_indices(x, indices, &take)))
        indices = bring_into_range(indices, x->shape[take.axis], mode);
    return node_ok(x) ? gather(x, indices, take, 0) : node_failed(x);
}

rst_value rst_take(rst_value x, rst_value indices, int64_t axis) {
    return rst_take_with_mode(x, indices, axis, RST_TAKE_RAISE);
}

rst_value rst_take_along_axis(rst_value x, rst_value indices, int64_t axis) {
    Take take = {.who = "take_along_axis"};
    if (!same_graph(take.who, x, indices) ||
        !axis_resolve(take.who, axis, x->rank, &take.axis, &x->graph->error))
        return node_failed(x);
    if (indices->dtype == RST_BOOL)
        return graph_fail(x->graph, RST_ERROR_TYPE, "%s: indices must be integers, not bool",
                          take.who);
    ViewBuilder view;
    view_begin(&view, x);
    bool fits = indices->rank == x->rank;
    for (int i = 0; fits && i < x->rank; i++) {
        if (i == take.axis || x->shape[i] == 1)
            view_new_axis(&view, indices->shape[i]);
        else if ((fits = indices->shape[i] == 1 || indices->shape[i] == x->shape[i]))
            view_keep(&view, i);
    }
    if (!fits)
        return graph_fail(x->graph, RST_ERROR_VALUE,
                          "%s: shape %s and the indices' %s must have one rank, and broadcast "
                          "together on all axes but %d",
                          take.who, tuple_text(x->shape, x->rank).text,
                          tuple_text(indices->shape, indices->rank).text, take.axis);
    if (!node_ok(indices = usable_indices(x, indices, &take)))
        return indices;
    int64_t strides[RST_MAX_RANK], stride = 1;
    for (int i = x->rank; i--; stride *= max64(indices->shape[i], 1))
        strides[i] = indices->shape[i] > 1 ? stride : 0;
    const int64_t *table = indices->is_constant ? constant_table(x, indices, &take) : NULL;
    return node_ok(x) ? node_take(x, indices, (rst_dims){view.shape, view.rank},
                                  (View){view.axes, view.origin},
                                  (Table){(const uint8_t *)table, strides}, take)
                      : node_failed(x);
}
