#include "base/layouts/shape.h"

#include "base/arith.h"
#include "base/numbers/dtype.h"

bool dims_check(const char *who, rst_dims dims, rst_error *error) {
    if (dims.count < 0 || (dims.count && !dims.values))
        return fail(error, RST_ERROR_VALUE, "%s: a list of %" PRId64 " integers %s", who,
                    dims.count, dims.count < 0 ? "cannot exist" : "is NULL");
    return true;
}

bool shape_check(const char *who, rst_dtype dtype, rst_dims shape, int64_t *elements,
                 rst_error *error) {
    if (!rst_dtype_name(dtype))
        return fail(error, RST_ERROR_TYPE, "%s: %s is not an element type", who,
                    dtype_text(dtype).text);
    if (!dims_check(who, shape, error))
        return false;
    if (shape.count > RST_MAX_RANK)
        return fail(error, RST_ERROR_LIMIT, "%s: rank %" PRId64 " is above the limit of %d", who,
                    shape.count, RST_MAX_RANK);

    /* As in NumPy, the other extents of an empty tensor must fit too: they make its strides. */
    int64_t bytes = dtype_size(dtype);
    *elements = 1;
    for (int i = 0; i < shape.count; i++) {
        if (shape.values[i] < 0)
            return fail(error, RST_ERROR_VALUE, "%s: axis %d of shape %s is negative", who, i,
                        tuple_text(shape.values, shape.count).text);
        if (!checked_mul(bytes, max64(shape.values[i], 1), &bytes))
            return fail(error, RST_ERROR_LIMIT,
                        "%s: shape %s of %s overflows the limit of 2^63 - 1 bytes", who,
                        tuple_text(shape.values, shape.count).text, dtype_text(dtype).text);
        *elements *= shape.values[i];
    }
    return true;
}

bool axis_resolve(const char *who, int64_t axis, int rank, int *resolved, rst_error *error) {
    if (axis < -rank || axis >= rank)
        return fail(error, RST_ERROR_AXIS, "%s: axis %" PRId64 " is out of range for rank %d", who,
                    axis, rank);
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool axes_resolve(const char *who, rst_dims axes, int rank, int *resolved, rst_error *error) {
    if (!dims_check(who, axes, error))
        return false;
    uint64_t seen = 0;
    for (int64_t i = 0; i < axes.count; i++) {
        int axis;
        if (!axis_resolve(who, axes.values[i], rank, &axis, error))
            return false;
        if (seen >> axis & 1)
            return fail(error, RST_ERROR_VALUE, "%s: axis %d is repeated in %s", who, axis,
                        tuple_text(axes.values, axes.count).text);
        seen |= UINT64_C(1) << axis;
        resolved[i] = axis;
    }
    return true;
}
