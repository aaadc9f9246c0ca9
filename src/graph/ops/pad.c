/* Operations that join pieces of one tensor: pad and roll. Unlike concat, they keep byte order. */
#include <string.h>

#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/numbers/element.h"
#include "graph/constants.h"
#include "graph/ops.h"

static const Node *range(const char *who, const Node *x, int axis, int64_t start, int64_t stop) {
    return slice_axis(who, x, axis, (Slice){start, stop, 1});
}

/* Some of the parts may have failed. */
static const Node *join(const char *who, const Node *const *parts, int count, int axis) {
    return node_ok(parts[0]) ? node_concat(who, parts, count, axis) : node_failed(parts[0]);
}

rst_value rst_roll(rst_value x, rst_dims shifts, rst_dims axes) {
    if (!node_ok(x) || !dims_check("roll", shifts, &x->graph->error) ||
        !dims_check("roll", axes, &x->graph->error))
        return node_failed(x);
    if (shifts.count != axes.count && shifts.count != 1 && axes.count != 1)
        return graph_fail(x->graph, RST_ERROR_VALUE, "roll: shifts %s and axes %s differ in length",
                          tuple_text(shifts.values, shifts.count).text,
                          tuple_text(axes.values, axes.count).text);
    int64_t cuts[RST_MAX_RANK] = {0}; /* where the element that comes first stood */
    for (int64_t i = 0; i < (axes.count == 1 ? shifts.count : axes.count); i++) {
        int axis;
        if (!axis_resolve("roll", axes.values[i % axes.count], x->rank, &axis, &x->graph->error))
            return node_failed(x);
        int64_t extent = max64(x->shape[axis], 1);
        cuts[axis] =
            floor_mod(cuts[axis] - floor_mod(shifts.values[i % shifts.count], extent), extent);
    }
    for (int axis = 0; axis < x->rank; axis++)
        if (cuts[axis])
            x = join("roll",
                     (rst_value[]){range("roll", x, axis, cuts[axis], INT64_MAX),
                                   range("roll", x, axis, 0, cuts[axis])},
                     2, axis);
    return x;
}

static const Node *spread(const Node *filler, const Node *x, int axis, int64_t width) {
    int64_t shape[RST_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        shape[i] = i == axis ? width : x->shape[i];
    return broadcast("pad", filler, (rst_dims){shape, x->rank});
}

/* The `width` elements that carry an axis on, before its start or after its end. */
static const Node *continuation(const Node *x, int axis, int64_t width, bool after,
                                rst_pad_mode mode) {
    int64_t extent = x->shape[axis];
    if (mode == RST_PAD_EDGE || extent == 1)
        return spread(range("pad", x, axis, after ? extent - 1 : 0, after ? extent : 1), x, axis,
                      width);

    /* One period of the pattern, which starts where x ends or ends where x starts. */
    const Node *period = x;
    if (mode != RST_PAD_WRAP) {
        int64_t skip = mode == RST_PAD_REFLECT;
        const Node *mirror = range("pad", rst_flip(x, RST_DIMS(axis)), axis, after ? skip : 0,
                                   extent - (after ? 0 : skip));
        const Node *again = range("pad", x, axis, after ? skip : 0, extent - (after ? 0 : skip));
        period = width <= extent - skip
                     ? mirror
                     : join("pad", (rst_value[]){after ? mirror : again, after ? again : mirror}, 2,
                            axis);
    }
    if (!node_ok(period))
        return period;
    const Node *periods =
        replicate("pad", period, axis, ceil_div(width, period->shape[axis]), false);
    return range("pad", periods, axis, after ? 0 : -width, after ? width : INT64_MAX);
}

/* Whether an integer type holds each of some constants. */
static bool all_fit(const Node *values, rst_dtype dtype) {
    rst_dtype wide = dtype_family(values->dtype) == FAMILY_FLOAT ? RST_FLOAT64 : RST_INT64;
    values = constant_fold("pad", cast("pad", values, wide));
    for (int64_t i = 0; node_ok(values) && i < values->elements; i++) {
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, values->table.data + i * dtype_size(wide), (size_t)dtype_size(wide));
        weak_convert("pad", element, wide, dtype, &values->graph->error);
    }
    return node_ok(values);
}

/* NumPy assigns the values one by one. They must fit, but one or two may wrap into an unsigned
 * type. */
static const Node *fillers_for(const Node *x, const Node *values) {
    rst_dims pairs = RST_DIMS(x->rank, 2);
    if (!values)
        return rst_zeros(x->graph, pairs, x->dtype);
    if (!same_graph("pad", x, values))
        return node_failed(x);
    if (values->is_constant && dtype_is_integer(x->dtype) &&
        dtype_native(values->dtype) != dtype_native(x->dtype)) {
        bool wraps = dtype_family(x->dtype) == FAMILY_UNSIGNED && values->elements <= 2;
        if (!all_fit(values, wraps ? RST_INT64 : x->dtype))
            return node_failed(x);
        values = wraps ? cast("pad", values, RST_INT64) : values;
    }
    values = cast("pad", values, x->dtype);
    return broadcast("pad",
                     node_ok(values) && values->is_constant ? constant_fold("pad", values) : values,
                     pairs);
}

static bool widths_check(const Node *x, rst_dims widths, rst_pad_mode mode) {
    rst_error *error = &x->graph->error;
    if ((unsigned)mode > RST_PAD_WRAP)
        return fail(error, RST_ERROR_VALUE, "pad: %d is not a mode", (int)mode);
    if (widths.count != 2 * (int64_t)x->rank)
        return fail(
            error, RST_ERROR_VALUE, "pad: widths %s are not one pair for each axis of shape %s",
            tuple_text(widths.values, widths.count).text, tuple_text(x->shape, x->rank).text);
    for (int i = 0; i < widths.count; i++) {
        if (widths.values[i] < 0)
            return fail(error, RST_ERROR_VALUE, "pad: the width %" PRId64 " on axis %d is negative",
                        widths.values[i], i / 2);
        if (widths.values[i] && !x->shape[i / 2] && mode != RST_PAD_CONSTANT)
            return fail(error, RST_ERROR_VALUE,
                        "pad: axis %d of shape %s is empty, so only a constant can pad it", i / 2,
                        tuple_text(x->shape, x->rank).text);
    }
    return true;
}

rst_value rst_pad(rst_value x, rst_dims widths, rst_pad_mode mode, rst_value values) {
    if (!node_ok(x) || !dims_check("pad", widths, &x->graph->error) ||
        !widths_check(x, widths, mode))
        return node_failed(x);
    const Node *fillers = mode == RST_PAD_CONSTANT && x->rank ? fillers_for(x, values) : NULL;
    /* A corner has the value of its later axis. Where that makes no difference the last axis is
     * padded first, so that its borders are as many as the rows that they share cache lines with.
     */
    bool is_uniform = fillers && (!values || values->elements == 1);
    for (int i = 0; node_ok(x) && i < x->rank; i++) {
        int axis = is_uniform ? x->rank - 1 - i : i;
        const Node *parts[3];
        int count = 0;
        for (int after = 0; after < 2; after++) {
            int64_t width = widths.values[2 * axis + after];
            if (after)
                parts[count++] = x;
            if (width)
                parts[count++] = fillers ? spread(rst_index(rst_index(fillers, 0, axis), 0, after),
                                                  x, axis, width)
                                         : continuation(x, axis, width, after, mode);
        }
        x = join("pad", parts, count, axis);
    }
    return node_ok(x) ? x : node_failed(x);
}
