/* Running the tiles of a pipeline. */
#include "base/dtype.h"
#include "base/floats.h"
#include "cpu/outlet.h"
#include "cpu/pipeline.h"

typedef struct {
    _Alignas(CACHE_LINE) uint8_t tile[TILE_BYTES];

    uint8_t spread[MAX_TABLES][CHUNK_BYTES];
    uint8_t staging[CHUNK_BYTES + OUTLET_SLACK];
    const uint8_t *tile_from, *spread_from[MAX_TABLES]; /* what those buffers hold */
    Outlet outlet;
    Lookahead ahead;
    Stepper stepper;

    const Task *task;
    const Pipeline *plan;
    int64_t table[FORM_TABLES + MAX_TABLES]; /* the tile's offsets */
} Run;

static void fetch_tile(Run *run, const Buffers *buffers, int64_t offset) {
    const rst_tensor to = {.data = run->tile};
    rst_tensor from[MAX_PLANES];
    from->data = NULL;
    for (int p = 0; p < run->plan->copy_count; p++)
        from[p].data = copy_start(&run->plan->copies[p], buffers, SRC) + offset;
    if (from->data == run->tile_from && !run->plan->looks_up)
        return;
    run->tile_from = from->data;
    const Buffers inner = {.tensors = {&to, from},
                           .indices = buffers->indices,
                           .table_shift = run->table,
                           .ahead = &run->ahead};
    for (const Task *task = run->plan->fetch; task < run->plan->fetch + run->plan->fetch_count;
         task++)
        task->strategy->run(task, &inner, 0, task->tiles);
}

/* Lays a constant out along a row. Most often the last row had the same. */
static const uint8_t *spread_constant(Run *run, const Step *step, const uint8_t *first) {
    const Walk *row = &run->plan->row;
    int slot = step->form - FORM_TABLES;
    if (run->spread_from[slot] == first)
        return run->spread[slot];
    run->spread_from[slot] = first;
    int64_t index[MAX_DIMS], size = dtype_size(step->node->dtype), count = row->dims->count;
    index_seek(index, row->dims, row->rank, 0);
    for (int64_t at = 0; at < run->plan->row_length; at += count) {
        run->task->kernels->move(run->spread[slot] + at * size, size,
                                 first + walk_table_offset(row, index, step->form),
                                 *row->table[step->form], count, size);
        index_advance(index, row->dims, row->rank, count);
    }
    return run->spread[slot];
}

/* Finds each step's constant for a row. */
static void aim_constants(Run *run, const int64_t *index) {
    const Pipeline *plan = run->plan;
    for (int s = 0; s < plan->steps.count; s++) {
        const Step *step = &plan->steps.items[s];
        if (!step->form)
            continue;
        const uint8_t *first =
            step->node->table.data +
            (run->table[step->form] + walk_table_offset(&plan->rows, index, step->form));
        run->stepper.links[s].constant =
            step->variation == SPREAD ? spread_constant(run, step, first) : first;
    }
}

static void advance_constants(Stepper *stepper, int64_t count) {
    for (int s = 0; s < stepper->steps->count; s++)
        if (stepper->links[s].each)
            stepper->links[s].constant += count * dtype_size(stepper->steps->items[s].node->dtype);
}

/* Where all elements come out the same, the steps run once. No constant needs the room for
 * spreading. */
static void repeat_steps(Run *run, uint8_t *dst, const uint8_t *src, int64_t count) {
    const Pipeline *plan = run->plan;
    uint8_t *model = *run->spread;
    if (!*run->spread_from)
        stepper_run(&run->stepper, model, plan->copies->size, src,
                    min64(plan->row_length, plan->chunk));
    *run->spread_from = model;
    memcpy(dst, model, (size_t)(count * plan->copies->size));
}

INLINE void run_row(Run *run, uint8_t *dst, const uint8_t *src) {
    const Pipeline *plan = run->plan;
    int64_t size = plan->copies->size,
            dst_step = plan->row_length > 1 ? plan->row.dims->stride[DST] : size;
    for (int64_t at = 0, count; at < plan->row_length; at += count) {
        count = min64(plan->row_length - at, plan->chunk);
        uint8_t *to = dst + at * dst_step;
        if (STEERS_CACHE && plan->streams)
            to = outlet_reserve(&run->outlet, run->task->kernels, &run->ahead, to, count * size);
        else
            look_ahead(&run->ahead, count * size);
        if (plan->is_uniform && dst_step == size)
            repeat_steps(run, to, src, count);
        else
            stepper_run(&run->stepper, to, dst_step, src + at * plan->source_size, count);
        if (plan->steps.varies)
            advance_constants(&run->stepper, count);
    }
}

static void stream_row(Run *run, uint8_t *dst, const uint8_t *src) {
    prefetch_ends(dst, run->plan->row_length * run->plan->copies->size);
    stepper_stream(&run->stepper, dst, src, run->plan->row_length, &run->ahead);
}

static void run_tile(Run *run, uint8_t *dst, const uint8_t *src) {
    const Walk *rows = &run->plan->rows;
    const Steps *steps = &run->plan->steps;
    bool needs_no_outlet = STEERS_CACHE && run->plan->streams && steps->is_chain &&
                           !steps->varies && !run->plan->is_uniform;
    Cursor cursor;
    cursor_seek(&cursor, rows->dims, rows->rank, 0);
    for (int64_t left = dims_items(rows->dims, rows->rank); left--;
         cursor_step(&cursor, rows->dims, rows->rank)) {
        if (run->plan->has_tables)
            aim_constants(run, cursor.index);
        uint8_t *to = dst + cursor.offset[DST];
        if (needs_no_outlet)
            stream_row(run, to, src + cursor.offset[SRC]);
        else
            run_row(run, to, src + cursor.offset[SRC]);
    }
}

void pipeline_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Pipeline *plan = task->detail;
    const Walk *tiles = &plan->tiles;
    uint8_t *dst = copy_start(plan->copies, buffers, DST),
            *src = copy_start(plan->copies, buffers, SRC);
    Run run;
    run.task = task;
    run.plan = plan;
    run.tile_from = NULL;
    for (int slot = 0; slot < MAX_TABLES; slot++)
        run.spread_from[slot] = NULL;
    run.outlet = (Outlet){.buffer = run.staging, .capacity = sizeof run.staging};

    int64_t written = task->bytes / task->tiles;
    int64_t fetched = plan->fetch ? written / plan->copies->size * plan->source_size : 0;
    int64_t pace = runs_pace(plan->runs, written + fetched);

    stepper_init(&run.stepper, &plan->steps);

    FloatMode mode = float_mode_standard();
    int64_t index[MAX_DIMS];
    index_seek(index, tiles->dims, tiles->rank, first_tile);
    for (int64_t left = stop_tile - first_tile; left--;) {
        uint8_t *to = dst + index_offset(index, tiles->dims, tiles->rank, DST);
        uint8_t *from = src + index_offset(index, tiles->dims, tiles->rank, SRC);
        for (int form = 0; form < COUNT_OF(run.table); form++)
            run.table[form] = plan->table_base[form] + walk_table_offset(tiles, index, form);
        index_advance(index, tiles->dims, tiles->rank, 1);
        run.ahead = left ? lookahead_over(src + index_offset(index, tiles->dims, tiles->rank, SRC),
                                          plan->runs.spans, plan->runs.count, pace)
                         : NO_LOOKAHEAD;
        if (plan->fetch)
            fetch_tile(&run, buffers, from - src);
        run_tile(&run, to, plan->fetch ? run.tile : from);
    }
    outlet_flush(&run.outlet, task->kernels, &run.ahead);
    float_mode_restore(mode);
}
