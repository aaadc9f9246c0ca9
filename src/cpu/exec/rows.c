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
        prefetch_more(&rows->workspace->prefetcher, (stop - first) * group.members[m].size);
    }
}

static void prefetch_range(const uint8_t *base, int64_t first, int64_t bytes) {
    for (int64_t at = first; at < first + bytes; at += CACHE_LINE)
        prefetch((uintptr_t)base + (uintptr_t)at, false);
}

/* With many members, as in a concat of a hundred features, there are more streams than the hardware
 * follows. So each prefetches its own next turn, and its share of the common one. */
static void move_turn_prefetching(const RowSet *rows, int64_t first, int64_t count) {
    Group group = rows->body->group;
    End shared = group.shared, own = other_end(shared);
    const uint8_t *common = start_of(rows, 0, shared);
    int64_t pitch = group.members->dims->stride[shared];
    int64_t next = (first + (pitch > 0 ? count : 2 * count)) * pitch;
    for (int m = 0; m < group.count; m++) {
        const int64_t *step = group.members[m].dims->stride;
        int64_t size = group.members[m].size;
        uint8_t *start[] = {start_of(rows, m, DST) + first * step[DST],
                            start_of(rows, m, SRC) + first * step[SRC]};
        prefetch_range(start[own], count * step[own], count * size);
        prefetch_range(common, next, count * size);
        next += count * size;
        rows->workspace->kernels->move(start[DST], step[DST], start[SRC], step[SRC], count, size);
    }
}

/* Several members take turns, at about as many items as stay in the L1 cache. */
static void move_row(const RowSet *rows) {
    enum { TURN_BYTES = 16 << 10, FEWEST_ITEMS = 16 };
    Group group = rows->body->group;
    const Dim *row = group.members->dims;
    int64_t turn = row->count;
    if (group.count > 1 && turn > FEWEST_ITEMS)
        turn = max64(TURN_BYTES / abs64(row->stride[group.shared]), FEWEST_ITEMS);
    for (int64_t first = 0; first < row->count; first += turn) {
        if (STEERS_CACHE && group.count > 1 && rows->workspace->task->prefetch == PREFETCH_IN_BODY)
            move_turn_prefetching(rows, first, min64(turn, row->count - first));
        else
            move_items(rows, first, min64(first + turn, row->count));
    }
}

/* Long elements. If items do not follow each other in the destination, each is a row for the
 * kernel. */
static void join_block(const RowSet *rows) {
    const Body *body = rows->body;
    const Dim *dims = body->group.members->dims;
    int outer = rows->rank - 1;
    Part parts[MAX_JOINED];
    for (int m = 0; m < body->group.count; m++) {
        const LoopNest *nest = &body->group.members[m];
        parts[m] = (Part){start_of(rows, m, SRC), nest->dims->stride[SRC],
                          nest->dims[outer].stride[SRC], nest->size};
    }
    Block block = {body->is_dense ? dims->count : 1,
                   body->is_dense && !outer ? 1 : dims[outer].count, dims[outer].stride[DST],
                   .prefetcher = &rows->workspace->prefetcher};
    rows->workspace->kernels->join(&rows->workspace->write_buffer, start_of(rows, 0, DST), parts,
                                   body->group.count, &block);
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
                                          rounds, &rows->workspace->prefetcher);
    }
    move_items(rows, 0, first);
    move_items(rows, first + rounds * shuffle->items, count);
}

/* A fill or a move of a lone member. */
static void run_plain_block(const RowSet *rows) {
    const Kernels *kernels = rows->workspace->kernels;
    const LoopNest *nest = rows->body->group.members;
    const int64_t *step = nest->dims->stride;
    uint8_t *dst = start_of(rows, 0, DST), *src = start_of(rows, 0, SRC);
    Block block = dims_block(nest->dims, rows->rank, &rows->workspace->prefetcher);
    if (rows->body->kind == BODY_FILL)
        kernels->fill[nest->size](dst, src, &block);
    else
        kernels->move_rows(dst, step[DST], src, step[SRC], &block, nest->size);
}

static void run_block(const RowSet *rows) {
    const Kernels *kernels = rows->workspace->kernels;
    Group group = rows->body->group;
    const Dim *dims = group.members->dims;
    int64_t size = group.members->size;
    Block block = dims_block(dims, rows->rank, &rows->workspace->prefetcher);
    bool mirror = dims->stride[SRC] < 0;
    BodyKind kind = rows->body->kind;
    uint8_t *ends[2][MAX_PLANES];
    int64_t misalignment = block.dst_pitch;
    for (int p = 0; p < (kind == BODY_DEINTERLEAVE ? group.count : 1); p++)
        misalignment |= into_line(ends[DST][p] = start_of(rows, p, DST));
    for (int p = 0; p < (kind == BODY_INTERLEAVE ? group.count : 1); p++)
        ends[SRC][p] = lowest_source(rows, p);

    End packed = kind == BODY_DEINTERLEAVE ? SRC : DST;
    if (STEERS_CACHE && rows->body->stream && (size % 4 || misalignment % 4 == 0))
        rows->body->stream(&rows->workspace->write_buffer,
                           &(StreamedRows){*ends[packed], ends[other_end(packed)], block, mirror});
    else if (kind == BODY_REVERSE)
        kernels->reverse[size](*ends[DST], *ends[SRC], &block, size);
    else if (kind == BODY_INTERLEAVE)
        kernels->interleave[size][group.count](*ends[DST], ends[SRC], &block, mirror, group.count,
                                               size);
    else
        kernels->deinterleave[size][group.count](*ends[SRC], ends[DST], &block, mirror, group.count,
                                                 size);
}

void rows_run(Workspace *workspace, const Body *body) {
    const LoopNest *first = body->group.members;
    bool is_plain = body->group.count == 1 &&
                    (body->kind == BODY_MOVE ||
                     (body->kind == BODY_FILL && workspace->kernels->fill[size_slot(first->size)]));
    void (*run)(const RowSet *) = is_plain                                  ? run_plain_block
                                  : body->kind == BODY_FILL                 ? fill_row
                                  : body->kind == BODY_SHUFFLE              ? shuffle_row
                                  : body->kind == BODY_MOVE                 ? move_row
                                  : STEERS_CACHE && body->kind == BODY_JOIN ? join_block
                                                                            : run_block;
    LoopCursor cursor;
    const RowSet rows = {workspace, body, cursor.index,
                         is_plain || run == run_block || run == join_block ? body->block_rank : 1};
    cursor_start(&cursor, first->rank - rows.rank);
    do
        run(&rows);
    while (cursor_step(&cursor, first->dims + rows.rank, first->rank - rows.rank));
}
