/* The body whose source moves by the indices of takes. A take whose index stays the same along a
 * row shifts the row; one whose index changes picks each element. */
#include "cpu/exec/workspace.h"

/* The indices of one take along the row at `index`. */
static Indices indices_of(const Workspace *workspace, const LoopNest *nest, const Visit *take,
                          int lookup, const int64_t *index) {
    const Region *region = nest->region;
    const Loop *loop = region_loop(region, region->route.lookups - 1 - lookup);
    Indices indices = {take_indices(take->node, workspace->buffers->indices), 0,
                       loop->stride[region_source_form(region)]};
    if (take->form) {
        size_t table = visit_operand(take);
        indices.entries += workspace->table_offsets[table] + nest->offset[table] +
                           dims_offset(nest->dims + 1, nest->rank - 1, index, table);
        indices.step = nest->dims->stride[table];
    }
    return indices;
}

static void run_row(Workspace *workspace, const LoopNest *nest, uint8_t *dst, const uint8_t *src,
                    const int64_t *index) {
    const Dim *row = nest->dims;
    Indices pickers[MAX_LOOKUPS];
    int count = 0, lookup = 0;
    int64_t shift = 0;
    for (const Visit *take = nest->region->route.takes; take; take = take->next) {
        pickers[count] = indices_of(workspace, nest, take, lookup++, index);
        if (pickers[count].step)
            count++;
        else
            shift += *pickers[count].entries * pickers[count].scale;
    }

    const Kernels *kernels = workspace->kernels;
    const Task *task = workspace->task;
    bool streams = STEERS_CACHE && task->store == STORE_DIRECT && !task->group.members->steps &&
                   nest->size >= CACHE_LINE;
    if (count == 0 && !streams) {
        kernels->move(dst, row->stride[DST], src + shift, row->stride[SRC], row->count, nest->size);
        return;
    }
    if (count == 1 && !streams) {
        kernels->gather(dst, row->stride[DST], src + shift, row->stride[SRC], pickers, row->count,
                        nest->size);
        return;
    }
    for (int64_t i = 0; i < row->count; i++) {
        int64_t from = shift + i * row->stride[SRC];
        for (const Indices *picker = pickers; picker < pickers + count; picker++)
            from += picker->entries[i * picker->step] * picker->scale;
        uint8_t *to = dst + i * row->stride[DST];
        if (streams)
            kernels->join(&workspace->write_buffer, to, &(Part){src + from, .bytes = nest->size}, 1,
                          &(Block){1, 1, .prefetcher = &workspace->prefetcher});
        else
            kernels->move(to, 0, src + from, 0, 1, nest->size);
    }
}

void gather_run(Workspace *workspace, const Body *body) {
    const LoopNest *nest = body->group.members;
    uint8_t *dst = nest_start(workspace, nest, DST), *src = nest_start(workspace, nest, SRC);
    Cursor cursor;
    cursor_start(&cursor, nest->rank - 1);
    do
        run_row(workspace, nest, dst + cursor.offset[DST], src + cursor.offset[SRC], cursor.index);
    while (cursor_step(&cursor, nest->dims + 1, nest->rank - 1));
}
