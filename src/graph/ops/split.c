/* Operations that take a tensor apart. */
#include "base/arith.h"
#include "base/layouts/shape.h"
#include "base/text.h"
#include "graph/ops.h"

bool part_count_check(const char *who, int64_t count, rst_error *error) {
    if (count < 1)
        return fail(error, RST_ERROR_VALUE, "%s: needs at least one part, not %" PRId64, who,
                    count);
    if (count > RST_MAX_TENSORS)
        return fail(error, RST_ERROR_LIMIT, "%s: %" PRId64 " parts are above the limit of %d", who,
                    count, RST_MAX_TENSORS);
    return true;
}

/* Fills `parts` with failures, and returns whether the split may go on to replace them. */
static bool split_begin(const char *who, const Node *x, int64_t count, int64_t axis, int *resolved,
                        const Node **parts) {
    for (int64_t i = 0; parts && i < count; i++)
        parts[i] = node_failed(x);
    if (!node_ok(x) || !part_count_check(who, count, &x->graph->error))
        return false;
    if (!parts)
        return fail(&x->graph->error, RST_ERROR_VALUE, "%s: `parts` is NULL", who);
    return axis_resolve(who, axis, x->rank, resolved, &x->graph->error);
}

void rst_split(rst_value x, int64_t count, int64_t axis, rst_value *parts) {
    int along;
    if (!split_begin("split", x, count, axis, &along, parts))
        return;
    int64_t size = x->shape[along] / count;
    if (x->shape[along] % count)
        error_set(&x->graph->error, RST_ERROR_VALUE,
                  "split: axis %d of shape %s has extent %" PRId64
                  ", which does not divide into %" PRId64 " equal parts",
                  along, tuple_text(x->shape, x->rank).text, x->shape[along], count);
    for (int64_t i = 0; i < count && node_ok(x); i++)
        parts[i] = slice_axis("split", x, along, (Slice){i * size, (i + 1) * size, 1});
}

void rst_array_split(rst_value x, int64_t count, int64_t axis, rst_value *parts) {
    int along;
    if (!split_begin("array_split", x, count, axis, &along, parts))
        return;
    for (int64_t i = 0, start = 0; i < count; i++) {
        int64_t stop = start + x->shape[along] / count + (i < x->shape[along] % count);
        parts[i] = slice_axis("array_split", x, along, (Slice){start, stop, 1});
        start = stop;
    }
}

void rst_unstack(rst_value x, int64_t count, int64_t axis, rst_value *parts) {
    int along;
    if (!split_begin("unstack", x, count, axis, &along, parts))
        return;
    if (count != x->shape[along])
        error_set(&x->graph->error, RST_ERROR_VALUE,
                  "unstack: axis %d of shape %s does not have %" PRId64 " parts", along,
                  tuple_text(x->shape, x->rank).text, count);
    for (int64_t i = 0; i < count; i++)
        parts[i] = rst_index(x, along, i);
}

void rst_split_at(rst_value x, rst_dims cuts, int64_t axis, rst_value *parts) {
    int along;
    if (!split_begin("split", x, min64(cuts.count, INT64_MAX - 1) + 1, axis, &along, parts) ||
        !dims_check("split", cuts, &x->graph->error))
        return;
    for (int64_t i = 0; i <= cuts.count && node_ok(x); i++) {
        Slice slice = {i ? cuts.values[i - 1] : 0, i < cuts.count ? cuts.values[i] : INT64_MAX, 1};
        parts[i] = slice_axis("split", x, along, slice);
    }
}

/* Finds the size that -1 stands for. */
static bool sizes_resolve(const Node *x, rst_dims sizes, int axis, int64_t *remainder) {
    rst_error *error = &x->graph->error;
    int64_t sum = 0;
    bool open = false;
    for (int64_t i = 0; i < sizes.count; i++) {
        int64_t size = sizes.values[i];
        if (size < -1)
            return fail(error, RST_ERROR_VALUE,
                        "split_sizes: size %" PRId64 " in %s is negative; only -1 has a meaning",
                        size, tuple_text(sizes.values, sizes.count).text);
        if (size == -1 && open)
            return fail(error, RST_ERROR_VALUE,
                        "split_sizes: sizes %s leave two parts open; only one may be -1",
                        tuple_text(sizes.values, sizes.count).text);
        open |= size == -1;
        if (!checked_add(sum, max64(size, 0), &sum))
            return fail(error, RST_ERROR_LIMIT,
                        "split_sizes: the sum of sizes %s overflows the limit of 2^63 - 1",
                        tuple_text(sizes.values, sizes.count).text);
    }
    *remainder = x->shape[axis] - sum;
    if (*remainder < 0 || (*remainder && !open))
        return fail(error, RST_ERROR_VALUE,
                    "split_sizes: sizes %s add up to %s%" PRId64
                    " but axis %d of shape %s has extent %" PRId64,
                    tuple_text(sizes.values, sizes.count).text, open ? "at least " : "", sum, axis,
                    tuple_text(x->shape, x->rank).text, x->shape[axis]);
    return true;
}

void rst_split_sizes(rst_value x, rst_dims sizes, int64_t axis, rst_value *parts) {
    int along;
    int64_t remainder;
    if (!split_begin("split_sizes", x, sizes.count, axis, &along, parts) ||
        !dims_check("split_sizes", sizes, &x->graph->error) ||
        !sizes_resolve(x, sizes, along, &remainder))
        return;
    for (int64_t i = 0, start = 0; i < sizes.count && node_ok(x); i++) {
        int64_t stop = start + (sizes.values[i] < 0 ? remainder : sizes.values[i]);
        parts[i] = slice_axis("split_sizes", x, along, (Slice){start, stop, 1});
        start = stop;
    }
}
