/* The bodies that go along the rows of a flat group. */
#include <string.h>

#include "cpu/exec/workspace.h"

/* One row, or a block of them. */
typedef struct {
    Workspace *workspace;
    const Body *body;
    const int64_t *index; /* in the loops outside it */
    int rank;             /* the loops inside it */
} RowSet;

INLINE uint8_t *start_of(const RowSet *rows, int member, End end) {
    const LoopNest *nest = &rows->body->group.members[member];
    return nest_start(rows->workspace, nest, end) +
           dims_offset(nest->dims + rows->rank, nest->rank - rows->rank, rows->index, end);
}

/* The lowest address that a row reads. */
INLINE uint8_t *lowest_source(const RowSet *rows, int member) {
    const Dim *row = rows->body->group.members[member].dims;
    return start_of(rows, member, SRC) + min64((row->count - 1) * row->stride[SRC], 0);
}

/* The items [first, stop) of a row, one element at a time. */
static void move_items(const RowSet *rows, int64_t first, int64_t stop) {
    Group group = rows->body->group;
    for (int m = 0; first < stop && m < group.count; m++) {
        const int64_t *step = group.members[m].dims->stride;
        rows->workspace->kernels->move(start_of(rows, m, DST) + first * step[DST], step[DST],
                                       start_of(rows, m, SRC) + first * step[SRC], step[SRC],
                                       stop - first, group.members[m].size);
    }
}

/* Several members take turns, at as many items as stay in the first cache. */
static void move_row(const RowSet *rows) {
    enum { TURN_BYTES = 8 << 10, FEWEST_ITEMS = 16 };
    Group group = rows->body->group;
    const Dim *row = group.members->dims;
    int64_t turn = row->count;
    if (group.count > 1 && turn > FEWEST_ITEMS)
        turn = max64(TURN_BYTES / abs64(row->stride[group.shared]), FEWEST_ITEMS);
    for (int64_t first = 0; first < row->count; first += turn)
        move_items(rows, first, min64(first + turn, row->count));
}

/* In the destination's order, so that the pieces join. */
static void stream_row(const RowSet *rows) {
    Group group = rows->body->group;
    for (int64_t i = 0; i < group.members->dims->count; i++) {
        for (int m = 0; m < group.count; m++) {
            const LoopNest *nest = &group.members[m];
            stream_pieces(rows->workspace,
                          &(Pieces){start_of(rows, m, DST) + i * nest->dims->stride[DST],
                                    start_of(rows, m, SRC) + i * nest->dims->stride[SRC],
                                    .count = 1, .bytes = nest->size});
        }
    }
}

static void fill_row(const RowSet *rows) {
    enum { FIRST_ITEMS = 16 };
    const Dim *row = rows->body->group.members->dims;
    move_items(rows, 0, min64(row->count, FIRST_ITEMS));
    if (row->count > FIRST_ITEMS)
        repeat_bytes(start_of(rows, 0, DST), FIRST_ITEMS * row->stride[DST],
                     row->count * row->stride[DST]);
}

static void shuffle_row(const RowSet *rows) {
    const Shuffle *shuffle = rows->body->shuffle;
    const LoopNest *members = rows->body->group.members;
    int64_t count = members->dims->count, width = members->dims->stride[DST];
    /* A round that falls short of 16 bytes spills into the next item, which is written later. */
    int64_t step = shuffle->items * width, first = shuffle->head;
    int64_t rounds = (count - max64(shuffle->tail, step < SHUFFLE_BYTES) - first) / shuffle->items;
    uint8_t *dst = start_of(rows, 0, DST) + first * width;
    for (int s = 0; rounds && s < shuffle->store_count; s++) {
        const ShuffleStore *store = &shuffle->stores[s];
        Pick picks[MAX_PICKS];
        for (int p = 0; p < store->load_count; p++) {
            const ShuffleLoad *load = &store->loads[p];
            int64_t stride = members[load->member].dims->stride[SRC];
            picks[p] = (Pick){start_of(rows, load->member, SRC) + (first * stride + load->offset),
                              shuffle->items * stride, load->mask};
        }
        rows->workspace->kernels->shuffle(dst + store->offset, step, picks, store->load_count,
                                          rounds);
    }
    move_items(rows, 0, first);
    move_items(rows, first + rounds * shuffle->items, count);
}

static void run_block(const RowSet *rows) {
    const Kernels *kernels = rows->workspace->kernels;
    Group group = rows->body->group;
    const Dim *dims = group.members->dims;
    int64_t size = group.members->size;
    const Block block = rows->rank == 1 ? (Block){dims->count, 1, 0, 0}
                                        : (Block){dims->count, dims[1].count, dims[1].stride[DST],
                                                  dims[1].stride[SRC]};
    bool mirror = dims->stride[SRC] < 0;
    uint8_t *plane[MAX_PLANES];
    if (rows->body->kind == BODY_REVERSE) {
        kernels->reverse[size](start_of(rows, 0, DST), lowest_source(rows, 0), &block, size);
    } else if (rows->body->kind == BODY_INTERLEAVE) {
        for (int p = 0; p < group.count; p++)
            plane[p] = lowest_source(rows, p);
        kernels->interleave[size][group.count](start_of(rows, 0, DST), plane, &block, mirror,
                                               group.count, size);
    } else {
        for (int p = 0; p < group.count; p++)
            plane[p] = start_of(rows, p, DST);
        kernels->deinterleave[size][group.count](lowest_source(rows, 0), plane, &block, mirror,
                                                 group.count, size);
    }
}

void rows_run(Workspace *workspace, const Body *body) {
    const Task *task = workspace->task;
    bool is_last = !task->group.members->steps;
    bool streams = STEERS_CACHE && is_last && task->store == STORE_DIRECT;
    void (*run)(const RowSet *) = body->kind == BODY_FILL      ? fill_row
                                  : body->kind == BODY_SHUFFLE ? shuffle_row
                                  : body->kind != BODY_MOVE    ? run_block
                                  : streams                    ? stream_row
                                                               : move_row;
    const LoopNest *first = body->group.members;
    Cursor cursor;
    const RowSet rows = {workspace, body, cursor.index, run == run_block ? body->block_rank : 1};
    int64_t work = is_last && task->store == STORE_PLAIN && task->prefetch
                       ? dims_items(first->dims, rows.rank) * group_width(body->group, DST)
                       : 0;
    cursor_start(&cursor, first->rank - rows.rank);
    do {
        run(&rows);
        prefetch_more(&workspace->prefetcher, work);
    } while (cursor_step(&cursor, first->dims + rows.rank, first->rank - rows.rank));
}
