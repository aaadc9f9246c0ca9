#include "region/region.h"

#include <string.h>

#include "base/arith.h"

static size_t loop_bytes(int forms) {
    return (size_t)(forms + 1) * sizeof(int64_t);
}

Region *region_new(RegionPool *pool, Route route, int loops, int forms) {
    size_t bytes = region_cell_bytes(loops, forms), capacity = 64;
    int size_class = 0;
    for (; capacity < bytes; capacity *= 2)
        size_class++;
    Region *region = pool->spare[size_class];
    if (region) {
        pool->spare[size_class] = region->next;
        memset(region->cells, 0, bytes);
    } else if (!(region = arena_array(pool->arena, 1, sizeof *region + capacity))) {
        return NULL;
    }
    *region = (Region){.route = route, .loops = loops, .forms = forms, .size_class = size_class};
    return region;
}

void region_release(RegionPool *pool, Region *region) {
    region->next = pool->spare[region->size_class];
    pool->spare[region->size_class] = region;
}

void region_release_all(RegionPool *pool, RegionList *list) {
    while (list->top)
        region_release(pool, region_pop(list));
}

Region *region_like(RegionPool *pool, const Region *model, int count) {
    int kept = region_source_form(model);
    Region *region = region_new(pool, model->route, model->loops, kept + count);
    for (int i = -1; region && i < model->loops; i++)
        memcpy(region_loop(region, i), region_loop(model, i), loop_bytes(kept));
    return region;
}

Region *region_add_loop(RegionPool *pool, Region *region, int loop, int64_t count) {
    Region *longer = region_new(pool, region->route, region->loops + 1, region->forms);
    if (!longer)
        return NULL;
    for (int i = -1; i < region->loops; i++)
        memcpy(region_loop(longer, i + (i >= loop)), region_loop(region, i),
               loop_bytes(region->forms));
    region_loop(longer, loop)->count = count;
    region_release(pool, region);
    return longer;
}

Region *region_add_form(RegionPool *pool, Region *region, int form) {
    Region *wider = region_new(pool, region->route, region->loops, region->forms + 1);
    if (!wider)
        return NULL;
    for (int i = -1; i < region->loops; i++) {
        region_loop(wider, i)->count = region_loop(region, i)->count;
        for (int f = 0; f < region->forms; f++)
            region_loop(wider, i)->stride[f + (f >= form)] = region_loop(region, i)->stride[f];
    }
    region_release(pool, region);
    return wider;
}

void region_move_forms(Region *region, int count, int form) {
    int64_t moved[RST_MAX_RANK];
    size_t bytes = (size_t)count * sizeof *moved;
    int first = region->forms - count;
    for (int i = -1; i < region->loops; i++) {
        int64_t *stride = region_loop(region, i)->stride;
        memcpy(moved, stride + first, bytes);
        memmove(stride + form + count, stride + form, (size_t)(first - form) * sizeof *stride);
        memcpy(stride + form, moved, bytes);
    }
}

void region_drop_forms(Region *region, int count) {
    int forms = region->forms - count;
    for (int i = 0; i < region->loops; i++)
        memmove(region->cells + (ptrdiff_t)(i + 1) * (forms + 1), region_loop(region, i),
                loop_bytes(forms));
    region->forms = forms;
}

int64_t region_elements(const Region *region) {
    int64_t elements = 1;
    for (int i = region->route.lookups; i < region->loops; i++)
        elements *= region_loop(region, i)->count;
    return elements;
}

Region *region_clone(RegionPool *pool, const Region *region) {
    Region *clone = region_new(pool, region->route, region->loops, region->forms);
    if (clone)
        memcpy(clone->cells, region->cells, region_cell_bytes(region->loops, region->forms));
    return clone;
}

static void drop_single_loops(Region *region) {
    int kept = region->route.lookups;
    for (int i = kept; i < region->loops; i++)
        if (region_loop(region, i)->count > 1)
            memmove(region_loop(region, kept++), region_loop(region, i), loop_bytes(region->forms));
    region->loops = kept;
}

Region *region_cut(RegionPool *pool, Region *region, int loop, int64_t count) {
    Region *rest = region_clone(pool, region);
    if (!rest)
        return NULL;
    for (int form = 0; form < rest->forms; form++)
        region_base(rest)[form] += count * region_loop(rest, loop)->stride[form];
    region_loop(rest, loop)->count -= count;
    region_loop(region, loop)->count = count;
    drop_single_loops(region);
    drop_single_loops(rest);
    return rest;
}

Region *region_split(RegionPool *pool, Region *region, int loop, int64_t inner) {
    Region *split = region_add_loop(pool, region, loop, region_loop(region, loop)->count / inner);
    if (!split)
        return NULL;
    region_loop(split, loop + 1)->count = inner;
    for (int form = 0; form < split->forms; form++)
        region_loop(split, loop)->stride[form] = region_loop(split, loop + 1)->stride[form] * inner;
    return split;
}

/* True when `outer` carries on where `inner` stops, in every form. */
static bool continues(const Loop *outer, const Loop *inner, int forms) {
    for (int form = 0; form < forms; form++)
        if (!is_product(outer->stride[form], inner->count, inner->stride[form]))
            return false;
    return true;
}

void region_simplify(Region *region) {
    drop_single_loops(region);
    for (int i = region->route.lookups + 1; i < region->loops; i++) {
        Loop *outer = region_loop(region, i - 1), *inner = region_loop(region, i);
        if (continues(outer, inner, region->forms)) {
            inner->count *= outer->count;
            outer->count = 1;
        }
    }
    drop_single_loops(region);
}

void region_range(const Region *region, int form, int64_t *low, int64_t *high) {
    *low = *high = region_base(region)[form];
    for (int i = 0; i < region->loops; i++) {
        const Loop *loop = region_loop(region, i);
        *(loop->stride[form] < 0 ? low : high) += loop->stride[form] * (loop->count - 1);
    }
}
