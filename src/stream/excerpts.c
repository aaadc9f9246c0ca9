#include "stream/excerpts.h"

#include <string.h>

#include "base/arith.h"
#include "base/sort.h"
#include "lower/lowering.h"

enum { ALIGNMENT = 64, MOST_COMPARED = 8 };

/* A box of an input, and the regions that read it. */
typedef struct {
    int64_t *start, *extent;
    RegionList regions;
    double cost;
} Claim;

typedef struct {
    int64_t low, high;
} Span;

/* What each loop of a region runs over. For a take's loop, that is the indices which it meets. */
static Span loop_span(const Region *region, int loop, const int64_t *const *indices) {
    if (loop >= region->route.lookups)
        return (Span){0, region_loop(region, loop)->count - 1};
    const Visit *take = region->route.takes;
    for (int i = region->route.lookups - 1; i > loop; i--)
        take = take->next;
    Span used = {0, 0}, span = {INT64_MAX, 0};
    if (take->form)
        region_range(region, take->form, &used.low, &used.high);
    const int64_t *table = take_indices(take->node, indices);
    for (int64_t i = used.low; i <= used.high; i++)
        span = (Span){min64(span.low, table[i]), max64(span.high, table[i])};
    return span;
}

static bool claim_init(Claim *claim, Region *region, const Bundles *bundles, const Storage *storage,
                       const Excerpts *excerpts, Arena *arena) {
    int rank = storage->layout->rank, first = region_source_form(region);
    if (!(claim->start = ARENA_NEW(arena, int64_t, 2 * (int64_t)rank)))
        return false;
    claim->extent = claim->start + rank;
    for (int axis = 0; axis < rank; axis++)
        claim->extent[axis] = 1;
    for (int i = -1; i < region->loops; i++) {
        Span span = i < 0 ? (Span){1, 1} : loop_span(region, i, excerpts->indices);
        for (int bundle = 0; bundle < bundles->count; bundle++) {
            int64_t step = region_loop(region, i)->stride[first + bundle];
            claim->start[bundles->end[bundle]] += step * (step < 0 ? span.high : span.low);
            claim->extent[bundles->end[bundle]] += abs64(step) * (span.high - span.low);
        }
    }
    storage_widen(storage, claim->start, claim->extent);
    claim->cost = storage_cost(storage, claim->start, claim->extent, false);
    region_push(&claim->regions, region);
    return true;
}

static int compare_claims(const void *a, const void *b, const void *context) {
    const Storage *storage = context;
    int order = 0;
    for (int i = 0; i < storage->layout->rank && !order; i++)
        order = compare64(((const Claim *)a)->start[storage->order[i]],
                          ((const Claim *)b)->start[storage->order[i]]);
    return order;
}

/* Moves `other` into `claim`, if one box around both is no dearer than the two. */
static bool claim_absorb(Claim *claim, Claim *other, const Storage *storage) {
    int64_t start[RST_MAX_RANK], extent[RST_MAX_RANK];
    int rank = storage->layout->rank;
    for (int i = 0; i < rank; i++) {
        start[i] = min64(claim->start[i], other->start[i]);
        extent[i] = max64(claim->start[i] + claim->extent[i], other->start[i] + other->extent[i]) -
                    start[i];
    }
    storage_widen(storage, start, extent);
    double cost = storage_cost(storage, start, extent, false);
    if (cost > claim->cost + other->cost)
        return false;
    memcpy(claim->start, start, (size_t)rank * sizeof *start);
    memcpy(claim->extent, extent, (size_t)rank * sizeof *extent);
    claim->cost = cost;
    while (other->regions.top)
        region_push(&claim->regions, region_pop(&other->regions));
    return true;
}

/* Returns how many are left. */
static int64_t merge_claims(Claim *claims, int64_t count, const Storage *storage) {
    sort(claims, count, sizeof(Claim), compare_claims, storage);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        bool absorbed = false;
        for (int64_t j = kept - 1; j >= max64(kept - MOST_COMPARED, 0) && !absorbed; j--)
            absorbed = claim_absorb(&claims[j], &claims[i], storage);
        if (!absorbed)
            claims[kept++] = claims[i];
    }
    return kept;
}

static bool add_excerpt(Excerpts *excerpts, const Claim *claim, Lowering *lowering,
                        const Node *input, const Bundles *bundles) {
    Arena *arena = lowering->pool.arena;
    Excerpt excerpt = {input->input.index, claim->start, claim->extent,
                       ARENA_NEW(arena, int64_t, input->rank), excerpts->bytes};
    excerpts->items = arena_grow(arena, excerpts->items, excerpts->count, sizeof(Excerpt));
    if (!excerpt.strides || !excerpts->items)
        return false;
    int64_t bytes = storage_pack(&excerpts->inputs[excerpt.input], claim->extent, excerpt.strides);
    if (!checked_add(bytes, floor_mod(-bytes, ALIGNMENT), &bytes) ||
        !checked_add(excerpts->bytes, bytes, &excerpts->bytes))
        excerpts->bytes = INT64_MAX;
    excerpts->cost += claim->cost;
    excerpts->items[excerpts->count] = excerpt;

    int64_t origin[RST_MAX_RANK], strides[RST_MAX_RANK];
    for (int i = 0; i < bundles->count; i++) {
        origin[i] = excerpt.start[bundles->end[i]];
        strides[i] = excerpt.strides[bundles->end[i]];
    }
    lowering->waiting[input->id] = claim->regions;
    return rule_read(lowering, input, excerpts->count++, origin, strides, &lowering->finished);
}

static bool read_input(InputReader *reader, Lowering *lowering, const Node *input) {
    Excerpts *excerpts = (Excerpts *)reader;
    const Storage *storage = &excerpts->inputs[input->input.index];
    RegionList *waiting = &lowering->waiting[input->id];
    Arena *arena = lowering->pool.arena;
    Bundles bundles;
    lowering_bundles(lowering, input, &bundles);

    int64_t count = waiting->count;
    Claim *claims = ARENA_NEW(arena, Claim, count);
    if (!claims)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!claim_init(&claims[i], region_pop(waiting), &bundles, storage, excerpts, arena))
            return false;
    count = merge_claims(claims, count, storage);
    for (int64_t i = 0; i < count; i++)
        if (!add_excerpt(excerpts, &claims[i], lowering, input, &bundles))
            return false;
    return true;
}

Excerpts excerpts_new(const Storage *inputs, const int64_t *const *indices) {
    return (Excerpts){.reader = {read_input}, .inputs = inputs, .indices = indices};
}
