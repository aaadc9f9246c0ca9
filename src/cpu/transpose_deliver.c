/* The ways in which a slab of a transpose reaches the destination. */
#include "cpu/transpose.h"

/* ---- From registers ---- */

/* The lines in which the columns hold the byte `at`. As prefetch_ends. */
static void prefetch_edge(const Rows *to, int64_t columns, ptrdiff_t at) {
    for (int64_t c = 0; c < columns; c++)
        prefetch((uintptr_t)(to->base + to->offsets[c] + at));
}

/* A short last strip joins the one before it: kernels are slow on less than a register tile. */
INLINE void run_strips(const Matrix *matrix, TransposeKernel *kernel, int64_t strip) {
    for (int64_t c = 0, count; matrix->rows && c < matrix->columns; c += count) {
        count = matrix->columns - c < 2 * strip ? matrix->columns - c : strip;
        Matrix part = matrix_part(*matrix, 0, matrix->rows, c, count);
        kernel(&part);
    }
}

/* A byte of each line. They are added up, so that the loads stay. */
static void load_lines(const Rows *rows, ptrdiff_t count, ptrdiff_t bytes) {
    unsigned sum = 0;
    for (ptrdiff_t r = 0; r < count; r++)
        for (ptrdiff_t at = 0; at < bytes; at += CACHE_LINE)
            sum += rows->base[rows->offsets[r] + at];
    volatile unsigned kept = sum;
    (void)kept;
}

/* Ordinary stores may overlap, so what lies before `first` or from `stop` on is made long enough
 * for vectors, if it is there at all. */
static void run_margins(const Matrix *matrix, const Transpose *plan, int64_t first, int64_t stop,
                        int64_t fewest) {
    int64_t above = first ? clamp64(first, fewest, matrix->rows) : 0;
    int64_t below = stop < matrix->rows ? clamp64(matrix->rows - stop, fewest, matrix->rows) : 0;
    for (int i = 0; i < 2; i++) {
        Matrix part = matrix_part(*matrix, i ? matrix->rows - below : 0, i ? below : above, 0,
                                  matrix->columns);
        run_strips(&part, plan->kernel, plan->strip);
    }
}

/* Where all columns lie alike in their lines, the first tells which rows make whole ones. */
static NOINLINE void run_lined_up(const Slab *slab) {
    const Transpose *plan = slab->task->detail;
    const Matrix *matrix = &slab->matrix;
    int64_t size = plan->size, line = CACHE_LINE / size;
    int64_t head = to_next_line(matrix->dst.base + *matrix->dst.offsets);
    bool possible = head % size == 0,
         streams = STEERS_CACHE && possible && plan->delivery == STREAMED;
    int64_t first = possible ? min64(head / size, matrix->rows) : 0;
    int64_t stop = streams ? matrix->rows - (matrix->rows - first) % line : matrix->rows;
    int64_t left =
        plan->lined_up[SRC] ? to_next_line(matrix->src.base + *matrix->src.offsets) / size : 0;
    left = matrix->columns - left < line || left * size < MAX_SIZED ? 0 : left;
    if (streams && first)
        prefetch_edge(&matrix->dst, matrix->columns, 0);
    if (stop < matrix->rows)
        prefetch_edge(&matrix->dst, matrix->columns, stop * size);

    TransposeKernel *kernel = streams ? slab->task->kernels->stream_transpose[size] : plan->kernel;
    for (int i = 0; i < 2; i++) {
        Matrix part = matrix_part(*matrix, first, stop - first, i ? left : 0,
                                  i ? matrix->columns - left : left);
        run_strips(&part, kernel, plan->strip);
    }
    run_margins(matrix, plan, first, stop, streams ? 0 : MAX_SIZED / size);
}

/* ---- In whole lines of long pieces ---- */

/* With a halo, a column leaves what lies before its first whole line to the tile above, and ends
 * its last line itself. Only the tiles at the ends of the columns are left with parts of lines. */
typedef struct {
    ptrdiff_t own, held; /* the bytes of a column without the halo, and with it */
    bool leaves_head, has_head, has_tail;
} Piece;

static Piece piece_of(const Slab *slab) {
    const Transpose *plan = slab->task->detail;
    const Rows *to = &slab->matrix.dst;
    Piece piece = {slab->own_rows * to->step, slab->matrix.rows * to->step,
                   plan->halo && !slab->is_top, true, true};
    if (plan->lined_up[DST]) {
        piece.has_head = to_next_line(to->base + *to->offsets);
        piece.has_tail = to_next_line(to->base + *to->offsets + piece.own);
    } else {
        piece.has_head = !piece.leaves_head;
        piece.has_tail = piece.held < piece.own + CACHE_LINE;
    }
    return piece;
}

INLINE Span piece_span(Piece piece, const uint8_t *dst) {
    return (Span){piece.leaves_head ? min64(to_next_line(dst), piece.held) : 0,
                  min64(piece.own + to_next_line(dst + piece.own), piece.held)};
}

INLINE void prefetch_piece(Piece piece, const uint8_t *dst) {
    if (piece.has_head && to_next_line(dst))
        prefetch((uintptr_t)dst);
    if (piece.has_tail && to_next_line(dst + piece.held))
        prefetch((uintptr_t)dst + (uintptr_t)piece.held);
}

/* Whole columns that lie end to end in the buffer. */
static void stream_packed(const Slab *slab, const Rows *to, const uint8_t *buffer, int64_t columns,
                          Lookahead *ahead) {
    int64_t height = slab->matrix.rows * slab->matrix.size;
    for (int64_t first = 0, stop; first < columns; first = stop) {
        for (stop = first + 1;
             stop < columns && to->offsets[stop] - to->offsets[stop - 1] == height;)
            stop++;
        slab->task->kernels->stream(to->base + to->offsets[first], buffer + first * height,
                                    (stop - first) * height, ahead);
    }
}

static void stream_through_steps(const Slab *slab, uint8_t *dst, const uint8_t *column, Span span,
                                 Lookahead *ahead) {
    const int64_t *size = slab->task->steps->size;
    int shift = __builtin_ctzll((uint64_t)size[DST]);
    int64_t first = (span.first + size[DST] - 1) >> shift,
            stop = (span.stop + size[DST] - 1) >> shift;
    stepper_stream(slab->stepper, dst + first * size[DST], column + first * size[SRC], stop - first,
                   ahead);
}

static NOINLINE void run_buffered(const Slab *slab) {
    const Transpose *plan = slab->task->detail;
    const Matrix *matrix = &slab->matrix;
    const Kernels *kernels = slab->task->kernels;
    _Alignas(CACHE_LINE) uint8_t buffer[STAGING_BYTES];
    ptrdiff_t offsets[WIDEST_STRIP];
    for (int64_t i = 0; i < plan->strip; i++)
        offsets[i] = i * plan->pitch;

    Piece piece = piece_of(slab);
    bool whole_lines = !piece.has_head && !piece.has_tail && piece.own % CACHE_LINE == 0;
    for (int64_t first = 0; first < matrix->columns; first += plan->strip) {
        Matrix part = matrix_part(*matrix, 0, matrix->rows, first,
                                  min64(plan->strip, matrix->columns - first));
        const Rows to = part.dst;
        for (int64_t c = 0; c < part.columns && !whole_lines;
             c += plan->packs ? max64(part.columns - 1, 1) : 1)
            prefetch_piece(piece, to.base + to.offsets[c]);
        part.dst = (Rows){buffer, offsets, plan->size};
        plan->kernel(&part);
        if (plan->packs) {
            stream_packed(slab, &to, buffer, part.columns, part.ahead);
            continue;
        }
        if (whole_lines && !slab->stepper) {
            kernels->stream_rows(&to, &part.dst, part.columns, piece.own, part.ahead);
            continue;
        }
        for (int64_t c = 0; c < part.columns; c++) {
            uint8_t *dst = to.base + to.offsets[c];
            Span span = piece_span(piece, dst);
            if (slab->stepper)
                stream_through_steps(slab, dst, buffer + offsets[c], span, part.ahead);
            else
                kernels->stream(dst + span.first, buffer + offsets[c] + span.first,
                                span.stop - span.first, part.ahead);
        }
    }
}

static NOINLINE void run_joined(const Slab *slab) {
    const Matrix *matrix = &slab->matrix;
    Piece piece = piece_of(slab);
    Rows from = matrix->src;
    for (int64_t c = 0; c < matrix->columns; c++, from.base += from.step) {
        uint8_t *dst = matrix->dst.base + matrix->dst.offsets[c];
        if (c + 1 < matrix->columns)
            prefetch_piece(piece, matrix->dst.base + matrix->dst.offsets[c + 1]);
        slab->task->kernels->stream_joined(dst, &from, matrix->size, piece_span(piece, dst),
                                           matrix->ahead);
    }
}

void transpose_deliver(const Slab *slab) {
    const Transpose *plan = slab->task->detail;
    const Matrix *matrix = &slab->matrix;
    if (!STEERS_CACHE && plan->prefetching == BY_LOADS) {
        load_lines(&matrix->src, matrix->rows, matrix->columns * matrix->size);
        load_lines(&matrix->dst, matrix->columns, matrix->rows * matrix->size);
    }
    if (STEERS_CACHE && plan->delivery == BUFFERED)
        run_buffered(slab);
    else if (STEERS_CACHE && plan->delivery == JOINED)
        run_joined(slab);
    else if (plan->lined_up[DST])
        run_lined_up(slab);
    else
        run_strips(matrix, plan->kernel, plan->strip);
}
