/* The body that transposes from registers into the write buffer. */
#include "cpu/exec/workspace.h"

/* Whether the slots hold the runs that the columns continue. If `assigns`, they do afterwards. */
INLINE bool match_slots(WriteBuffer *buffer, const StreamedTranspose *plan, uint8_t *dst,
                        bool assigns) {
    const Dim *dims = plan->sides[SRC];
    uint8_t **end = buffer->ends;
    LoopCursor cursor;
    cursor_start(&cursor, plan->side_ranks[SRC] - 1);
    do {
        uint8_t *first = dst + cursor.offset[DST];
        for (int64_t c = 0, count = dims->count, step = dims->stride[DST]; c < count; c++, end++) {
            if (assigns)
                *end = first + c * step;
            else if (*end != first + c * step)
                return false;
        }
    } while (cursor_step(&cursor, dims + 1, plan->side_ranks[SRC] - 1));
    return true;
}

/* For a destination whose elements straddle words, which the kernel cannot join. */
static void transpose_plainly(Workspace *workspace, const StreamedMatrix *matrix, int64_t size) {
    WriteBuffer *buffer = &workspace->write_buffer;
    for (int64_t c = 0; c < matrix->columns; c++) {
        workspace->kernels->transpose_strided(
            &(Matrix){{buffer->ends[c], &(ptrdiff_t){0}, size},
                      {(uint8_t *)matrix->src + c * size, matrix->offsets, size},
                      matrix->rows,
                      1,
                      size,
                      .prefetcher = &workspace->prefetcher});
        buffer->ends[c] = NULL;
    }
}

void streamed_transpose_run(Workspace *workspace, const Body *body) {
    const StreamedTranspose *plan = body->streamed;
    const LoopNest *nest = body->group.members;
    WriteBuffer *buffer = &workspace->write_buffer;
    uint8_t *dst = nest_start(workspace, nest, DST) + plan->origin[DST];
    uint8_t *src = nest_start(workspace, nest, SRC) + plan->origin[SRC];
    int64_t size = nest->size;
    ptrdiff_t *rows = workspace->band_rows;
    dims_offsets(rows, plan->rows, plan->sides[DST], plan->side_ranks[DST], SRC);

    StreamedMatrix matrix = {.offsets = rows,
                             .rows = plan->rows,
                             .columns = plan->columns,
                             .bands = plan->bands,
                             .neighbour = plan->neighbour,
                             .rows_touch = plan->rows_touch,
                             .is_near = workspace->task->prefetches_near,
                             .is_lined_up = plan->is_lined_up,
                             .rows_ahead = plan->rows_ahead,
                             .ahead = plan->ahead};
    LoopCursor cursor;
    cursor_start(&cursor, plan->rank);
    for (bool is_last = false; !is_last;) {
        uint8_t *to = dst + cursor.offset[DST];
        matrix.src = src + cursor.offset[SRC];
        is_last = !cursor_step(&cursor, plan->loops, plan->rank);
        uintptr_t next =
            is_last ? workspace->next_source + (uintptr_t)(nest->offset[SRC] + plan->origin[SRC])
                    : (uintptr_t)(src + cursor.offset[SRC]);
        for (int64_t r = 0; r < plan->later_rows; r++)
            rows[plan->rows + r] = (ptrdiff_t)(next - (uintptr_t)matrix.src + (uintptr_t)rows[r]);
        if ((matrix.starts_runs = !match_slots(buffer, plan, to, false))) {
            workspace->kernels->flush(buffer);
            match_slots(buffer, plan, to, true);
        }
        if (size >= 4 && into_line(to) % 4)
            transpose_plainly(workspace, &matrix, size);
        else
            workspace->kernels->stream_transpose[size](&matrix, buffer);
    }
}
