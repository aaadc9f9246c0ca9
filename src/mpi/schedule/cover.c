#include "mpi/schedule/cover.h"

#include <string.h>

#include "base/arith.h"
#include "base/sort.h"

typedef struct {
    int64_t *words;
    int64_t count, most; /* the second so far, since arena_grow cannot shrink */
    int rank;
} BoxList;

static int64_t *box_at(const BoxList *list, int64_t index) {
    return list->words + index * 2 * list->rank;
}

static bool box_add(BoxList *list, const int64_t *box, Arena *arena) {
    size_t size = 2 * (size_t)list->rank * sizeof *box;
    if (list->count == list->most &&
        !(list->words = arena_grow(arena, list->words, list->most++, size ? size : 1)))
        return false;
    memcpy(box_at(list, list->count++), box, size);
    return true;
}

/* A box of `rank` axes is its starts, then its stops. */
static bool box_is_empty(const int64_t *box, int rank) {
    for (int i = 0; i < rank; i++)
        if (box[i] >= box[rank + i])
            return true;
    return false;
}

static bool boxes_meet(const int64_t *a, const int64_t *b, int rank) {
    for (int i = 0; i < rank; i++)
        if (a[i] >= b[rank + i] || b[i] >= a[rank + i])
            return false;
    return true;
}

/* Moves what `box` has of the open boxes to `parts`. It cuts the first axis first, so that the
 * boxes of a grid, in their order, leave only one open for each axis. */
static bool take_box(BoxList *open, BoxList *parts, const int64_t *box, Arena *arena) {
    int rank = open->rank;
    size_t size = 2 * (size_t)rank * sizeof *box;
    for (int64_t index = open->count; index--;) {
        if (!boxes_meet(box_at(open, index), box, rank))
            continue;
        int64_t inside[2 * RST_MAX_RANK], outside[2 * RST_MAX_RANK];
        memcpy(inside, box_at(open, index), size);
        memmove(box_at(open, index), box_at(open, open->count - 1), size);
        open->count--;
        for (int bound = 0; bound < 2 * rank; bound++) {
            int ours = bound / 2 + bound % 2 * rank, opposite = bound / 2 + !(bound % 2) * rank;
            if (bound % 2 ? inside[ours] <= box[ours] : inside[ours] >= box[ours])
                continue;
            memcpy(outside, inside, size);
            outside[opposite] = inside[ours] = box[ours];
            if (!box_add(open, outside, arena))
                return false;
        }
        if (!box_add(parts, inside, arena))
            return false;
    }
    return true;
}

typedef struct {
    const MpiJob *job;
    World world;
    int tensor;
} TensorBoxes;

static int compare_boxes(const TensorBoxes *boxes, int64_t a, int64_t b) {
    const int64_t *first = world_box(boxes->world, boxes->job, (int)a, boxes->tensor);
    const int64_t *second = world_box(boxes->world, boxes->job, (int)b, boxes->tensor);
    for (int i = 0; i < 2 * boxes->job->tensors[boxes->tensor].global->rank; i++)
        if (first[i] != second[i])
            return compare64(first[i], second[i]);
    return 0;
}

static int compare_ranks(const void *first, const void *second, const void *boxes) {
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    int order = compare_boxes(boxes, a, b);
    return order ? order : compare64(a, b);
}

bool cover_init(Cover *cover, const MpiJob *job, int tensor, World world, Arena *arena) {
    const Node *global = job->tensors[tensor].global;
    int rank = global->rank;
    int64_t *order = ARENA_NEW(arena, int64_t, world.ranks), count = 0,
            whole[2 * RST_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        whole[rank + i] = global->shape[i];
    BoxList open = {.rank = rank}, parts = {.rank = rank};
    cover->holdings = order ? ARENA_NEW(arena, const Holding *, world.ranks) : NULL;
    if (!cover->holdings || (global->elements && !box_add(&open, whole, arena)))
        return false;

    for (int r = 0; r < world.ranks; r++)
        if (!box_is_empty(world_box(world, job, r, tensor), rank))
            order[count++] = r;
    const TensorBoxes boxes = {job, world, tensor};
    sort(order, count, sizeof *order, compare_ranks, &boxes);
    for (int64_t i = 0; i < count;) {
        Holding *holding = ARENA_NEW(arena, Holding, 1);
        int64_t before = parts.count;
        if (!holding ||
            !take_box(&open, &parts, world_box(world, job, (int)order[i], tensor), arena))
            return false;
        *holding = (Holding){order + i, 0, before, parts.count - before};
        for (; i < count && !compare_boxes(&boxes, *holding->ranks, order[i]);
             i++, holding->rank_count++)
            cover->holdings[order[i]] = holding;
    }
    cover->parts = parts.words;
    return !open.count ||
           fail(arena->error, RST_ERROR_VALUE,
                "mpi: the boxes leave a hole in %s, of shape %s: no rank has the elements from %s "
                "up to %s",
                mpi_tensor_text(job, tensor).text, tuple_text(global->shape, rank).text,
                tuple_text(open.words, rank).text, tuple_text(open.words + rank, rank).text);
}

int holding_sender(const Holding *holding, int receiver) {
    int64_t low = 0, high = holding->rank_count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(holding->ranks[middle] <= receiver ? &low : &high) = middle;
    }
    return holding->ranks[low] == receiver ? receiver
                                           : (int)holding->ranks[receiver % holding->rank_count];
}
