/* Running the tiles of a transpose. */
#include <string.h>

#include "cpu/transpose.h"

/* Rows between two rounds of prefetching, which must come a little at a time. */
enum { BAND = 32 };

typedef struct {
    int64_t first, count;
} Range;

typedef struct {
    Range ranges[2];   /* of each side; the rows include the halo */
    int64_t offset[2]; /* at each end, from the other side's pointers to the tile */
    int64_t own_rows;  /* without the halo */
} Tile;

/* Pointers for a range of a side, kept for as long as tiles have that range. */
typedef struct {
    Range range;
    uint8_t *start[LONGEST_SIDE];
} Table;

/* Works through the source lines of the next tile. */
typedef struct {
    uint8_t *const *row, *const *stop;
    ptrdiff_t offset, bytes, credit;
} Prefetcher;

typedef struct {
    const Task *task;
    const Transpose *plan;
    const Buffers *buffers;
    int64_t shift[2];
    Prefetcher ahead;
} Run;

static uint8_t *const *table_for(Table *table, const Run *run, End end, Range range) {
    if (table->range.first == range.first && table->range.count == range.count)
        return table->start;
    table->range = range;
    const Side *side = &run->plan->sides[end];
    const Copy *members = run->task->group.members;
    End far = other_end(end);
    if (!side->dims) {
        for (int64_t i = 0; i < range.count; i++)
            table->start[i] = copy_start(&members[range.first + i], run->buffers, far);
        return table->start;
    }
    uint8_t *origin = copy_start(members, run->buffers, far);
    int64_t index[MAX_DIMS], stride = side->dims->stride[far];
    index_seek(index, side->dims, side->rank, range.first);
    for (int64_t done = 0, count; done < range.count; done += count) {
        int64_t offset = run->plan->origin[far] + index_offset(index, side->dims, side->rank, far);
        count = min64(side->dims->count - index[0], range.count - done);
        for (int64_t i = 0; i < count; i++)
            table->start[done + i] = origin + (offset + i * stride);
        index_advance(index, side->dims, side->rank, count);
    }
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
        if (!plan->sides[other_end(end)].dims)
            tile.offset[end] += plan->origin[end];
    }
    Range *rows = &tile.ranges[DST];
    tile.own_rows = rows->count;
    rows->count = min64(rows->count + plan->halo, plan->sides[DST].count - rows->first);
    return tile;
}

/* Asks for about `bytes` more of the next tile. */
INLINE void prefetch_some(Prefetcher *ahead, ptrdiff_t bytes) {
    for (ahead->credit += bytes; ahead->credit > 0 && ahead->row != ahead->stop; ahead->row++) {
        for (ptrdiff_t at = 0; at < ahead->bytes; at += CACHE_LINE)
            prefetch(*ahead->row, ahead->offset + at);
        prefetch(*ahead->row, ahead->offset + ahead->bytes - 1);
        ahead->credit -= ahead->bytes;
    }
}

/* The end of a piece of `count` that starts at `at`. A short last piece joins the one before it, as
 * far as `slack` allows, because kernels are slow on less than a register tile. */
static int64_t piece_stop(int64_t at, int64_t piece, int64_t count) {
    return count - at < 2 * piece ? count : at + piece;
}

/* Transposes some columns of a tile. `share` is the part of their size to prefetch meanwhile. */
INLINE void run_strip(Run *run, Rows to, Rows from, int64_t rows, int64_t columns, int share) {
    const Transpose *plan = run->plan;
    int64_t band = plan->prefetches ? BAND : rows;
    for (int64_t r = 0, stop; r < rows; r = stop) {
        stop = piece_stop(r, band, rows);
        prefetch_some(&run->ahead, (stop - r) * columns * plan->size / share);
        Rows dst = {to.start, to.offset + r * to.step, to.step};
        Rows src = {from.start + r, from.offset, from.step};
        plan->kernel(&dst, &src, stop - r, columns, plan->size);
    }
}

static void run_direct(Run *run, const Tile *tile, Rows to, Rows from) {
    int64_t columns = tile->ranges[SRC].count;
    for (int64_t c = 0, stop; c < columns; c = stop) {
        stop = piece_stop(c, run->plan->strip, columns);
        run_strip(run, (Rows){to.start + c, to.offset, to.step},
                  (Rows){from.start, from.offset + c * from.step, from.step},
                  tile->ranges[DST].count, stop - c, 1);
    }
}

/* With a halo, a column gives up what lies before its first whole line, to the tile above. */
INLINE void deliver(const Run *run, const Tile *tile, uint8_t *dst, const uint8_t *column) {
    const Transpose *plan = run->plan;
    ptrdiff_t first = 0, stop = tile->own_rows * plan->size;
    if (plan->halo) {
        ptrdiff_t held = tile->ranges[DST].count * plan->size;
        first = tile->ranges[DST].first ? min64(to_next_line(dst), held) : 0;
        stop = min64(stop + to_next_line(dst + stop), held);
    }
    if (plan->delivery == STREAMED)
        run->task->kernels->stream(dst + first, column + first, stop - first);
    else
        memcpy(dst, column, (size_t)stop);
}

static NOINLINE void run_buffered(Run *run, const Tile *tile, Rows to, Rows from) {
    const Transpose *plan = run->plan;
    _Alignas(CACHE_LINE) uint8_t buffer[STAGING_BYTES];
    uint8_t *start[STAGING_BYTES / (4 * CACHE_LINE)];
    int64_t rows = tile->ranges[DST].count, columns = tile->ranges[SRC].count;
    for (int64_t i = 0; i < min64(plan->strip, columns); i++)
        start[i] = buffer + i * plan->pitch;

    for (int64_t c = 0; c < columns; c += plan->strip) {
        int64_t count = min64(plan->strip, columns - c);
        run_strip(run, (Rows){start, 0, plan->size},
                  (Rows){from.start, from.offset + c * from.step, from.step}, rows, count, 2);
        for (int64_t i = 0; i < count; i++) {
            prefetch_some(&run->ahead, rows * plan->size / 2);
            deliver(run, tile, to.start[c + i] + to.offset, start[i]);
        }
    }
}

static bool is_empty(const Tile *tile) {
    return tile->own_rows <= 0 || tile->ranges[SRC].count <= 0;
}

void transpose_run(const Task *task, const Buffers *buffers, int64_t first_tile,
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
    Table rows, columns, next_rows;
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
        run.ahead = (Prefetcher){0};
        if (plan->prefetches && left && !is_empty(&next) &&
            plan->sides[SRC].step <= max64(plan->size, CACHE_LINE)) {
            uint8_t *const *row = table_for(&next_rows, &run, DST, next.ranges[DST]);
            run.ahead =
                (Prefetcher){row, row + next.ranges[DST].count, next.offset[SRC],
                             (next.ranges[SRC].count - 1) * plan->sides[SRC].step + plan->size, 0};
        }
        Rows to = {table_for(&columns, &run, SRC, tile.ranges[SRC]), tile.offset[DST],
                   plan->sides[DST].step};
        Rows from = {table_for(&rows, &run, DST, tile.ranges[DST]), tile.offset[SRC],
                     plan->sides[SRC].step};
        (plan->delivery == DIRECT ? run_direct : run_buffered)(&run, &tile, to, from);
    }
}
