/* From a nest to copies, each with the way in which it is to run. */
#include "cpu/cost.h"
#include "cpu/relay.h"
#include "cpu/sides.h"
#include "cpu/tasks.h"

enum {
    SHORT_ROW = 8,          /* fewer elements are not worth a call to a kernel */
    LONG_ROW = 16,          /* this many are worth one call for each channel */
    LARGEST_TILED = 256,    /* in the cache, larger elements use their lines well in any order */
    ALONE = 2 * CACHE_LINE, /* with runs this long, a copy shares few lines with others */
    CHEAP = 170,            /* a cost that no relay beats */
    TINY = 256,             /* bytes: a copy that costs less to run than to think about */
};

/* The loops that lie inside the first long one at either end, if they are few. */
static uint64_t find_channels(const Dim *dims, int rank, int64_t size) {
    int row = 0;
    while (row < rank && (dims[row].count < LONG_ROW || dims[row].count * size < LONGEST_PATTERN))
        row++;
    if (row >= rank)
        return 0;
    uint64_t channels = 0;
    int64_t count = 1, pitch = abs64(dims[row].stride[SRC]);
    for (int i = 0; i < rank; i++) {
        if (i < row || (dims[i].stride[SRC] && abs64(dims[i].stride[SRC]) < pitch)) {
            channels |= UINT64_C(1) << i;
            count *= dims[i].count;
        }
    }
    bool pattern = max64(pitch, dims[row].stride[DST]) <= LONGEST_PATTERN;
    return count <= (pattern ? LONGEST_PATTERN / size : MAX_PLANES) ? channels : 0;
}

/* Whether the innermost loop makes a poor row: it is short, or it jumps through the source. */
static bool needs_tiles(const Copy *copy, Distance distance) {
    const Dim *row = copy->dims;
    if (copy->rank < 2 ||
        (copy->size > LARGEST_TILED && (distance != IN_MEMORY || row->stride[DST] != copy->size)))
        return false;
    return (row->count < SHORT_ROW && copy->size <= LARGEST_TILED) ||
           (row->stride[SRC] && nearest_in_source(copy->dims, copy->rank, 0) != 0);
}

/* For a copy that needs no company. BY_ROWS means with `channels` set apart. */
static Way cheapest_way(const Copy *copy, uint64_t channels, const TaskList *list) {
    const Kernels *kernels = list->kernels;
    int64_t by_rows = sweep_cost(copy, channels, kernels);
    if (by_rows <= CHEAP)
        return BY_ROWS;
    Sides sides;
    sides_choose(&sides, (Group){copy, 1, DST}, kernels);
    int64_t by_tiles = sides_cost(&sides, kernels), least = min64(by_rows, by_tiles);
    /* A relay's cost leaves out its buffer, and the blocks that it needs for far data. */
    int64_t to_beat = least * (list->distance == IN_NEAR_CACHE ? 5 : 4) / 6;
    if (to_beat > CHEAP && kernels->fast_shuffle && relay_cost(copy, kernels) < to_beat)
        return BY_RELAY;
    return by_rows <= by_tiles ? BY_ROWS : BY_TILES;
}

/* Where a few short loops lie inside a long one, as the channels of pixels do, each of their
 * indices becomes a copy of its own, for grouping to deal with like the parts of a concat. */
bool copies_add(TaskList *list, Nest *nest) {
    nest_fold(nest);
    Dim dims[MAX_DIMS];
    nest_dims(dims, nest);
    Copy model = copy_of(nest);
    model.dims = dims;
    model.rank = nest->rank;

    uint64_t mask = find_channels(dims, nest->rank, model.size);
    int64_t bytes = dims_items(dims, nest->rank) * model.size;
    bool by_cost = model.rank > 1 && model.size < CACHE_LINE && bytes > TINY &&
                   copy_destination_run(&model, model.size) >= ALONE &&
                   abs64(dims[nearest_in_source(dims, model.rank, 0)].stride[SRC]) == model.size;
    if (by_cost && (model.way = cheapest_way(&model, mask, list)) != BY_ROWS)
        mask = 0;

    Dim channels[MAX_DIMS];
    channels[0] = (Dim){1, {0, 0}};
    int channel_rank = 1;
    model.rank = 0;
    for (int i = 0; i < nest->rank; i++)
        *(mask >> i & 1 ? &channels[channel_rank++] : &dims[model.rank++]) = dims[i];
    if (!by_cost && needs_tiles(&model, list->distance))
        model.way = BY_TILES;
    if (!(model.dims = arena_copy(list->arena, dims, model.rank, sizeof(Dim))))
        return false;

    CopyList *copies = &list->copies;
    Cursor cursor;
    cursor_seek(&cursor, channels, channel_rank, 0);
    for (int64_t left = dims_items(channels, channel_rank); left--;
         cursor_step(&cursor, channels, channel_rank)) {
        if (!(copies->items = arena_grow(list->arena, copies->items, copies->count, sizeof(Copy))))
            return false;
        Copy *copy = &copies->items[copies->count++];
        *copy = model;
        for (End end = DST; end <= SRC; end++)
            copy->offset[end] += cursor.offset[end];
    }
    return true;
}
