/* Walking the tiles of a transpose slab by slab, and aiming the prefetches at the next. */
#include "base/floats.h"
#include "cpu/transpose.h"

enum { MOST_SPANS = 384 }; /* any more are not prefetched */

typedef struct {
    Range ranges[2];   /* of each side; the rows include the halo */
    uint8_t *start[2]; /* at each end, before the other side's offsets */
    int64_t own_rows;  /* without the halo */
} Tile;

/* Where the next slab lies at one end. Most often it has the shape of the one before. */
typedef struct {
    Span *spans;
    int64_t count, steps;
    const ptrdiff_t *offsets; /* from which they were found, with these two */
    int64_t rows, bytes;
} Footprint;

typedef struct {
    const Task *task;
    const Transpose *plan;
    const Buffers *buffers;
    uint8_t *origin[2];
    ptrdiff_t *members; /* a table for rows_of */
    Stepper *stepper;   /* or NULL */
    Footprint next[2];
    Lookahead ahead[2];
} Run;

/* ---- Finding tiles ---- */

/* The elements from `at` to the next line, if the side's edges shift. */
INLINE int64_t shift_of(const Transpose *plan, End end, const uint8_t *at) {
    return plan->sides[end].shifts
               ? to_next_line(at) >> __builtin_ctzll((uint64_t)plan->sides[end].step)
               : 0;
}

/* Shifted edges move forwards, so the first tile is up to a line longer than the others. */
INLINE Tile tile_at(const Run *run, const int64_t *index) {
    const Transpose *plan = run->plan;
    Tile tile;
    for (End end = DST; end <= SRC; end++) {
        const TiledSide *side = &plan->sides[end];
        uint8_t *origin = run->origin[end] + index_offset(index, plan->loops, plan->rank, end);
        int64_t edge = index[side->loop] * side->tile + shift_of(plan, end, origin);
        int64_t first = index[side->loop] ? min64(edge, side->count) : 0;
        tile.ranges[end] = (Range){first, min64(edge + side->tile, side->count) - first};
        tile.start[end] = origin + first * side->step;
    }
    Range *rows = &tile.ranges[DST];
    tile.own_rows = rows->count;
    rows->count = min64(rows->count + plan->halo, plan->sides[DST].count - rows->first);
    return tile;
}

/* Takes a slab off the front of a tile. The first ends on a line; the last is not short. */
INLINE Tile take_slab(const Transpose *plan, Tile *tile) {
    Tile slab = *tile;
    Range *columns = &tile->ranges[SRC];
    int64_t count = plan->slab + shift_of(plan, SRC, tile->start[SRC]);
    slab.ranges[SRC].count = count =
        columns->count < count + plan->slab / 2 ? columns->count : count;
    *columns = (Range){columns->first + count, columns->count - count};
    tile->start[SRC] += count * plan->sides[SRC].step;
    return slab;
}

static bool is_empty(const Tile *tile) {
    return !tile->own_rows || !tile->ranges[SRC].count;
}

/* How a tile lies at one end. Members are in buffers of their own, so their table is filled anew.
 */
INLINE Rows rows_of(const Run *run, const Tile *tile, End end) {
    ptrdiff_t *table = run->members;
    const TiledSide *side = &run->plan->sides[other_end(end)];
    Range range = tile->ranges[other_end(end)];
    Rows rows = {tile->start[end], table, run->plan->sides[end].step};
    if (side->offsets) {
        int64_t periods = side->period == 1 ? range.first : range.first / side->period;
        rows.base += periods * side->stride;
        rows.offsets = side->offsets + (range.first - periods * side->period);
        return rows;
    }
    const Copy *members = run->task->group.members;
    for (int64_t i = 0; i < range.count; i++)
        table[i] = (ptrdiff_t)((uintptr_t)copy_start(&members[range.first + i], run->buffers, end) -
                               (uintptr_t)copy_start(members, run->buffers, end));
    return rows;
}

/* ---- Prefetching ---- */

/* Takes the rows in order of address, and joins those that touch. */
static void find_spans(Footprint *print, int64_t neighbour) {
    Span *span = print->spans;
    *span = (Span){*print->offsets, *print->offsets};
    print->steps = 0;
    for (int64_t phase = 0; phase < min64(neighbour, print->rows); phase++) {
        for (int64_t r = phase; r < print->rows; r += neighbour) {
            Span row = {print->offsets[r], print->offsets[r] + print->bytes};
            if (row.first - span->stop < CACHE_LINE && span->first - row.stop < CACHE_LINE) {
                *span = (Span){min64(span->first, row.first), max64(span->stop, row.stop)};
            } else if (span + 1 < print->spans + MOST_SPANS) {
                print->steps += lookahead_steps(*span);
                *++span = row;
            }
        }
    }
    print->steps += lookahead_steps(*span);
    print->count = span + 1 - print->spans;
}

/* Sets the lookaheads on a slab, the source first, paced to finish with the slab before it. */
static void aim_at(Run *run, const Tile *slab, const Tile *before) {
    const Transpose *plan = run->plan;
    bool has_gaps = plan->sides[DST].step > max64(plan->size, CACHE_LINE);
    End first = plan->delivery == DIRECT && !has_gaps ? DST : SRC;
    int64_t steps = 0;
    for (End end = first; end <= SRC; end++) {
        Rows rows = rows_of(run, slab, end);
        Footprint *print = &run->next[end];
        int64_t count = slab->ranges[other_end(end)].count;
        int64_t bytes = (slab->ranges[end].count - 1) * rows.step + plan->size;
        if (rows.offsets != print->offsets || rows.offsets == run->members ||
            count != print->rows || bytes != print->bytes) {
            *print = (Footprint){print->spans, 0, 0, rows.offsets, count, bytes};
            find_spans(print, plan->sides[other_end(end)].neighbour);
        }
        run->ahead[end] = lookahead_over(rows.base, print->spans, print->count, 0);
        steps += print->steps;
    }
    int64_t column = before->ranges[DST].count * plan->size +
                     (plan->delivery == BUFFERED ? before->own_rows * plan->sides[DST].step : 0);
    run->ahead[DST].pace = run->ahead[SRC].pace =
        (plan->delivery == JOINED ? before->own_rows * plan->size : column) *
        before->ranges[SRC].count / steps;
    run->ahead[SRC].then = first == DST ? &run->ahead[DST] : NULL;
}

/* From the first row of one slab to that of the next. */
static ptrdiff_t distance_between(const Run *run, const Tile *slab, const Tile *next) {
    uintptr_t starts[2];
    for (int i = 0; i < 2; i++) {
        Rows rows = rows_of(run, i ? next : slab, SRC);
        starts[i] = (uintptr_t)(rows.base + *rows.offsets);
    }
    return (ptrdiff_t)(starts[1] - starts[0]);
}

/* ---- Loops ---- */

static NOINLINE void run_tiles(Run *run, int64_t first_tile, int64_t stop_tile) {
    const Transpose *plan = run->plan;
    ptrdiff_t members[MOST_ROWS + 2 * CACHE_LINE];
    run->members = members;
    int64_t index[MAX_DIMS];
    index_seek(index, plan->loops, plan->rank, first_tile);
    Tile rest = tile_at(run, index), next = take_slab(plan, &rest);
    for (int64_t left = stop_tile - first_tile; left;) {
        Tile tile = next;
        if (is_empty(&rest) && --left) {
            index_advance(index, plan->loops, plan->rank, 1);
            rest = tile_at(run, index);
        }
        next = take_slab(plan, &rest);
        if (is_empty(&tile))
            continue;
        run->ahead[SRC].due = PTRDIFF_MAX;
        if (STEERS_CACHE && plan->prefetching == BY_SLABS && !is_empty(&next))
            aim_at(run, &next, &tile);
        ptrdiff_t sequel = STEERS_CACHE && plan->prefetching == ALONG_ROWS && !is_empty(&next)
                               ? distance_between(run, &tile, &next)
                               : 0;
        const Slab slab = {run->task,
                           {rows_of(run, &tile, DST), rows_of(run, &tile, SRC),
                            tile.ranges[DST].count, tile.ranges[SRC].count, plan->size,
                            run->buffers->ahead ? run->buffers->ahead : &run->ahead[SRC],
                            plan->diagonal, sequel},
                           tile.own_rows,
                           !tile.ranges[DST].first,
                           run->stepper};
        transpose_deliver(&slab);
    }
    run->members = NULL;
}

static NOINLINE void run_tiles_prefetching(Run *run, int64_t first_tile, int64_t stop_tile) {
    Span spans[2][MOST_SPANS];
    for (End end = DST; end <= SRC; end++)
        run->next[end] = (Footprint){.spans = spans[end]};
    run_tiles(run, first_tile, stop_tile);
}

static NOINLINE void run_tiles_with_steps(Run *run, int64_t first_tile, int64_t stop_tile) {
    Stepper stepper;
    stepper_init(run->stepper = &stepper, run->task->steps);
    FloatMode mode = float_mode_standard();
    run_tiles_prefetching(run, first_tile, stop_tile);
    float_mode_restore(mode);
    run->stepper = NULL;
}

/* Matrices that are one tile each, and need nothing but the kernel. */
static void run_matrices(const Run *run, int64_t first, int64_t stop) {
    const Transpose *plan = run->plan;
    const TiledSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    Lookahead none;
    none.due = PTRDIFF_MAX;
    Matrix matrix = {{run->origin[DST], columns->offsets, rows->step},
                     {run->origin[SRC], rows->offsets, columns->step},
                     rows->count,
                     columns->count,
                     plan->size,
                     run->buffers->ahead ? run->buffers->ahead : &none,
                     false,
                     0};
    if (!plan->rank) {
        plan->kernel(&matrix);
        return;
    }
    Cursor cursor;
    cursor_seek(&cursor, plan->loops, plan->rank, first);
    for (int64_t left = stop - first; left--; cursor_step(&cursor, plan->loops, plan->rank)) {
        matrix.dst.base = run->origin[DST] + cursor.offset[DST];
        matrix.src.base = run->origin[SRC] + cursor.offset[SRC];
        plan->kernel(&matrix);
    }
}

void transpose_run(const Task *task, const Buffers *buffers, int64_t first_tile,
                   int64_t stop_tile) {
    const Transpose *plan = task->detail;
    Run run;
    run.task = task;
    run.plan = plan;
    run.buffers = buffers;
    run.stepper = NULL;

    for (End end = DST; end <= SRC; end++)
        run.origin[end] = copy_start(task->group.members, buffers, end) + plan->origin[end];
    if (plan->delivery == UNTILED)
        run_matrices(&run, first_tile, stop_tile);
    else if (STEERS_CACHE && task->steps)
        run_tiles_with_steps(&run, first_tile, stop_tile);
    else
        (STEERS_CACHE && plan->prefetching == BY_SLABS ? run_tiles_prefetching
                                                       : run_tiles)(&run, first_tile, stop_tile);
}
