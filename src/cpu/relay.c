/* Any copy as two transposes, for loops too short or too entangled to make one.
 *
 * A *cell* is a small box with a run of a vector or more at each end. The first transpose turns
 * many cells into a buffer that has a row for each element of a cell, and a column for each cell.
 * There, any order of the elements is only another table of rows, so the second transpose can read
 * them in the destination's. */
#include "cpu/relay.h"

#include "cpu/box.h"
#include "cpu/cost.h"

enum {
    BUFFER_BYTES = 16 << 10,
    LARGEST_CELL = 512, /* elements */
    MOST_CELLS = 128,   /* at a time */
    VECTOR_BYTES = 32,
};

/* A cell at one end. */
typedef struct {
    int64_t length, count;  /* of its runs; the first in elements */
    const ptrdiff_t *start; /* of each */
    const ptrdiff_t *slot;  /* in the buffer, of each element of each */
} Passage;

typedef struct {
    Passage passages[2];
    Grid grid;
    int64_t size, cells, batch;
} Relay;

/* Elements of odd sizes are taken apart, since nothing here minds one more loop. */
typedef struct {
    Dim dims[MAX_DIMS];
    Box cell;
    int64_t size, cells, batch, length[2];
} Choice;

/* The elements of a cell's first run at one end, which must have no gaps. */
static int64_t run_length(const Choice *choice, End end) {
    const Box *cell = &choice->cell;
    int64_t length = 1;
    for (int place = 0; place < cell->rank; place++) {
        int i = end == DST ? place : cell->source_order[place];
        if (abs64(cell->dims[i].stride[end]) != length * choice->size)
            break;
        length *= cell->extents[i];
        if (cell->extents[i] < cell->dims[i].count)
            break;
    }
    return length;
}

/* Gives the cost with a cell that covers some bytes at each end. */
static int64_t try_cell(Choice *choice, const int64_t bytes[2], const Kernels *kernels) {
    enum { CELL_CYCLES = 4 };
    Box *cell = &choice->cell;
    int64_t size = choice->size;
    for (int i = 0; i < cell->rank; i++)
        cell->extents[i] = 1;
    for (End end = DST; end <= SRC; end++)
        box_cover(cell, end, ceil_div(bytes[end], size));
    int64_t elements = box_elements(cell);
    if (elements > min64(LARGEST_CELL, BUFFER_BYTES / size))
        return IMPOSSIBLE;

    choice->cells = 1;
    for (int i = 0; i < cell->rank; i++)
        choice->cells *= ceil_div(cell->dims[i].count, cell->extents[i]);
    int64_t most = min64(BUFFER_BYTES / size / elements, MOST_CELLS);
    int64_t vector = clamp64(VECTOR_BYTES / size, 1, most);
    int64_t batch = ceil_div(choice->cells, ceil_div(choice->cells, most - most % vector));
    choice->batch = ceil_div(batch, vector) * vector;
    for (End end = DST; end <= SRC; end++)
        choice->length[end] = run_length(choice, end);

    int64_t cost = matrix_cost(batch, choice->length[SRC], size, kernels) +
                   matrix_cost(choice->length[DST], batch, size, kernels) +
                   (int64_t)CELL_CYCLES * KIB / (elements * size);
    for (int i = 0; i < cell->rank; i++) { /* what overlaps is moved twice */
        int64_t count = min64(cell->dims[i].count, KIB);
        cost = cost * ceil_div(count, cell->extents[i]) * cell->extents[i] / count;
    }
    return cost;
}

static int64_t choose(Choice *choice, const Copy *copy, const Kernels *kernels) {
    static const int64_t runs[][2] = {{128, 128}, {64, 64}, {64, 16}, {32, 32}, {32, 16},
                                      {16, 16},   {16, 8},  {8, 16},  {8, 8}};
    int64_t size = choice->size = copy->size < 8 ? copy->size & -copy->size : copy->size;
    int rank = size < copy->size;
    if (copy->rank >= RST_MAX_RANK - 1)
        return IMPOSSIBLE;
    choice->dims[0] = (Dim){copy->size / size, {size, size}};
    for (int i = 0; i < copy->rank; i++)
        choice->dims[rank++] = copy->dims[i];
    box_init(&choice->cell, choice->dims, rank);

    int64_t least = IMPOSSIBLE;
    int best = 0;
    for (int i = 0; i < COUNT_OF(runs); i++) {
        int64_t cost = try_cell(choice, runs[i], kernels);
        best = cost < least ? i : best;
        least = min64(least, cost);
    }
    return try_cell(choice, runs[best], kernels);
}

int64_t relay_cost(const Copy *copy, const Kernels *kernels) {
    Choice choice;
    return choose(&choice, copy, kernels);
}

/* Each loop of the cell gets its stride in the buffer, in place of that at the other end. */
static bool passage_init(Passage *passage, const Choice *choice, End end, Arena *arena) {
    const Box *cell = &choice->cell;
    int64_t elements = box_elements(cell), pitch[MAX_DIMS], origin[2] = {0, 0};
    for (int64_t i = 0, stride = choice->batch * choice->size; i < cell->rank;
         stride *= cell->extents[i++])
        pitch[i] = stride;
    Dim dims[MAX_DIMS];
    int inside = 0;
    for (int place = 0; place < cell->rank; place++) {
        int i = end == DST ? place : cell->source_order[place];
        dims[place].count = cell->extents[i];
        dims[place].stride[end] = cell->dims[i].stride[end];
        dims[place].stride[other_end(end)] = pitch[i];
        if (dims[place].stride[end] < 0)
            dim_reverse(&dims[place], origin);
        inside += dims_items(dims, place) < choice->length[end];
    }
    int64_t count = elements / choice->length[end];
    ptrdiff_t *slot = ARENA_NEW(arena, ptrdiff_t, elements + count);
    if (!slot)
        return false;
    ptrdiff_t *start = slot + elements;
    dims_offsets(slot, elements, dims, cell->rank, other_end(end));
    dims_offsets(start, count, dims + inside, cell->rank - inside, end);
    for (int64_t i = 0; i < elements + count; i++)
        slot[i] += origin[i < elements ? other_end(end) : end];
    *passage = (Passage){choice->length[end], count, start, slot};
    return true;
}

static bool fits(const Task *task) {
    return task->group.members->way == BY_RELAY;
}

/* It is one tile, since cells overlap. A copy that is worth threads is first cut into blocks. */
static bool prepare(Task *task, Arena *arena) {
    Choice choice;
    choose(&choice, task->group.members, task->kernels);
    Relay *relay = ARENA_NEW(arena, Relay, 1);
    if (!relay)
        return false;
    *relay = (Relay){.size = choice.size, .cells = choice.cells, .batch = choice.batch};
    task->tiles = 1;
    task->detail = relay;
    return grid_init(&relay->grid, &choice.cell, arena) &&
           passage_init(&relay->passages[DST], &choice, DST, arena) &&
           passage_init(&relay->passages[SRC], &choice, SRC, arena);
}

static void run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    (void)first_tile, (void)stop_tile;
    const Relay *relay = task->detail;
    const Passage *in = &relay->passages[SRC], *out = &relay->passages[DST];
    TransposeKernel *kernel = task->kernels->transpose[size_slot(relay->size)];
    uint8_t *dst = copy_start(task->group.members, buffers, DST);
    uint8_t *src = copy_start(task->group.members, buffers, SRC);
    _Alignas(CACHE_LINE) uint8_t buffer[BUFFER_BYTES];
    ptrdiff_t cells[2][MOST_CELLS];
    Lookahead *ahead = buffers->ahead ? buffers->ahead : &NO_LOOKAHEAD;
    int64_t size = relay->size;

    Cursor cursor;
    cursor_seek(&cursor, relay->grid.dims, relay->grid.rank, 0);
    for (int64_t left = relay->cells, count; left; left -= count) {
        count = min64(left, relay->batch);
        for (int64_t i = 0; i < count; i++, grid_step(&relay->grid, &cursor))
            for (End end = DST; end <= SRC; end++)
                cells[end][i] = cursor.offset[end];
        for (int64_t i = 0; i < in->count; i++)
            kernel(&(Matrix){{buffer, in->slot + i * in->length, size},
                             {src + in->start[i], cells[SRC], size},
                             count,
                             in->length,
                             size,
                             ahead,
                             false,
                             0});
        for (int64_t i = 0; i < out->count; i++)
            kernel(&(Matrix){{dst + out->start[i], cells[DST], size},
                             {buffer, out->slot + i * out->length, size},
                             out->length,
                             count,
                             size,
                             ahead,
                             false,
                             0});
    }
}

static void explain(const Task *task, Text *text) {
    const Relay *relay = task->detail;
    const Passage *in = &relay->passages[SRC], *out = &relay->passages[DST];
    text_add(text,
             "relay of %" PRId64 " cells at a time, from %" PRId64 " runs of %" PRId64
             " to %" PRId64 " of %" PRId64,
             relay->batch, in->count, in->length, out->count, out->length);
}

const Strategy relay_strategy = {fits, prepare, run, explain};
