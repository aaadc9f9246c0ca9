/* Running the tiles of a pipeline. */
#include "base/dtype.h"
#include "base/floats.h"
#include "cpu/outlet.h"
#include "cpu/pipeline.h"

typedef struct {
    _Alignas(CACHE_LINE) uint8_t tile[TILE_BYTES];
    uint8_t chunks[2][CHUNK_BYTES];
    uint8_t spread[MAX_TABLES][CHUNK_BYTES];
    uint8_t staging[CHUNK_BYTES + OUTLET_SLACK];
    const uint8_t *tile_from, *spread_from[MAX_TABLES]; /* what those buffers hold */
    Outlet outlet;
    Lookahead ahead;
    uint8_t *runs[MAX_FETCHED_RUNS];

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
    const Buffers inner = {
        .tensors = {&to, from}, .indices = buffers->indices, .table_shift = run->table};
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

/* Some elements of a row, with each step's constant for the row. */
typedef struct {
    uint8_t *dst;
    const uint8_t *src, *const *constants;
    int64_t first, count;
} Chunk;

INLINE const uint8_t *constant_at(const Pipeline *plan, Chunk chunk, int s) {
    const Step *step = &plan->steps[s];
    return step->variation == SAME
               ? chunk.constants[s]
               : chunk.constants[s] + chunk.first * dtype_size(step->node->dtype);
}

/* Returns what is left of the chunk. */
INLINE Chunk run_chain(const Run *run, Chunk chunk) {
    const Pipeline *plan = run->plan;
    Link links[MAX_STEPS];
    Chain chain = plan->chain;
    chain.links = links;
    for (int i = 0, s = plan->first_link; i < chain.count; i++, s++)
        links[i] = (Link){plan->steps[s].node->step, plan->steps[s].variation != SAME,
                          constant_at(plan, chunk, s)};
    int64_t done = chunk.count - chunk.count % CHAIN_ELEMENTS;
    run->task->kernels->chain(chunk.dst, chunk.src, &chain, done);
    return (Chunk){chunk.dst + done * plan->copies->size, chunk.src + done * plan->source_size,
                   chunk.constants, chunk.first + done, chunk.count - done};
}

INLINE void run_steps(Run *run, Chunk chunk, int64_t dst_step) {
    const Pipeline *plan = run->plan;
    int64_t size = plan->copies->size, bytes = chunk.count * size;
    /* The last step would wait for every line that it writes, so each asks for some of the next. */
    int64_t share = plan->prefetches_destination ? bytes / plan->step_count : 0;
    const uint8_t *from = chunk.src;
    for (int s = 0; s < plan->step_count; s++) {
        uint8_t *to =
            s + 1 == plan->step_count && dst_step == size ? chunk.dst : run->chunks[s % 2];
        prefetch_range(chunk.dst, bytes + s * share, bytes + (s + 1) * share);
        plan->steps[s].kernel(to, from, constant_at(plan, chunk, s), chunk.count);
        from = to;
    }
    if (dst_step != size)
        run->task->kernels->move(chunk.dst, dst_step, from, size, chunk.count, size);
}

static void run_row(Run *run, uint8_t *dst, const uint8_t *src, const int64_t *index) {
    const Pipeline *plan = run->plan;
    const uint8_t *constants[MAX_STEPS];
    for (int s = 0; s < plan->step_count; s++) {
        const Step *step = &plan->steps[s];
        constants[s] = step->node->table.data;
        if (step->form)
            constants[s] +=
                run->table[step->form] + walk_table_offset(&plan->rows, index, step->form);
        if (step->variation == SPREAD)
            constants[s] = spread_constant(run, step, constants[s]);
    }

    int64_t size = plan->copies->size,
            dst_step = plan->row_length > 1 ? plan->row.dims->stride[DST] : size;
    for (int64_t at = 0; at < plan->row_length; at += plan->chunk) {
        Chunk chunk = {dst + at * dst_step, src + at * plan->source_size, constants, at,
                       min64(plan->row_length - at, plan->chunk)};
        if (plan->streams)
            chunk.dst = outlet_reserve(&run->outlet, run->task->kernels, &run->ahead, chunk.dst,
                                       chunk.count * size);
        else
            look_ahead(&run->ahead, chunk.count * size);
        if (plan->is_chain)
            chunk = run_chain(run, chunk);
        if (chunk.count)
            run_steps(run, chunk, dst_step);
    }
}

static void run_tile(Run *run, uint8_t *dst, const uint8_t *src) {
    const Walk *rows = &run->plan->rows;
    int64_t index[MAX_DIMS];
    index_seek(index, rows->dims, rows->rank, 0);
    for (int64_t left = dims_items(rows->dims, rows->rank); left--;
         index_advance(index, rows->dims, rows->rank, 1))
        run_row(run, dst + index_offset(index, rows->dims, rows->rank, DST),
                src + index_offset(index, rows->dims, rows->rank, SRC), index);
}

/* Over the tile at `offset` from the first, paced by the bytes that a tile writes. */
static Lookahead lookahead_at(const Run *run, int64_t offset, int64_t pace) {
    const Pipeline *plan = run->plan;
    return (Lookahead){
        0,     pace, run->runs, run->runs + plan->run_count - 1, offset, offset + plan->run_bytes,
        offset};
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
    for (int64_t i = 0; i < plan->run_count; i++)
        run.runs[i] = src + plan->runs[i];
    int64_t pace = plan->runs ? task->bytes / task->tiles /
                                    (plan->run_count * ceil_div(plan->run_bytes, PREFETCH_STEP))
                              : 0;

    FloatMode mode = float_mode_standard();
    int64_t index[MAX_DIMS];
    index_seek(index, tiles->dims, tiles->rank, first_tile);
    for (int64_t left = stop_tile - first_tile; left--;) {
        uint8_t *to = dst + index_offset(index, tiles->dims, tiles->rank, DST);
        uint8_t *from = src + index_offset(index, tiles->dims, tiles->rank, SRC);
        for (int form = 0; form < COUNT_OF(run.table); form++)
            run.table[form] = plan->table_base[form] + walk_table_offset(tiles, index, form);
        index_advance(index, tiles->dims, tiles->rank, 1);
        run.ahead =
            left && plan->runs
                ? lookahead_at(&run, index_offset(index, tiles->dims, tiles->rank, SRC), pace)
                : NO_LOOKAHEAD;
        if (plan->fetch)
            fetch_tile(&run, buffers, from - src);
        run_tile(&run, to, plan->fetch ? run.tile : from);
    }
    outlet_flush(&run.outlet, task->kernels, &run.ahead);
    float_mode_restore(mode);
}
