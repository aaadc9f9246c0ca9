/* The body that transposes with plain stores, block by block. */
#include "cpu/exec/workspace.h"

/* A short last strip joins the one before it: kernels are slow on less than a register tile. */
static void run_strips(const Matrix *matrix, const Transpose *plan) {
    for (int64_t c = 0, count; matrix->rows && c < matrix->columns; c += count) {
        count = matrix->columns - c < 2 * plan->strip_columns ? matrix->columns - c
                                                              : plan->strip_columns;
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
                     plan->diagonal};
    LoopCursor cursor;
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
