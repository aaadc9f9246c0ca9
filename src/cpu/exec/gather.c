/* The body whose source moves by the indices of takes. A take whose index stays the same along a
 * row shifts the row; one whose index changes picks each element. */
#include "cpu/exec/workspace.h"

/* The indices of one take, for the block of rows at `index`. */
static Indices indices_of(const Workspace *workspace, const LoopNest *nest, const Visit *take,
                          int lookup, const int64_t *index, int rank) {
    const Region *region = nest->region;
    const Node *node = take->node;
    const Loop *loop = region_loop(region, region->route.lookups - 1 - lookup);
    IndexArray array = node->table.data ? resolved_indices((const int64_t *)node->table.data)
                                        : workspace->buffers->indices[node->take.slot];
    Indices indices = {.data = array.data,
                       .width = array.width,
                       .is_signed = array.is_signed,
                       .has_negatives = array.has_negatives,
                       .is_partial = workspace->buffers->job->reader != NULL,
                       .extent = loop->count,
                       .scale = loop->stride[region_source_form(region)]};
    if (take->form) {
        size_t table = visit_operand(take);
        uintptr_t tile = workspace->anchors[nest->anchor[TABLE_ANCHORS] + table - FIRST_TABLE];
        indices.data += ((intptr_t)tile + nest->offset[table] +
                         dims_offset(nest->dims + rank, nest->rank - rank, index, table)) *
                        array.width;
        indices.step = nest->dims[0].stride[table] * array.width;
        indices.pitch = rank > 1 ? nest->dims[1].stride[table] * array.width : 0;
    }
    return indices;
}

int64_t gather_offset(const Workspace *workspace, const LoopNest *nest, const int64_t *index) {
    int64_t offset = 0;
    int lookup = 0;
    for (const Visit *take = nest->region->route.takes; take; take = take->next) {
        Indices indices = indices_of(workspace, nest, take, lookup++, index, 0);
        offset += indices_offset(&indices, 0);
    }
    return offset;
}

/* ---- A table in registers ---- */

enum { LOOKUP_CHUNK = 1024, MAX_TABLE_PLANES = 4 };

/* The elements of the table that indices without a negative one can pick. */
static ptrdiff_t reach_of(const Indices *indices) {
    return (ptrdiff_t)min64((int64_t)indices_limit(indices), indices->width == 1 ? 256 : INT32_MAX);
}

/* The row must be long enough to pay for loading the table. */
static bool fits_registers(const Gather *gather, const Kernels *kernels) {
    const Indices *indices = &gather->indices;
    ptrdiff_t reach = reach_of(indices);
    return reach <= MAX_BYTE_TABLE && gather->size <= MAX_TABLE_PLANES &&
           reach * gather->size <= kernels->register_table && !indices->has_negatives &&
           !indices->is_partial &&
           gather->block.count >= FEWEST_LOOKED_UP + 2 * reach * gather->size &&
           indices->step == indices->width && !gather->src_step && gather->dst_step == gather->size;
}

/* Each byte of an element has a table of its own, and their results are interleaved. */
static NOINLINE void look_up_row(const Gather *row, const Kernels *kernels) {
    static const Number of_width[] = {[2] = NUMBER_U16, [4] = NUMBER_U32, [8] = NUMBER_U64};
    const Indices *indices = &row->indices;
    ptrdiff_t size = row->size;
    uint8_t tables[MAX_TABLE_PLANES][MAX_BYTE_TABLE] = {{0}};
    _Alignas(CACHE_LINE) uint8_t bytes[LOOKUP_CHUNK], results[MAX_TABLE_PLANES][LOOKUP_CHUNK];
    for (ptrdiff_t p = 0; p < size; p++)
        kernels->move(tables[p], 1, row->src + p, indices->scale, reach_of(indices), 1);
    ptrdiff_t most = size == 1 && indices->width == 1 ? row->block.count : LOOKUP_CHUNK;
    for (ptrdiff_t at = 0, count; at < row->block.count; at += count) {
        ptrdiff_t left = row->block.count - at;
        count = left <= most ? left : min64(most, left - FEWEST_LOOKED_UP);
        const uint8_t *given = indices->data + at * indices->width;
        if (indices->width > 1)
            kernels->cast[of_width[indices->width]][NUMBER_U8](bytes, given, NULL, count);
        uint8_t *planes[MAX_TABLE_PLANES];
        for (ptrdiff_t p = 0; p < size; p++) {
            planes[p] = size == 1 ? row->dst + at : results[p];
            kernels->look_up(planes[p], indices->width > 1 ? bytes : given, count, tables[p],
                             reach_of(indices));
        }
        if (size > 1)
            kernels->interleave[1][size](row->dst + at * size, planes,
                                         &(Block){count, 1, .prefetcher = row->block.prefetcher},
                                         false, (int)size, 1);
    }
}

/* ---- Rows ---- */

static void stream_row(Workspace *workspace, const Gather *row) {
    for (ptrdiff_t i = 0; i < row->block.count; i++)
        workspace->kernels->join(&workspace->write_buffer, row->dst + i * row->dst_step,
                                 &(Part){gather_source(row, i), .bytes = row->size}, 1,
                                 &(Block){1, 1, .prefetcher = &workspace->prefetcher});
}

static void run_block(Workspace *workspace, const Gather *gather) {
    const Kernels *kernels = workspace->kernels;
    const Task *task = workspace->task;
    bool streams = STEERS_CACHE && task->store == STORE_DIRECT && !task->epilogue_count &&
                   gather->size >= CACHE_LINE;
    const Indices *indices = &gather->indices;
    if (!streams && !indices->step && !indices->pitch) {
        kernels->move_rows(gather->dst, gather->dst_step, gather->src + indices_offset(indices, 0),
                           gather->src_step, &gather->block, gather->size);
        return;
    }
    bool is_shifted = !indices->step;
    if (!streams && !is_shifted && !fits_registers(gather, kernels)) {
        if (!(task->gathers_in_hardware && kernels->hardware_gather &&
              kernels->hardware_gather(gather)))
            kernels->gather(gather);
        return;
    }
    for (ptrdiff_t r = 0; r < gather->block.rows; r++) {
        Gather row = gather_row(*gather, r);
        if (streams)
            stream_row(workspace, &row);
        else if (is_shifted)
            kernels->move(row.dst, row.dst_step, row.src + indices_offset(&row.indices, 0),
                          row.src_step, row.block.count, row.size);
        else
            look_up_row(&row, kernels);
    }
}

void gather_by_bytes(Workspace *workspace, uint8_t *dst, const uint8_t *table, int64_t size,
                     const uint8_t *bytes, int64_t count) {
    Indices indices = {bytes, .step = 1, .width = 1, .extent = MAX_BYTE_TABLE, .scale = size};
    Block block = {count, 1, .prefetcher = &workspace->prefetcher};
    run_block(workspace, &(Gather){dst, table, size, 0, size, block, indices});
}

/* For a row whose elements several takes pick together. */
static void move_each(const Kernels *kernels, const Gather *row, const Indices *pickers,
                      int count) {
    for (ptrdiff_t i = 0; i < row->block.count; i++) {
        ptrdiff_t from = i * row->src_step;
        for (int p = 0; p < count; p++)
            from += indices_offset(&pickers[p], i);
        kernels->move(row->dst + i * row->dst_step, 0, row->src + from, 0, 1, row->size);
    }
}

/* A kernel follows one take. It gets many rows at a time, unless several takes move among them. */
static int block_rank(const LoopNest *nest) {
    int moving = 0;
    for (const Visit *take = nest->region->route.takes; nest->rank > 1 && take; take = take->next)
        moving += take->form && (nest->dims[0].stride[visit_operand(take)] ||
                                 nest->dims[1].stride[visit_operand(take)]);
    return nest->rank > 1 && moving <= 1 ? 2 : 1;
}

void gather_run(Workspace *workspace, const Body *body) {
    const LoopNest *nest = body->group.members;
    const Route *route = &nest->region->route;
    const Dim *row = nest->dims;
    uint8_t *dst = nest_start(workspace, nest, DST), *src = nest_start(workspace, nest, SRC);
    int rank = block_rank(nest);
    Gather gather = {.dst_step = row->stride[DST],
                     .src_step = row->stride[SRC],
                     .size = nest->size,
                     .block = dims_block(row, rank, &workspace->prefetcher)};
    LoopCursor cursor;
    cursor_start(&cursor, nest->rank - rank);
    do {
        gather.dst = dst + cursor.offset[DST];
        gather.src = src + cursor.offset[SRC];
        Indices pickers[MAX_LOOKUPS];
        int count = 0, lookup = 0;
        for (const Visit *take = route->takes; take; take = take->next) {
            pickers[count] = indices_of(workspace, nest, take, lookup++, cursor.index, rank);
            if (pickers[count].step || pickers[count].pitch || !(count || take->next))
                gather.indices = pickers[count++];
            else
                gather.src += indices_offset(&pickers[count], 0);
        }
        if (count == 1)
            run_block(workspace, &gather);
        else
            move_each(workspace->kernels, &gather, pickers, count);
    } while (cursor_step(&cursor, row + rank, nest->rank - rank));
}
