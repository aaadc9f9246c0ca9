/* The usual ways to divide a tensor among ranks. */
#include "base/arith.h"
#include "base/error.h"
#include "base/text.h"
#include "restride_mpi.h"

/* Axis axes[i] goes into parts[i]; the last of them changes fastest with the rank. */
typedef struct {
    const int64_t *axes, *parts;
    int64_t count;
} AxisPartition;

static bool shape_check(const char *who, rst_dims shape, const int64_t *start, const int64_t *stop,
                        rst_error *error) {
    if (shape.count < 0 || shape.count > RST_MAX_RANK)
        return fail(error, RST_ERROR_VALUE, "%s: a shape has from 0 to %d extents, not %" PRId64,
                    who, RST_MAX_RANK, shape.count);
    if (shape.count && !(shape.values && start && stop))
        return fail(error, RST_ERROR_VALUE, "%s: the shape, `start` or `stop` is NULL", who);
    for (int i = 0; i < shape.count; i++)
        if (shape.values[i] < 0)
            return fail(error, RST_ERROR_VALUE, "%s: shape %s has a negative extent", who,
                        tuple_text(shape.values, shape.count).text);
    return true;
}

static bool rank_check(const char *who, int ranks, int rank, rst_error *error) {
    return (rank >= 0 && rank < ranks) ||
           fail(error, RST_ERROR_VALUE, "%s: there is no rank %d among %d", who, rank, ranks);
}

static bool axis_find(const char *who, int64_t *axis, rst_dims shape, rst_error *error) {
    if (*axis < -shape.count || *axis >= shape.count)
        return fail(error, RST_ERROR_AXIS, "%s: shape %s has no axis %" PRId64, who,
                    tuple_text(shape.values, shape.count).text, *axis);
    *axis = floor_mod(*axis, shape.count);
    return true;
}

static void divide(rst_dims shape, AxisPartition division, int64_t rank, int64_t *start,
                   int64_t *stop) {
    for (int i = 0; i < shape.count; i++) {
        start[i] = 0;
        stop[i] = shape.values[i];
    }
    for (int64_t i = division.count; i--; rank /= division.parts[i]) {
        int64_t axis = division.axes ? division.axes[i] : i, parts = division.parts[i],
                part = rank % parts;
        int64_t length = shape.values[axis] / parts, longer = shape.values[axis] % parts;
        start[axis] = part * length + min64(part, longer);
        stop[axis] = start[axis] + length + (part < longer);
    }
    for (int i = 0; rank && i < shape.count; i++) /* it lies beyond the grid */
        start[i] = stop[i] = 0;
}

static bool grid_check(rst_dims shape, rst_dims grid, int rank, rst_error *error) {
    if (grid.count != shape.count || (grid.count && !grid.values))
        return fail(error, RST_ERROR_VALUE,
                    "block: the grid must have a count for each axis of shape %s",
                    tuple_text(shape.values, shape.count).text);
    for (int i = 0; i < grid.count; i++)
        if (grid.values[i] < 1)
            return fail(error, RST_ERROR_VALUE, "block: grid %s has a count below 1",
                        tuple_text(grid.values, grid.count).text);
    return rank >= 0 || fail(error, RST_ERROR_VALUE, "block: there is no rank %d", rank);
}

rst_status rst_mpi_block(rst_dims shape, rst_dims grid, int rank, int64_t *start, int64_t *stop,
                         rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (shape_check("block", shape, start, stop, error) && grid_check(shape, grid, rank, error))
        divide(shape, (AxisPartition){NULL, grid.values, grid.count}, rank, start, stop);
    return error->status;
}

rst_status rst_mpi_slab(rst_dims shape, int64_t axis, int ranks, int rank, int64_t *start,
                        int64_t *stop, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (shape_check("slab", shape, start, stop, error) && axis_find("slab", &axis, shape, error) &&
        rank_check("slab", ranks, rank, error))
        divide(shape, (AxisPartition){&axis, (const int64_t[]){ranks}, 1}, rank, start, stop);
    return error->status;
}

rst_status rst_mpi_pencil(rst_dims shape, int64_t first_axis, int64_t second_axis, int ranks,
                          int rank, int64_t *start, int64_t *stop, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    int64_t axes[] = {first_axis, second_axis}, fewer = 1;
    if (!shape_check("pencil", shape, start, stop, error) ||
        !axis_find("pencil", axes, shape, error) || !axis_find("pencil", axes + 1, shape, error) ||
        !rank_check("pencil", ranks, rank, error))
        return error->status;
    for (int64_t q = 2; q * q <= ranks; q++)
        fewer = ranks % q ? fewer : q;
    if (axes[0] == axes[1])
        error_set(error, RST_ERROR_VALUE, "pencil: axis %" PRId64 " is named twice", *axes);
    else
        divide(shape, (AxisPartition){axes, (const int64_t[]){ranks / fewer, fewer}, 2}, rank,
               start, stop);
    return error->status;
}
