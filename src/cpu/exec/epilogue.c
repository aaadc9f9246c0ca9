/* Applying steps to the rows of a tile. */
#include <string.h>

#include "base/dtype.h"
#include "cpu/exec/workspace.h"

typedef struct {
    Workspace *workspace;
    const Epilogue *plan;
    Chain chain;
    uint8_t *chunks[2];
    int64_t size[2];
    bool streams;
} EpilogueRun;

/* ---- Constants ---- */

/* Lays a constant out for `count` indices of a row's last loop. Most often it is there already. */
static const uint8_t *spread_constant(const EpilogueRun *run, const Visit *visit,
                                      const uint8_t *first, int64_t count) {
    Workspace *workspace = run->workspace;
    const Epilogue *plan = run->plan;
    size_t table = visit_operand(visit);
    SpreadConstant *held = &workspace->spread[table - FIRST_TABLE];
    uint8_t *chunk = workspace->memory + workspace->task->workspace.spreads +
                     (ptrdiff_t)(table - FIRST_TABLE) * CHUNK_BYTES;
    if (held->epilogue == plan && held->first == first && held->count >= count)
        return chunk;
    *held = (SpreadConstant){plan, first, count};

    const Dim *dims = plan->nest.dims, *last = dims + plan->row_rank - 1;
    int64_t size = dtype_size(visit->node->dtype);
    uint8_t *to = chunk;
    Cursor cursor;
    cursor_start(&cursor, plan->row_rank - 1);
    do {
        workspace->kernels->move(to, plan->period * size,
                                 first + dims_offset(dims, plan->row_rank - 1, cursor.index, table),
                                 last->stride[table], count, size);
        to += size;
    } while (cursor_step(&cursor, dims, plan->row_rank - 1));
    return chunk;
}

/* For the row at `index`, and `count` indices of its last loop from `at` on. */
static void aim_constants(const EpilogueRun *run, const int64_t *index, int64_t at, int64_t count) {
    const Epilogue *plan = run->plan;
    const LoopNest *nest = &plan->nest;
    const Dim *outer = nest->dims + plan->row_rank;
    for (int s = 0; s < plan->step_count; s++) {
        const Visit *visit = plan->steps[s].visit;
        if (!visit->form)
            continue;
        size_t table = visit_operand(visit);
        const uint8_t *first = visit->node->table.data +
                               (run->workspace->table_offsets[table] + nest->offset[table] +
                                dims_offset(outer, nest->rank - plan->row_rank, index, table) +
                                at * outer[-1].stride[table]);
        run->workspace->links[s].constant =
            plan->steps[s].variation == SPREAD ? spread_constant(run, visit, first, count) : first;
    }
}

/* ---- Steps ---- */

/* Into `dst`, or if that is NULL into a chunk. Returns where. */
static uint8_t *apply(const EpilogueRun *run, uint8_t *dst, const uint8_t *src, int64_t count,
                      Prefetcher *prefetcher) {
    const Epilogue *plan = run->plan;
    Workspace *workspace = run->workspace;
    uint8_t *to = dst ? dst : *run->chunks;
    /* A lone step is faster in its own kernel, but that cannot prefetch. */
    if (plan->is_chain && count >= CHAIN_ELEMENTS &&
        (plan->step_count > 1 || workspace->task->prefetch)) {
        workspace->kernels->chain(to, src, &run->chain, count, prefetcher);
        return to;
    }
    for (int s = 0; s < plan->step_count; s++, src = to) {
        to = s + 1 == plan->step_count && dst ? dst : run->chunks[s % 2];
        plan->steps[s].kernel(to, src, workspace->links[s].constant, count);
        prefetch_more(prefetcher, count * run->size[DST] / plan->step_count);
    }
    return to;
}

/* From a chunk to the destination. */
static void store_chunk(const EpilogueRun *run, uint8_t *dst, const uint8_t *chunk, int64_t count) {
    int64_t size = run->size[DST], step = run->plan->nest.dims->stride[DST];
    if (STEERS_CACHE && run->streams && step == size)
        stream_pieces(run->workspace, &(Pieces){dst, chunk, .count = 1, .bytes = count * size});
    else if (step == size)
        memcpy(dst, chunk, (size_t)(count * size));
    else
        run->workspace->kernels->move(dst, step, chunk, size, count, size);
}

/* For up to a chunk. */
static void run_chunk(const EpilogueRun *run, uint8_t *dst, const uint8_t *src, int64_t count) {
    Prefetcher *prefetcher = &run->workspace->prefetcher;
    if (run->streams)
        store_chunk(run, dst, apply(run, NULL, src, count, &IDLE_PREFETCHER), count);
    else if (run->plan->nest.dims->stride[DST] == run->size[DST])
        apply(run, dst, src, count, prefetcher);
    else
        store_chunk(run, dst, apply(run, NULL, src, count, prefetcher), count);
}

/* The chain streams whole lines from its registers, so it computes while they drain. The ends of
 * the row go through the write buffer, to be joined to their neighbours. */
static void stream_chain(const EpilogueRun *run, uint8_t *dst, const uint8_t *src, int64_t count) {
    Workspace *workspace = run->workspace;
    const int64_t *size = run->size;
    int64_t head = to_next_line(dst) / size[DST] + CHAIN_ELEMENTS;
    int64_t middle = (count - head - CHAIN_ELEMENTS) / CHAIN_ELEMENTS * CHAIN_ELEMENTS;
    int64_t done = head + middle;
    run_chunk(run, dst, src, head);
    workspace->kernels->stream_chain(dst + head * size[DST], src + head * size[SRC], &run->chain,
                                     middle, &workspace->prefetcher);
    write_buffer_skip(&workspace->write_buffer, middle * size[DST]);
    run_chunk(run, dst + done * size[DST], src + done * size[SRC], count - done);
}

/* The steps run once, and the result is repeated. */
static void fill_row(const EpilogueRun *run, uint8_t *dst, const uint8_t *src, int64_t count) {
    int64_t size = run->size[DST], some = min64(count, CHUNK_BYTES / size);
    uint8_t *chunk = apply(run, NULL, src, 1, &IDLE_PREFETCHER);
    repeat_bytes(chunk, size, some * size);
    for (int64_t at = 0; at < count; at += some)
        store_chunk(run, dst + at * run->plan->nest.dims->stride[DST], chunk,
                    min64(some, count - at));
}

/* The elements of a long row before its first whole line. Chains and casts align their own stores,
 * but the compiler's loops do not. */
INLINE int64_t head_of(const EpilogueRun *run, const uint8_t *dst) {
    const Epilogue *plan = run->plan;
    bool is_long =
        plan->row_rank == 1 && plan->nest.dims->count * run->size[DST] >= 2 * (int64_t)CHUNK_BYTES;
    return is_long ? to_next_line(dst) / run->size[DST] : 0;
}

INLINE void run_row(const EpilogueRun *run, uint8_t *dst, const uint8_t *src,
                    const int64_t *index) {
    const Epilogue *plan = run->plan;
    const Dim *last = &plan->nest.dims[plan->row_rank - 1];
    int64_t length = last->count * plan->period, size = run->size[DST];
    bool is_one_call = !plan->varies && plan->nest.dims->stride[DST] == size &&
                       (plan->is_chain ? length >= 4 * (int64_t)CHAIN_ELEMENTS
                                       : plan->step_count == 1 && !run->streams &&
                                             !run->workspace->task->prefetch);
    if (!plan->varies)
        aim_constants(run, index, 0, 0);
    if (plan->is_uniform) {
        fill_row(run, dst, src, length);
    } else if (is_one_call && !run->streams) {
        int64_t head = plan->step_count > 1 || plan->steps->visit->node->step == STEP_CAST
                           ? 0
                           : head_of(run, dst);
        if (head)
            apply(run, dst, src, head, &run->workspace->prefetcher);
        apply(run, dst + head * size, src + head * run->size[SRC], length - head,
              &run->workspace->prefetcher);
    } else if (STEERS_CACHE && is_one_call && into_line(dst) % size == 0) {
        stream_chain(run, dst, src, length);
    } else {
        int64_t head = run->streams || plan->is_chain ? 0 : head_of(run, dst);
        for (int64_t at = 0, count; at < last->count; at += count) {
            count = !at && head ? head : min64(last->count - at, plan->chunk);
            if (plan->varies)
                aim_constants(run, index, at, count);
            run_chunk(run, dst + at * last->stride[DST], src + at * last->stride[SRC],
                      count * plan->period);
        }
    }
}

void epilogue_run(Workspace *workspace, const Epilogue *plan) {
    const LoopNest *nest = &plan->nest;
    uint8_t *chunks = workspace->memory + workspace->task->workspace.scratch;
    EpilogueRun run = {workspace,
                       plan,
                       plan->chain,
                       {chunks, chunks + CHUNK_BYTES},
                       {nest->size, nest_element_size(nest, SRC)},
                       workspace->task->store == STORE_DIRECT};
    run.chain.links = workspace->links + plan->first_link;
    for (int s = 0; s < plan->step_count; s++) {
        const Node *node = plan->steps[s].visit->node;
        workspace->links[s] = (Link){
            node->dtype == RST_INT32 ? LINK_NEGATE : node->step, plan->steps[s].variation != SAME,
            plan->steps[s].is_clip ? plan->steps[s].bounds : node->table.data};
    }
    uint8_t *dst = nest_start(workspace, nest, DST), *src = nest_start(workspace, nest, SRC);
    Cursor cursor;
    cursor_start(&cursor, nest->rank - plan->row_rank);
    do
        run_row(&run, dst + cursor.offset[DST], src + cursor.offset[SRC], cursor.index);
    while (cursor_step(&cursor, nest->dims + plan->row_rank, nest->rank - plan->row_rank));
}
