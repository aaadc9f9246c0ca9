#include "stream/input_boxes.h"

#include <string.h>

#include "base/arith.h"
#include "base/sort.h"
#include "lower/branches.h"

enum { ALIGNMENT = 64, MAX_COMPARED = 8, MAX_LEAPS = 64 };

/* A box of an input, which one branch of a region reads. */
typedef struct BoxRequest {
    int64_t *start, *extent;
    double cost;
    const struct BoxRequest *holder; /* itself, or the request that has absorbed it */
    int box;                         /* that it becomes, if it holds itself */
} BoxRequest;

/* For the coordinates from form `first` on. */
static bool request_init(BoxRequest *request, const Region *region, int first,
                         const MergedAxes *merged, const Storage *storage, const InputBoxes *boxes,
                         Arena *arena) {
    int rank = storage->layout->rank;
    if (!(request->start = ARENA_NEW(arena, int64_t, 2 * (int64_t)rank)))
        return false;
    request->extent = request->start + rank;
    for (int axis = 0; axis < rank; axis++)
        request->extent[axis] = 1;
    for (int coordinate = 0; coordinate < merged->count; coordinate++) {
        Span span = form_span(region, first + coordinate, &boxes->reader);
        request->start[merged->end[coordinate]] = span.low;
        request->extent[merged->end[coordinate]] = span.high - span.low + 1;
    }
    storage_widen(storage, request->start, request->extent);
    request->cost = storage_cost(storage, request->start, request->extent, false);
    request->holder = request;
    return true;
}

static int compare_requests(const void *a, const void *b, const void *context) {
    const Storage *storage = context;
    int order = 0;
    for (int i = 0; i < storage->layout->rank && !order; i++)
        order = compare64((*(BoxRequest *const *)a)->start[storage->order[i]],
                          (*(BoxRequest *const *)b)->start[storage->order[i]]);
    return order;
}

/* Moves `other` into `request`, if one box around both is no dearer than the two. */
static bool request_absorb(BoxRequest *request, BoxRequest *other, const Storage *storage) {
    int64_t start[RST_MAX_RANK], extent[RST_MAX_RANK];
    int rank = storage->layout->rank;
    for (int i = 0; i < rank; i++) {
        start[i] = min64(request->start[i], other->start[i]);
        extent[i] =
            max64(request->start[i] + request->extent[i], other->start[i] + other->extent[i]) -
            start[i];
    }
    storage_widen(storage, start, extent);
    double cost = storage_cost(storage, start, extent, false);
    if (cost > request->cost + other->cost)
        return false;
    memcpy(request->start, start, (size_t)rank * sizeof *start);
    memcpy(request->extent, extent, (size_t)rank * sizeof *extent);
    request->cost = cost;
    other->holder = request;
    return true;
}

/* Returns how many are left. */
static int64_t merge_requests(BoxRequest **requests, int64_t count, const Storage *storage) {
    sort(requests, count, sizeof(BoxRequest *), compare_requests, storage);
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        bool absorbed = false;
        for (int64_t j = kept - 1; j >= max64(kept - MAX_COMPARED, 0) && !absorbed; j--)
            absorbed = request_absorb(requests[j], requests[i], storage);
        if (!absorbed)
            requests[kept++] = requests[i];
    }
    return kept;
}

static bool add_box(InputBoxes *boxes, BoxRequest *request, const Node *input, Arena *arena) {
    InputBox box = {input->input.index, request->start, request->extent,
                    ARENA_NEW(arena, int64_t, input->rank), boxes->bytes};
    boxes->items = arena_grow(arena, boxes->items, boxes->count, sizeof(InputBox));
    if (!box.strides || !boxes->items)
        return false;
    int64_t bytes = storage_pack(&boxes->inputs[box.input], request->extent, box.strides);
    if (!checked_add(bytes, floor_mod(-bytes, ALIGNMENT), &bytes) ||
        !checked_add(boxes->bytes, bytes, &boxes->bytes))
        boxes->bytes = INT64_MAX;
    boxes->cost += request->cost;
    boxes->items[request->box = boxes->count++] = box;
    return true;
}

/* For the first region that waits. If it wants the input again, it is the first again. */
static bool point_at_box(Lowering *lowering, const Node *input, const MergedAxes *merged,
                         const InputBoxes *boxes, int index) {
    int64_t origin[RST_MAX_RANK], strides[RST_MAX_RANK];
    for (int i = 0; i < merged->count; i++) {
        origin[i] = boxes->items[index].start[merged->end[i]];
        strides[i] = boxes->items[index].strides[merged->end[i]];
    }
    return rule_read_one(lowering, region_pop(&lowering->waiting[input->id]), input,
                         (Placement){index, origin, strides});
}

/* A loop of two steps that moves along several axes of the input, or -1. */
static int find_leap(const Region *region, const Node *input, int axes) {
    for (int i = region->route.lookups; i < region->loops; i++) {
        const Loop *loop = region_loop(region, i);
        for (int branch = loop->count == 2 ? branches_wanting(region, input) : 0; branch--;) {
            int moved = 0;
            for (int axis = 0; axis < axes; axis++)
                moved += loop->stride[region_source_form(region) - branch * axes + axis] != 0;
            if (moved > 1)
                return i;
        }
    }
    return -1;
}

/* Any two places make a loop, even the end of one slab and the start of the next. A box around both
 * would hold both slabs, so they become two regions. */
static bool cut_leaps(Lowering *lowering, const Node *input, int axes) {
    RegionList *waiting = &lowering->waiting[input->id];
    int64_t most = waiting->count + MAX_LEAPS;
    for (Region *region = waiting->top; region; region = region->next) {
        for (int loop; waiting->count < most && (loop = find_leap(region, input, axes)) >= 0;) {
            Region *rest = region_cut(&lowering->pool, region, loop, 1);
            if (!rest)
                return false;
            rest->next = region->next;
            region->next = rest;
            waiting->count++;
        }
    }
    return true;
}

static bool read_input(InputReader *reader, Lowering *lowering, const Node *input) {
    InputBoxes *boxes = (InputBoxes *)reader;
    const Storage *storage = &boxes->inputs[input->input.index];
    RegionList *waiting = &lowering->waiting[input->id];
    Arena *arena = lowering->pool.arena;
    MergedAxes merged;
    lowering_merged_axes(lowering, input, &merged);
    if (!cut_leaps(lowering, input, merged.count))
        return false;

    int64_t count = 0, made = 0;
    for (const Region *region = waiting->top; region; region = region->next)
        count += branches_wanting(region, input);
    BoxRequest *requests = ARENA_NEW(arena, BoxRequest, count),
               **holders = ARENA_NEW(arena, BoxRequest *, count);
    if (!requests || !holders)
        return false;
    for (const Region *region = waiting->top; region; region = region->next)
        for (int i = 0, branches = branches_wanting(region, input); i < branches; i++, made++)
            if (!request_init(holders[made] = &requests[made], region,
                              region_source_form(region) - i * merged.count, &merged, storage,
                              boxes, arena))
                return false;
    for (int64_t i = 0, kept = merge_requests(holders, count, storage); i < kept; i++)
        if (!add_box(boxes, holders[i], input, arena))
            return false;
    for (int64_t i = 0; i < count; i++)
        if (!point_at_box(lowering, input, &merged, boxes, requests[i].holder->box))
            return false;
    return true;
}

InputBoxes input_boxes_new(const Storage *inputs, const int64_t *const *indices) {
    return (InputBoxes){.reader = {read_input, indices, 0}, .inputs = inputs};
}
