/* Running the tiles of a transpose. */
#include <string.h>

#include "cpu/transpose.h"

typedef struct {
    Range ranges[2];   /* of each side; the rows include the halo */
    int64_t offset[2]; /* at each end, from the other side's pointers to the tile */
    int64_t own_rows;  /* without the halo */
} Tile;

/* Pointers for a range of a side, kept for as long as tiles have that range. */
typedef struct {
    Range range;
    uint8_t *start[LONGEST_SIDE];
} Pointers;

typedef struct {
    const Task *task;
    const Transpose *plan;
    const Buffers *buffers;
    int64_t shift[2];
    Lookahead ahead; /* over the source of the next tile */
} Run;

INLINE void space_evenly(uint8_t **start, uint8_t *first, int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        start[i] = first + i * stride;
}

/* Fills in where each element of a range of a side lies, at the other end. */
INLINE void point_at(uint8_t **start, const Task *task, const Buffers *buffers, End end,
                     Range range) {
    const Transpose *plan = task->detail;
    const Side *side = &plan->sides[end];
    const Copy *members = task->group.members;
    End far = other_end(end);
    if (!side->dims) {
        for (int64_t i = 0; i < range.count; i++)
            start[i] = copy_start(&members[range.first + i], buffers, far) + plan->origin[far];
        return;
    }
    uint8_t *origin = copy_start(members, buffers, far) + plan->origin[far];
    int64_t index[MAX_DIMS], stride = side->dims->stride[far];
    if (side->rank == 1) {
        space_evenly(start, origin + range.first * stride, stride, range.count);
        return;
    }
    index_seek(index, side->dims, side->rank, range.first);
    for (int64_t done = 0, count; done < range.count; done += count) {
        uint8_t *first = origin + index_offset(index, side->dims, side->rank, far);
        count = min64(side->dims->count - index[0], range.count - done);
        space_evenly(start + done, first, stride, count);
        index_advance(index, side->dims, side->rank, count);
    }
}

static uint8_t *const *table_for(Pointers *table, const Run *run, End end, Range range) {
    if (table->range.first != range.first || table->range.count != range.count)
        point_at(table->start, run->task, run->buffers, end, range);
    table->range = range;
    return table->start;
}

INLINE Tile tile_at(const Run *run, const int64_t *index) {
    const Transpose *plan = run->plan;
    Tile tile;
    for (End end = DST; end <= SRC; end++) {
        const Side *side = &plan->sides[end];
        int64_t edge = index[side->loop] * side->tile - run->shift[end];
        int64_t first = clamp64(edge, 0, side->count);
        tile.ranges[end] = (Range){first, min64(edge + side->tile, side->count) - first};
        tile.offset[end] = index_offset(index, plan->loops, plan->rank, end) + first * side->step;
    }
    Range *rows = &tile.ranges[DST];
    tile.own_rows = rows->count;
    rows->count = min64(rows->count + plan->halo, plan->sides[DST].count - rows->first);
    return tile;
}

/* Rows [first, stop) of a tile. A short last strip joins the one before it: kernels are slow on
 * less than a register tile. */
INLINE void run_strips(Run *run, TransposeKernel *kernel, Rows to, Rows from, int64_t first,
                       int64_t stop, int64_t columns) {
    const Transpose *plan = run->plan;
    to.offset += first * to.step;
    from.start += first;
    for (int64_t count; columns && first < stop; columns -= count) {
        count = columns < 2 * plan->strip ? columns : plan->strip;
        kernel(&to, &from, stop - first, count, plan->size, &run->ahead);
        to.start += count;
        from.offset += count * from.step;
    }
}

/* Where all columns lie alike in their lines, the first tells which rows make whole ones. */
static NOINLINE void run_lined_up(Run *run, const Tile *tile, Rows to, Rows from) {
    const Transpose *plan = run->plan;
    int64_t rows = tile->ranges[DST].count, columns = tile->ranges[SRC].count;
    int64_t head = to_next_line(*to.start + to.offset);
    bool possible = head % plan->size == 0, streams = possible && plan->delivery == STREAMED;
    int64_t first = possible ? min64(head / plan->size, rows) : 0;
    int64_t stop = streams ? rows - (rows - first) % (CACHE_LINE / plan->size) : rows;
    run_strips(run, plan->kernel, to, from, 0, first, columns);
    run_strips(run, streams ? run->task->kernels->stream_transpose[plan->size] : plan->kernel, to,
               from, first, stop, columns);
    run_strips(run, plan->kernel, to, from, stop, rows, columns);
}

/* With a halo, a column leaves what lies before its first whole line to the tile above, and ends
 * its last line itself. Only the tiles at the ends of the columns are left with parts of lines. */
static void deliver(Run *run, const Tile *tile, Rows to, Rows from, int64_t columns) {
    const Transpose *plan = run->plan;
    const Kernels *kernels = run->task->kernels;
    ptrdiff_t own = tile->own_rows * plan->size, held = tile->ranges[DST].count * plan->size;
    bool leaves_head = plan->halo && tile->ranges[DST].first;
    bool whole_lines = plan->halo ? leaves_head && held >= own + CACHE_LINE
                                  : plan->lined_up && !to_next_line(*to.start + to.offset);
    if (whole_lines && own % CACHE_LINE == 0) {
        kernels->stream_rows(&to, &from, columns, own, &run->ahead);
        return;
    }
    for (int64_t c = 0; c < columns; c++) {
        uint8_t *dst = to.start[c] + to.offset;
        ptrdiff_t first = leaves_head ? min64(to_next_line(dst), held) : 0;
        ptrdiff_t stop = min64(own + to_next_line(dst + own), held);
        kernels->stream(dst + first, from.start[c] + first, stop - first, &run->ahead);
    }
}

static NOINLINE void run_buffered(Run *run, const Tile *tile, Rows to, Rows from) {
    const Transpose *plan = run->plan;
    _Alignas(CACHE_LINE) uint8_t buffer[STAGING_BYTES];
    uint8_t *start[STAGING_BYTES / (4 * CACHE_LINE)];
    int64_t rows = tile->ranges[DST].count, columns = tile->ranges[SRC].count;
    for (int64_t i = 0; i < min64(plan->strip, columns); i++)
        start[i] = buffer + i * plan->pitch;

    const Rows staged = {start, 0, plan->size};
    for (int64_t c = 0; c < columns; c += plan->strip) {
        int64_t count = min64(plan->strip, columns - c);
        plan->kernel(&staged, &from, rows, count, plan->size, &run->ahead);
        from.offset += count * from.step;
        deliver(run, tile, to, staged, count);
        to.start += count;
    }
}

/* Paced to finish with the tile before it. A row that starts inside a line shares that line with
 * the same row of that tile. */
static Lookahead lookahead_over(const Run *run, const Tile *tile, const Tile *before,
                                Pointers *table) {
    const Transpose *plan = run->plan;
    int64_t rows = tile->ranges[DST].count, bytes = tile->ranges[SRC].count * plan->sides[SRC].step;
    int64_t moved = before->own_rows * before->ranges[SRC].count * plan->size *
                    (plan->delivery == BUFFERED ? 2 : 1);
    uint8_t *const *row = table_for(table, run, DST, tile->ranges[DST]);
    ptrdiff_t first = tile->offset[SRC] + CACHE_LINE - 1;
    return (Lookahead){.pace = moved / (rows * ceil_div(bytes, PREFETCH_STEP)),
                       .row = row,
                       .last_row = row + rows - 1,
                       .first = first,
                       .stop = first + bytes,
                       .at = first};
}

static bool is_empty(const Tile *tile) {
    return tile->own_rows <= 0 || tile->ranges[SRC].count <= 0;
}

static NOINLINE void run_tiles(const Task *task, const Buffers *buffers, int64_t first_tile,
                               int64_t stop_tile) {
    const Transpose *plan = task->detail;
    Run run = {.task = task, .plan = plan, .buffers = buffers};
    for (End end = DST; end <= SRC; end++) {
        if (plan->sides[end].shifts) {
            const uint8_t *origin =
                copy_start(task->group.members, buffers, end) + plan->origin[end];
            run.shift[end] = (int64_t)((uintptr_t)origin % CACHE_LINE) / plan->size;
        }
    }
    Pointers rows, columns, next_rows;
    rows.range = columns.range = next_rows.range = (Range){0, 0};

    int64_t index[MAX_DIMS];
    index_seek(index, plan->loops, plan->rank, first_tile);
    Tile next = tile_at(&run, index);
    for (int64_t left = stop_tile - first_tile; left--;) {
        Tile tile = next;
        if (left) {
            index_advance(index, plan->loops, plan->rank, 1);
            next = tile_at(&run, index);
        }
        if (is_empty(&tile))
            continue;
        run.ahead = plan->prefetches && left && !is_empty(&next)
                        ? lookahead_over(&run, &next, &tile, &next_rows)
                        : NO_LOOKAHEAD;
        Rows to = {table_for(&columns, &run, SRC, tile.ranges[SRC]), tile.offset[DST],
                   plan->sides[DST].step};
        Rows from = {table_for(&rows, &run, DST, tile.ranges[DST]), tile.offset[SRC],
                     plan->sides[SRC].step};
        if (plan->delivery == BUFFERED)
            run_buffered(&run, &tile, to, from);
        else if (plan->lined_up)
            run_lined_up(&run, &tile, to, from);
        else
            run_strips(&run, plan->kernel, to, from, 0, tile.ranges[DST].count,
                       tile.ranges[SRC].count);
    }
}

/* Matrices that are one tile each, and need nothing but the kernel. */
static NOINLINE void run_matrices(const Task *task, const Buffers *buffers, int64_t first,
                                  int64_t stop) {
    const Transpose *plan = task->detail;
    const Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    uint8_t *row[LONGEST_SIDE], *column[LONGEST_SIDE];
    point_at(row, task, buffers, DST, (Range){0, rows->count});
    point_at(column, task, buffers, SRC, (Range){0, columns->count});
    Lookahead none = NO_LOOKAHEAD;
    Rows to = {column, 0, rows->step}, from = {row, 0, columns->step};
    if (!plan->rank) {
        plan->kernel(&to, &from, rows->count, columns->count, plan->size, &none);
        return;
    }
    int64_t index[MAX_DIMS];
    index_seek(index, plan->loops, plan->rank, first);
    for (int64_t left = stop - first; left--; index_advance(index, plan->loops, plan->rank, 1)) {
        to.offset = index_offset(index, plan->loops, plan->rank, DST);
        from.offset = index_offset(index, plan->loops, plan->rank, SRC);
        plan->kernel(&to, &from, rows->count, columns->count, plan->size, &none);
    }
}

void transpose_run(const Task *task, const Buffers *buffers, int64_t first_tile,
                   int64_t stop_tile) {
    const Transpose *plan = task->detail;
    (plan->delivery == UNTILED ? run_matrices : run_tiles)(task, buffers, first_tile, stop_tile);
}
