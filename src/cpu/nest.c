#include "cpu/nest.h"

#include <string.h>

#include "base/dtype.h"

/* A longer run stays a loop over bytes, which threads can share. Runs that are to be transposed
 * gain more from being elements. */
enum { LONGEST_ELEMENT = 2048, LONGEST_TRANSPOSED = 8192 };

void axis_add(Axis *sum, const Axis *axis, int64_t steps) {
    for (End end = DST; end <= SRC; end++)
        sum->dim.stride[end] += steps * axis->dim.stride[end];
    for (int form = FORM_TABLES; form < COUNT_OF(sum->table); form++)
        sum->table[form] += steps * axis->table[form];
}

Axis axis_scaled(const Axis *axis, int64_t count, int64_t factor) {
    Axis scaled = {.dim.count = count};
    axis_add(&scaled, axis, factor);
    return scaled;
}

static void insert_axis(Nest *nest, Axis axis) {
    if (axis.dim.stride[DST] < 0) {
        axis_add(&nest->base, &axis, axis.dim.count - 1);
        axis = axis_scaled(&axis, axis.dim.count, -1);
    }
    int i = nest->rank++;
    for (; i && nest->axes[i - 1].dim.stride[DST] > axis.dim.stride[DST]; i--)
        nest->axes[i] = nest->axes[i - 1];
    nest->axes[i] = axis;
}

bool axis_continues(const Axis *outer, const Axis *inner) {
    bool continues = is_product(outer->dim.stride[DST], inner->dim.count, inner->dim.stride[DST]) &&
                     is_product(outer->dim.stride[SRC], inner->dim.count, inner->dim.stride[SRC]);
    for (int form = FORM_TABLES; continues && form < COUNT_OF(outer->table); form++)
        continues = is_product(outer->table[form], inner->dim.count, inner->table[form]);
    return continues;
}

static void merge_axes(Nest *nest) {
    int kept = 0;
    for (const Axis *axis = nest->axes; axis < nest->axes + nest->rank; axis++) {
        if (kept && axis_continues(axis, &nest->axes[kept - 1]))
            nest->axes[kept - 1].dim.count *= axis->dim.count;
        else if (axis->dim.count > 1)
            nest->axes[kept++] = *axis;
    }
    nest->rank = kept;
}

static Axis axis_of(const Region *region, int index) {
    const Loop *loop = region_loop(region, index);
    Axis axis = {
        .dim = {loop->count, {loop->stride[FORM_DST], loop->stride[region_source_form(region)]}}};
    for (int form = FORM_TABLES; form < region_source_form(region); form++)
        axis.table[form] = loop->stride[form];
    return axis;
}

void nest_init(Nest *nest, const Region *region) {
    int lookups = region->route.lookups;
    nest->route = region->route;
    nest->base = axis_of(region, -1);
    nest->rank = nest->plane_count = 0;
    for (int i = 0; i < lookups; i++)
        nest->scale[i] = axis_of(region, lookups - 1 - i).dim.stride[SRC];
    for (int i = region->loops; i-- > lookups;)
        insert_axis(nest, axis_of(region, i));
    merge_axes(nest);
}

/* An element starts as a loop over its bytes, so that a change of byte order is one more flip. */
void nest_fold(Nest *nest) {
    Route *route = &nest->route;
    int64_t word = route->steps ? dtype_word_size(route->steps->node->dtype) : 1;
    nest->base.dim.stride[SRC] += word - 1;
    insert_axis(nest, (Axis){.dim = {route->size / word, {word, word}}});
    if (word > 1)
        insert_axis(nest, (Axis){.dim = {word, {1, -1}}});
    merge_axes(nest);

    const Axis byte = {.dim = {1, {1, 1}}};
    bool transposes = nest->rank > 2 &&
                      abs64(nest->axes[1].dim.stride[SRC]) > abs64(nest->axes[2].dim.stride[SRC]);
    route->size = 1;
    if (nest->rank &&
        nest->axes->dim.count <= (transposes ? LONGEST_TRANSPOSED : LONGEST_ELEMENT) &&
        axis_continues(nest->axes, &byte)) {
        route->size = nest->axes->dim.count;
        memmove(nest->axes, nest->axes + 1, (size_t)--nest->rank * sizeof(Axis));
    }
    if (!nest->rank)
        insert_axis(nest, (Axis){.dim = {1, {route->size, route->size}}});
}

bool walk_init(Walk *walk, const Axis *axes, int rank, Arena *arena) {
    int kept = rank ? rank : 1;
    Dim *dims = ARENA_NEW(arena, Dim, kept);
    int64_t *tables =
        dims ? ARENA_NEW(arena, int64_t, (int64_t)COUNT_OF(walk->table) * kept) : NULL;
    if (!tables)
        return false;
    *walk = (Walk){.dims = dims, .rank = kept};
    dims->count = 1;
    for (int i = 0; i < rank; i++)
        dims[i] = axes[i].dim;
    for (int form = 0; form < COUNT_OF(walk->table); form++, tables += kept) {
        walk->table[form] = tables;
        for (int i = 0; i < rank; i++)
            tables[i] = axes[i].table[form];
    }
    return true;
}
