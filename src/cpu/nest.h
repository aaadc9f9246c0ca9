/* A finished region with its loops in the destination's order, innermost first. */
#pragma once

#include "cpu/dims.h"
#include "graph/graph.h"
#include "kernels/kernels.h"
#include "lower/lower.h"

typedef struct {
    Dim dim;
    int64_t table[FORM_TABLES + MAX_TABLES]; /* by a visit's form, so the first is always 0 */
} Axis;

typedef struct {
    int buffer;
    int64_t offset; /* added to the source's */
} Plane;

typedef struct {
    Route route;
    int64_t scale[MAX_LOOKUPS]; /* the source's stride for each of route.takes */
    Axis base;                  /* the offsets, as strides */
    int rank;
    Axis axes[MAX_DIMS]; /* by rising stride in the destination, which is positive */

    /* If there are any, these are the sources along the first axis, in place of the route's. */
    int plane_count;
    Plane planes[MAX_PLANES];
} Nest;

void nest_init(Nest *nest, const Region *region);

/* For a nest without steps, or with only a change of byte order: makes each element as large as it
 * can be, and leaves at least one axis. A long run becomes an axis of single bytes. */
void nest_fold(Nest *nest);

/* The axes without their tables. */
static inline void nest_dims(Dim *dims, const Nest *nest) {
    for (int i = 0; i < nest->rank; i++)
        dims[i] = nest->axes[i].dim;
}

/* Adds `steps` times the strides of `axis` to those of `sum`. */
void axis_add(Axis *sum, const Axis *axis, int64_t steps);

/* An axis of `count` whose strides are `factor` times those of `axis`. */
Axis axis_scaled(const Axis *axis, int64_t count, int64_t factor);

/* Whether `outer` carries on where `inner` stops. */
bool axis_continues(const Axis *outer, const Axis *inner);

/* Some axes, kept for a run. There is at least one. */
typedef struct {
    const Dim *dims;
    const int64_t *table[FORM_TABLES + MAX_TABLES];
    int rank;
} Walk;

bool walk_init(Walk *walk, const Axis *axes, int rank, Arena *arena);

static inline int64_t walk_table_offset(const Walk *walk, const int64_t *index, int form) {
    return form ? dot(index, walk->table[form], walk->rank) : 0;
}
