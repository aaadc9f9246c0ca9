/* A copy that is beyond the core's cache, and whose own tiles would use lines poorly. It is cut
 * into boxes with long runs at both ends. Ordinary tasks move one as if it were in the cache while
 * the next is prefetched; for memory they move it into a buffer, whose runs are then streamed. */
#include "cpu/box.h"
#include "cpu/sides.h"
#include "cpu/tasks.h"

enum {
    BOX_BYTES = 32 << 10,
    ENOUGH_BYTES = 12 << 10, /* in a box, if its runs are of the next many */
    ENOUGH_RUN = 2048,

};

typedef struct {
    Grid grid;
    Dim *tiles; /* the grid's loops, less each last box that moves back: see run_tiles */
    const Task *tasks;
    int64_t task_count;
    bool streams, prefetches_destination;

    Runs runs[2];
    int64_t pace[2];
} Blocks;

static bool fits(const Task *task) {
    const Copy *copy = task->group.members;
    if (copy->way == BY_RELAY)
        return task->distance != IN_NEAR_CACHE;
    if (copy->way != BY_TILES || task->distance < PERHAPS_IN_MEMORY || copy->size >= CACHE_LINE ||
        copy_destination_run(copy, copy->size) < ENOUGH_RUN)
        return false;
    Sides sides;
    sides_choose(&sides, task->group, task->kernels);
    const Side *rows = &sides.sides[DST], *columns = &sides.sides[SRC];
    int64_t height = rows->count * copy->size, width = columns->count * copy->size;
    /* One side has the loop that the other needs for a long run. */
    return height < SHORTEST_STREAMED || (width < CACHE_LINE && rows->rank > 1 && copy->size < 8);
}

static bool plan_tasks(Blocks *blocks, const Box *box, const Task *task, Arena *arena) {
    int64_t size = task->group.members->size;
    Nest nest;
    nest.route = (Route){.size = size};
    nest.base = (Axis){0};
    nest.rank = nest.plane_count = 0;
    for (int64_t i = 0, packed = size; i < box->rank; packed *= box->extents[i++]) {
        const int64_t *stride = box->dims[i].stride;
        if (box->extents[i] > 1)
            nest.axes[nest.rank++] = (Axis){
                .dim = {box->extents[i], {blocks->streams ? packed : stride[DST], stride[SRC]}}};
    }
    TaskList list = {.kernels = task->kernels, .distance = IN_NEAR_CACHE, .arena = arena};
    if (!tasks_add_nest(&list, &nest) || !tasks_finish(&list))
        return false;
    blocks->tasks = list.tasks;
    blocks->task_count = list.count;
    return true;
}

static bool prepare(Task *task, Arena *arena) {
    const Copy *copy = task->group.members;
    int64_t size = copy->size;
    Box box;
    box_init(&box, copy->dims, copy->rank);
    box_grow(&box, BOX_BYTES / size, ENOUGH_BYTES / size, ENOUGH_RUN / size);
    Blocks *blocks = ARENA_NEW(arena, Blocks, 1);
    if (!blocks || !grid_init(&blocks->grid, &box, arena) ||
        !runs_init(&blocks->runs[DST], &box, DST, size, 1, arena) ||
        !runs_init(&blocks->runs[SRC], &box, SRC, size, CACHE_LINE, arena) ||
        !(blocks->tiles = arena_copy(arena, blocks->grid.dims, blocks->grid.rank, sizeof(Dim))))
        return false;
    const Span *to = blocks->runs[DST].spans;
    blocks->streams = task->distance >= PERHAPS_IN_MEMORY && kernels_can_stream(task->kernels) &&
                      to && to->stop - to->first >= SHORTEST_STREAMED;
    if (!plan_tasks(blocks, &box, task, arena))
        return false;

    int passes = 1 + blocks->streams + (blocks->tasks->strategy == &relay_strategy);
    blocks->prefetches_destination = !blocks->streams && task->distance >= PERHAPS_IN_MEMORY;
    int64_t moved = passes * box_elements(&box) * size / (1 + blocks->prefetches_destination);
    for (End end = DST; end <= SRC; end++)
        blocks->pace[end] = runs_pace(blocks->runs[end], moved);
    for (int i = 0; i < blocks->grid.rank; i++)
        blocks->tiles[i].count -= blocks->grid.back[i][DST] != 0;
    task->tiles = dims_items(blocks->tiles, blocks->grid.rank);
    task->detail = blocks;
    return true;
}

static void run_box(const Task *task, uint8_t *dst, uint8_t *src, uint8_t *buffer,
                    Lookahead *ahead) {
    const Blocks *blocks = task->detail;
    const Span *spans = blocks->runs[DST].spans;
    int64_t count = buffer ? blocks->runs[DST].count : 0;
    for (int64_t i = 0; i < count; i++)
        prefetch_ends(dst + spans[i].first, spans->stop - spans->first);
    const rst_tensor to = {.data = buffer ? buffer : dst}, from = {.data = src};
    const Buffers buffers = {.tensors = {&to, &from}, .ahead = ahead};
    for (const Task *inner = blocks->tasks; inner < blocks->tasks + blocks->task_count; inner++)
        inner->strategy->run(inner, &buffers, 0, inner->tiles);
    for (int64_t i = 0; i < count; i++, buffer += spans->stop - spans->first)
        task->kernels->stream(dst + spans[i].first, buffer, spans->stop - spans->first, ahead);
}

/* A box that moves back overlaps the one before it, so one thread takes both, as one tile. */
static void run_tiles(const Task *task, const Buffers *buffers, int64_t first_tile,
                      int64_t stop_tile, uint8_t *buffer) {
    const Blocks *blocks = task->detail;
    const Grid *grid = &blocks->grid;
    uint8_t *dst = copy_start(task->group.members, buffers, DST);
    uint8_t *src = copy_start(task->group.members, buffers, SRC);
    int64_t index[MAX_DIMS], offset[2], waiting[2] = {0, 0};
    bool is_waiting = false;
    index_seek(index, blocks->tiles, grid->rank, first_tile);
    for (int64_t left = stop_tile - first_tile; left--;
         index_advance(index, blocks->tiles, grid->rank, 1)) {
        uint64_t doubled = 0, ends = 0; /* the second goes through the subsets of the first */
        for (int i = 0; i < grid->rank; i++)
            doubled |= (uint64_t)(grid->back[i][DST] && index[i] + 1 == blocks->tiles[i].count)
                       << i;
        do {
            for (End end = DST; end <= SRC; end++) {
                offset[end] = index_offset(index, grid->dims, grid->rank, end);
                for (int i = 0; i < grid->rank; i++)
                    offset[end] +=
                        ends >> i & 1 ? grid->dims[i].stride[end] - grid->back[i][end] : 0;
            }
            Lookahead ahead[2];
            for (End end = DST; end <= SRC; end++)
                ahead[end] =
                    lookahead_over((end == DST ? dst : src) + offset[end], blocks->runs[end].spans,
                                   blocks->runs[end].count, blocks->pace[end]);
            ahead[SRC].then = blocks->prefetches_destination ? &ahead[DST] : NULL;
            if (is_waiting)
                run_box(task, dst + waiting[DST], src + waiting[SRC], buffer, &ahead[SRC]);
            is_waiting = true;
            waiting[DST] = offset[DST];
            waiting[SRC] = offset[SRC];
        } while ((ends = (ends - doubled) & doubled));
    }
    run_box(task, dst + waiting[DST], src + waiting[SRC], buffer, &NO_LOOKAHEAD);
}

static void run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Blocks *blocks = task->detail;
    _Alignas(CACHE_LINE) uint8_t buffer[BOX_BYTES];
    run_tiles(task, buffers, first_tile, stop_tile, blocks->streams ? buffer : NULL);
}

static void explain(const Task *task, Text *text) {
    const Blocks *blocks = task->detail;
    text_add(text, "blocks of %" PRId64 " runs to %" PRId64 "%s, by ", blocks->runs[SRC].count,
             blocks->runs[DST].count, blocks->streams ? " streamed" : "");
    blocks->tasks->strategy->explain(blocks->tasks, text);
}

const Strategy blocks_strategy = {fits, prepare, run, explain};
