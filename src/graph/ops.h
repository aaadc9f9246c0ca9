/* What the operations share with each other and with expressions. */
#pragma once

#include "base/numbers/dtype.h"
#include "graph/graph.h"

/* A view under construction. Axes are added in order; an operand axis that none of them moves along
 * stays at its origin. */
typedef struct {
    const Node *operand;
    int rank; /* counts on past RST_MAX_RANK, for view_finish to refuse */
    int64_t shape[RST_MAX_RANK], origin[RST_MAX_RANK];
    ViewAxis axes[RST_MAX_RANK];
} ViewBuilder;

/* Python's start:stop:step, with INT64_MAX and INT64_MIN for open ends. The step is not 0. */
typedef struct {
    int64_t start, stop, step;
} Slice;

/* Clamps the start to an axis or a list, and returns how many elements the slice has. */
int64_t slice_resolve(Slice *slice, int64_t extent);

void view_begin(ViewBuilder *view, const Node *operand);
void view_add(ViewBuilder *view, int64_t extent, ViewAxis axis);
void view_keep(ViewBuilder *view, int axis);
void view_slice(ViewBuilder *view, int axis, Slice slice);
void view_new_axis(ViewBuilder *view, int64_t extent);
bool view_pick(ViewBuilder *view, int axis, int64_t index); /* fails if it is out of range */
const Node *view_finish(const ViewBuilder *view, const char *who);

/* Slices one axis and keeps the others. */
const Node *slice_axis(const char *who, const Node *x, int axis, Slice slice);

/* Refuses more parts than a concat or a split may have. */
bool part_count_check(const char *who, int64_t count, rst_error *error);

/* Whether both are values, of one graph that has not failed. */
bool same_graph(const char *who, const Node *a, const Node *b);

/* Public operations under the name `who`, for those that are built on them. */
const Node *broadcast(const char *who, const Node *x, rst_dims shape);
const Node *expand(const char *who, const Node *x, rst_dims axes);
const Node *cast(const char *who, const Node *x, rst_dtype dtype);

/* As cast, but a Python scalar must fit the type. */
const Node *convert(const char *who, const Node *x, rst_dtype dtype);

/* As convert, to a type that NumPy's rules chose. */
const Node *promote(const char *who, const Node *x, rst_dtype dtype);

/* Repeats a whole axis, or `each` of its elements. */
const Node *replicate(const char *who, const Node *x, int axis, int64_t times, bool each);

/* x with three axes: an axis that `period` divides is split into its periods, which take in the
 * axes before it, and the places within one. The third stands for the axes after it. */
const Node *fold_around(const char *who, const Node *x, int axis, int64_t period);

/* A take in which the first `batch` axes of x and of the indices are the same ones. */
const Node *gather(const Node *x, const Node *indices, Take take, int batch);

/* As rst_assign, with a slice for each axis. `values` have the shape of that part, and x's type. */
const Node *assign(const Node *x, const Slice *slices, const Node *values);

/* What is assigned to a part of this shape and type. */
const Node *assigned_values(const Node *values, rst_dims shape, rst_dtype dtype);

/* ---- For the element steps ---- */

/* NumPy's result_type, for values that may be mixed. */
rst_dtype common_type(const Node *const *values, int count);

/* Whether x is a number of no family above `highest`. */
bool family_check(const char *who, const Node *x, Family highest);

/* The same for two values, which must be of one graph. */
bool pair_check(const char *who, const Node *a, const Node *b, Family highest);

/* Broadcasts the values to their common shape. */
bool broadcast_together(const char *who, const Node **values, int count);

/* A step between two values of one native type, which broadcast. */
const Node *combine(const char *who, StepKind kind, const Node *a, const Node *b);

/* A step of one operand, whose result has the type `dtype`. */
const Node *unary_step(const char *who, StepKind kind, const Node *x, rst_dtype dtype);

/* x in the machine's byte order, and as an array if it is a Python number. */
const Node *as_native(const char *who, const Node *x);
