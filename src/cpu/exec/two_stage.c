/* The body that transposes twice, through a buffer. */
#include "cpu/exec/workspace.h"

static void next_cell(const TwoStage *plan, LoopCursor *cursor) {
    for (int i = 0; i < plan->rank; i++) {
        const CellLoop *loop = &plan->loops[i];
        int64_t index = ++cursor->index[i];
        bool wraps = index == loop->count;
        for (End end = DST; end <= SRC; end++)
            cursor->offset[end] +=
                wraps ? loop->back[end] - (index - 1) * loop->stride[end]
                      : loop->stride[end] - (index + 1 == loop->count ? loop->back[end] : 0);
        if (!wraps)
            return;
        cursor->index[i] = 0;
    }
}

void two_stage_run(Workspace *workspace, const Body *body) {
    const TwoStage *plan = body->two_stage;
    const CellRuns *in = &plan->runs[SRC], *out = &plan->runs[DST];
    int64_t size = plan->size;
    TransposeKernel *kernel = workspace->kernels->transpose[size_slot(size)];
    uint8_t *dst = nest_start(workspace, body->group.members, DST);
    uint8_t *src = nest_start(workspace, body->group.members, SRC);
    uint8_t *buffer = workspace->memory + workspace->task->workspace.scratch;
    ptrdiff_t cells[2][MAX_CELLS];
    LoopCursor cursor;
    cursor_start(&cursor, plan->rank);
    for (int64_t left = plan->cells, count; left; left -= count) {
        count = min64(left, plan->batch);
        for (int64_t i = 0; i < count; i++, next_cell(plan, &cursor))
            for (End end = DST; end <= SRC; end++)
                cells[end][i] = cursor.offset[end];
        for (int64_t i = 0; i < in->count; i++)
            kernel(&(Matrix){{buffer, in->row + i * in->length, size},
                             {src + in->start[i], cells[SRC], size},
                             count,
                             in->length,
                             size,
                             .prefetcher = &workspace->prefetcher});
        for (int64_t i = 0; i < out->count; i++)
            kernel(&(Matrix){{dst + out->start[i], cells[DST], size},
                             {buffer, out->row + i * out->length, size},
                             out->length,
                             count,
                             size,
                             .prefetcher = &workspace->prefetcher});
    }
}
