/* Changes of type. */
#include <string.h>

#include "base/layouts/shape.h"
#include "base/numbers/element.h"
#include "base/numbers/promote.h"
#include "graph/constants.h"
#include "graph/ops.h"

static const Node *step(const char *who, const Node *x, StepKind kind, rst_dtype dtype) {
    return node_ok(x) && x->dtype != dtype ? node_step(who, x, kind, dtype, (Table){0}) : x;
}

static bool dtype_check(const char *who, const Node *x, rst_dtype dtype) {
    int64_t elements;
    return node_ok(x) && shape_check(who, dtype, RST_NO_DIMS, &elements, &x->graph->error);
}

const Node *cast(const char *who, const Node *x, rst_dtype dtype) {
    if (!dtype_check(who, x, dtype))
        return node_failed(x);
    rst_dtype from = dtype_native(x->dtype), to = dtype_native(dtype);
    if (from == to)
        return x->is_weak && x->dtype == dtype ? node_step(who, x, STEP_RETYPE, dtype, (Table){0})
                                               : step(who, x, STEP_SWAP_BYTES, dtype);
    bool may_be_short_float = dtype_family(from) == FAMILY_OPAQUE && dtype_size(from) <= 2;
    if (dtype_family(from) == FAMILY_OPAQUE || dtype_family(to) == FAMILY_OPAQUE ||
        (dtype_family(from) == FAMILY_COMPLEX && dtype_family(to) != FAMILY_COMPLEX))
        return graph_fail(
            x->graph, RST_ERROR_UNSUPPORTED, "%s: a cast from %s to %s is not supported%s", who,
            dtype_text(from).text, dtype_text(to).text,
            may_be_short_float
                ? "; if these bytes are bfloat16 or 8-bit floats, view them as those first"
                : "");
    x = step(who, x, STEP_SWAP_BYTES, from);
    if (dtype_is_integer(from) && dtype_is_integer(to) && dtype_size(from) == dtype_size(to))
        x = step(who, x, STEP_RETYPE, to);
    /* Only a short float on its way to complex128 has two stops. */
    while (node_ok(x) && x->dtype != to) {
        rst_dtype next = to;
        while (!cast_is_direct(x->dtype, next))
            next = dtype_cast_via(x->dtype, next);
        x = step(who, x, STEP_CAST, next);
    }
    return step(who, x, STEP_SWAP_BYTES, dtype);
}

const Node *convert(const char *who, const Node *x, rst_dtype dtype) {
    if (!dtype_check(who, x, dtype) || !x->is_weak)
        return cast(who, x, dtype);
    uint8_t element[LARGEST_NUMBER] = {0}, *data;
    memcpy(element, x->table.data, (size_t)dtype_size(x->dtype));
    const Node *result = weak_convert(who, element, x->dtype, dtype, &x->graph->error)
                             ? node_constant(x->graph, who, dtype, RST_NO_DIMS, &data)
                             : NULL;
    if (!result || !node_ok(x))
        return node_failed(x);
    memcpy(data, element, (size_t)dtype_size(dtype));
    return result;
}

const Node *promote(const char *who, const Node *x, rst_dtype dtype) {
    const Node *result = convert(who, x, dtype);
    if (node_ok(result) && dtype_native(x->dtype) != dtype)
        ((Node *)result)->is_promotion = true; /* it is new, so no plan can be reading it */
    return result;
}

rst_value rst_astype(rst_value x, rst_dtype dtype) {
    return cast("astype", x, dtype);
}

rst_value rst_byteswap(rst_value x) {
    if (!node_ok(x) || dtype_size(x->dtype) == 1)
        return node_ok(x) ? x : node_failed(x);
    if (dtype_family(x->dtype) == FAMILY_OPAQUE)
        return graph_fail(x->graph, RST_ERROR_UNSUPPORTED, "byteswap: %s has no byte order",
                          dtype_text(x->dtype).text);
    return node_step("byteswap", x, STEP_SWAP_BYTES, x->dtype, (Table){0});
}

rst_value rst_view(rst_value x, rst_dtype dtype) {
    if (!dtype_check("view", x, dtype))
        return node_failed(x);
    int64_t from = dtype_size(x->dtype), to = dtype_size(dtype), shape[RST_MAX_RANK];
    if (from == to)
        return step("view", x, STEP_RETYPE, dtype);
    if (!x->rank || (to < from ? from % to : x->shape[x->rank - 1] * from % to))
        return graph_fail(
            x->graph, RST_ERROR_VALUE, "view: the last axis of %s %s does not divide into %s",
            dtype_text(x->dtype).text, tuple_text(x->shape, x->rank).text, dtype_text(dtype).text);
    memcpy(shape, x->shape, (size_t)x->rank * sizeof *shape);
    shape[x->rank - 1] = x->shape[x->rank - 1] * from / to;
    return node_reinterpret(x, dtype, (rst_dims){shape, x->rank});
}
