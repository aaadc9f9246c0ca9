/* Writing into a part. The result is a join of the new values and what lies around them. */
#include "base/arith.h"
#include "base/layouts/shape.h"
#include "graph/ops.h"

static const char who[] = "assign";

static const Node *range(const Node *x, int axis, int64_t start, int64_t stop) {
    return slice_axis(who, x, axis, (Slice){start, stop, 1});
}

/* x with `part` in the place of as many of its elements, from `start` on. */
static const Node *splice(const Node *x, int axis, int64_t start, const Node *part) {
    if (!node_ok(part))
        return node_failed(part);
    const Node *parts[] = {range(x, axis, 0, start), part, NULL};
    parts[2] = range(x, axis, start + part->shape[axis], INT64_MAX);
    return node_ok(x) ? node_concat(who, parts, 3, axis) : node_failed(x);
}

/* The same for elements that lie `step` apart, and that each have `lead` others before them within
 * their period. */
static const Node *splice_periods(const Node *x, int axis, int64_t start, int64_t step,
                                  int64_t lead, const Node *part) {
    if (!node_ok(part))
        return node_failed(part);
    const Node *periods = range(x, axis, start - lead, start - lead + part->shape[axis] * step);
    const Node *folded = fold_around(who, periods, axis, step);
    folded = splice(folded, 1, lead, fold_around(who, part, axis, 1));
    return splice(x, axis, start - lead, rst_reshape(folded, node_shape(periods)));
}

/* For a resolved slice that is not empty. */
static const Node *splice_slice(const Node *x, int axis, Slice slice, const Node *part) {
    int64_t count = part->shape[axis], step = abs64(slice.step), extent = x->shape[axis];
    int64_t start = slice.start + min64((count - 1) * slice.step, 0);
    int64_t last = start + (count - 1) * step, lead = max64(step - (extent - last), 0);
    if (slice.step < 0)
        part = rst_flip(part, RST_DIMS(axis));
    if (step == 1)
        return splice(x, axis, start, part);
    if (lead <= start)
        return splice_periods(x, axis, start, step, lead, part);
    x = splice_periods(x, axis, start, step, 0, range(part, axis, 0, count - 1));
    return splice(x, axis, last, range(part, axis, count - 1, count));
}

const Node *assign(const Node *x, const Slice *slices, const Node *values) {
    if (!node_ok(values) || !values->elements)
        return node_ok(values) ? x : node_failed(x);
    const Node *around[RST_MAX_RANK] = {x}; /* each is sliced on the axes before its own */
    for (int axis = 1; axis < x->rank; axis++)
        around[axis] = slice_axis(who, around[axis - 1], axis - 1, slices[axis - 1]);
    for (int axis = x->rank; node_ok(x) && axis--;) {
        Slice slice = slices[axis];
        slice_resolve(&slice, x->shape[axis]);
        values = splice_slice(around[axis], axis, slice, values);
    }
    return node_ok(x) ? values : node_failed(x);
}

/* NumPy drops leading axes of extent 1 from what is assigned. */
const Node *assigned_values(const Node *values, rst_dims shape, rst_dtype dtype) {
    values = convert(who, values, dtype);
    while (node_ok(values) && values->rank > shape.count && values->shape[0] == 1)
        values = rst_index(values, 0, 0);
    return broadcast(who, values, shape);
}

rst_value rst_assign(rst_value x, rst_dims starts, rst_dims stops, rst_dims steps,
                     rst_value values) {
    if (!same_graph(who, x, values))
        return node_failed(x ? x : values);
    rst_graph *graph = x->graph;
    if (!dims_check(who, starts, &graph->error) || !dims_check(who, stops, &graph->error) ||
        !dims_check(who, steps, &graph->error))
        return graph_failed(graph);
    if (stops.count != starts.count || (steps.count && steps.count != starts.count) ||
        starts.count > x->rank)
        return graph_fail(graph, RST_ERROR_VALUE,
                          "%s: %" PRId64 " starts, %" PRId64 " stops and %" PRId64
                          " steps are no slices of shape %s",
                          who, starts.count, stops.count, steps.count,
                          tuple_text(x->shape, x->rank).text);
    Slice slices[RST_MAX_RANK];
    int64_t shape[RST_MAX_RANK];
    for (int i = 0; i < x->rank; i++) {
        Slice slice = {0, INT64_MAX, 1};
        if (i < starts.count)
            slice = (Slice){starts.values[i], stops.values[i], steps.count ? steps.values[i] : 1};
        if (!slice.step)
            return graph_fail(graph, RST_ERROR_VALUE, "%s: the step on axis %d is 0", who, i);
        slices[i] = slice;
        shape[i] = slice_resolve(&slice, x->shape[i]);
    }
    return assign(x, slices, assigned_values(values, (rst_dims){shape, x->rank}, x->dtype));
}
