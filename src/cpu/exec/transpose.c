/* The bodies that transpose. */
#include "cpu/exec/workspace.h"

/* ---- In one stage ---- */

/* A short last strip joins the one before it: kernels are slow on less than a register tile. */
static void run_strips(const Matrix *matrix, const Transpose *plan) {
    for (int64_t c = 0, count; matrix->rows && c < matrix->columns; c += count) {
        count = matrix->columns - c < 2 * plan->strip ? matrix->columns - c : plan->strip;
        Matrix part = matrix_part(*matrix, 0, matrix->rows, c, count);
        plan->kernel(&part);
    }
}

/* Where all columns lie alike in their lines, the first tells which rows make whole ones, and so
 * for the rows. Stores may overlap, so the rows above those are made enough for vectors. */
static void run_lined_up(const Matrix *matrix, const Transpose *plan) {
    int64_t size = matrix->size, head = to_next_line(matrix->dst.base + *matrix->dst.offsets);
    int64_t top = head % size ? 0 : min64(head / size, matrix->rows);
    int64_t left = plan->sides[SRC].is_lined_up
                       ? to_next_line(matrix->src.base + *matrix->src.offsets) / size
                       : 0;
    left = (matrix->columns - left) * size < CACHE_LINE || left * size < MAX_SIZED ? 0 : left;
    const Matrix parts[] = {
        matrix_part(*matrix, 0, top ? clamp64(top, MAX_SIZED / size, matrix->rows) : 0, 0,
                    matrix->columns),
        matrix_part(*matrix, top, matrix->rows - top, 0, left),
        matrix_part(*matrix, top, matrix->rows - top, left, matrix->columns - left)};
    for (int i = 0; i < COUNT_OF(parts); i++)
        run_strips(&parts[i], plan);
}

/* Where the block that starts at `first` stops. The edges of blocks shift onto cache lines. */
static int64_t block_stop(const BlockedSide *side, const uint8_t *origin, int64_t first) {
    int64_t shift = side->is_lined_up && !first ? to_next_line(origin) / side->step : 0;
    return min64(first + shift + side->block, side->count);
}

/* How the elements of one side, from `first` on, lie at its other end. `members` is the table for a
 * side that has none. */
static Rows side_rows(const BlockedSide *side, int64_t first, uint8_t *base, int64_t step,
                      const ptrdiff_t *members) {
    if (!side->offsets)
        return (Rows){base, members + first, step};
    int64_t periods = side->period == 1 ? first : first / side->period;
    return (Rows){base + periods * side->stride, side->offsets + first - periods * side->period,
                  step};
}

static void run_blocks(Matrix *matrix, const Transpose *plan, const ptrdiff_t *members) {
    const BlockedSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    uint8_t *dst = matrix->dst.base, *src = matrix->src.base;
    for (int64_t c = 0, right; c < columns->count; c = right) {
        right = block_stop(columns, src, c);
        for (int64_t r = 0, bottom; r < rows->count; r = bottom) {
            bottom = block_stop(rows, dst, r);
            matrix->dst = side_rows(columns, c, dst + r * rows->step, rows->step, members);
            matrix->src = side_rows(rows, r, src + c * columns->step, columns->step, members);
            matrix->rows = bottom - r;
            matrix->columns = right - c;
            (rows->is_lined_up ? run_lined_up : run_strips)(matrix, plan);
        }
    }
}

void transpose_run(Workspace *workspace, const Body *body) {
    const Transpose *plan = body->transpose;
    const BlockedSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    Group group = body->group;
    uint8_t *dst = nest_start(workspace, group.members, DST) + plan->origin[DST];
    uint8_t *src = nest_start(workspace, group.members, SRC) + plan->origin[SRC];

    /* Members are in buffers of their own, so their table is made here. */
    ptrdiff_t members[MAX_MEMBERS];
    End own = other_end(group.shared);
    for (int m = 0; group.count > 1 && m < group.count; m++)
        members[m] = (ptrdiff_t)((uintptr_t)nest_start(workspace, &group.members[m], own) -
                                 (uintptr_t)nest_start(workspace, group.members, own));

    Matrix matrix = {{dst, columns->offsets, rows->step},
                     {src, rows->offsets, columns->step},
                     rows->count,
                     columns->count,
                     group.members->size,
                     &workspace->prefetcher,
                     plan->diagonal,
                     plan->reach};
    Cursor cursor;
    cursor_start(&cursor, plan->rank);
    do {
        matrix.dst.base = dst + cursor.offset[DST];
        matrix.src.base = src + cursor.offset[SRC];
        if (plan->is_small)
            plan->kernel(&matrix);
        else
            run_blocks(&matrix, plan, members);
    } while (cursor_step(&cursor, plan->loops, plan->rank));
}

/* ---- Streamed ---- */

/* Whether the slots hold the runs that the columns continue. If `assigns`, they do afterwards. */
INLINE bool match_slots(WriteBuffer *buffer, const StreamedTranspose *plan, uint8_t *dst,
                        bool assigns) {
    const Dim *dims = plan->sides[SRC];
    uint8_t **end = buffer->ends;
    Cursor cursor;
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
    int64_t size = nest->size, side = CACHE_LINE / size;
    ptrdiff_t *rows = workspace->footprint.rows;
    dims_offsets(rows, plan->rows, plan->sides[DST], plan->side_ranks[DST], SRC);

    StreamedMatrix matrix = {.offsets = rows,
                             .rows = plan->rows,
                             .columns = plan->columns,
                             .bands = plan->bands,
                             .is_lined_up = plan->is_lined_up,
                             .reach = min64(plan->reach, plan->columns * size)};
    Cursor cursor;
    cursor_start(&cursor, plan->rank);
    for (bool is_last = false; !is_last;) {
        uint8_t *to = dst + cursor.offset[DST];
        matrix.src = src + cursor.offset[SRC];
        is_last = !cursor_step(&cursor, plan->loops, plan->rank);
        uintptr_t next =
            is_last ? workspace->next_source + (uintptr_t)src -
                          (uintptr_t)nest_start(workspace, workspace->task->areas[SRC], SRC)
                    : (uintptr_t)(src + cursor.offset[SRC]);
        for (int64_t r = 0; r < (plan->bands + 1) * side; r++)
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

/* ---- In two ---- */

static void next_cell(const TwoStage *plan, Cursor *cursor) {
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
    Cursor cursor;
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
