/* Choosing the cell of a two-stage transpose, and making its tables. */
#include "cpu/plan/bodies/body.h"
#include "cpu/plan/bodies/cost.h"
#include "cpu/plan/loops/box.h"

enum { LARGEST_CELL = 256, VECTOR_BYTES = 32 }; /* the first in elements */

/* Elements of odd sizes are taken apart, since nothing here minds one more loop. */
typedef struct {
    Dim dims[MAX_DIMS];
    LoopBox cell;
    int64_t size, cells, batch, length[2];
} CellChoice;

/* The elements of a cell's first run at one end, which must have no gaps. */
static int64_t run_length(const CellChoice *choice, End end) {
    const LoopBox *cell = &choice->cell;
    int64_t length = 1;
    for (int place = 0; place < cell->rank; place++) {
        int i = cell->order[end][place];
        if (abs64(cell->dims[i].stride[end]) != length * choice->size)
            break;
        length *= cell->extents[i];
        if (cell->extents[i] < cell->dims[i].count)
            break;
    }
    return length;
}

/* Covers at least the nearest `elements` at one end, in equal blocks that nearly divide a loop. */
static void cover(LoopBox *cell, End end, int64_t elements) {
    for (int place = 0; place < cell->rank && elements > 1; place++) {
        int i = cell->order[end][place];
        int64_t count = cell->dims[i].count;
        cell->extents[i] = max64(cell->extents[i], ceil_div(count, max64(count / elements, 1)));
        elements = ceil_div(elements, count);
    }
}

/* Gives the cost with a cell that covers some bytes at each end. */
static int64_t try_cell(CellChoice *choice, const int64_t bytes[2], const Planner *planner) {
    enum { CELL_CYCLES = 4 };
    LoopBox *cell = &choice->cell;
    int64_t size = choice->size;
    for (int i = 0; i < cell->rank; i++)
        cell->extents[i] = 1;
    for (End end = DST; end <= SRC; end++)
        cover(cell, end, ceil_div(bytes[end], size));
    int64_t elements = box_elements(cell);
    if (elements > min64(LARGEST_CELL, TWO_STAGE_BYTES / size))
        return IMPOSSIBLE;

    choice->cells = 1;
    for (int i = 0; i < cell->rank; i++)
        choice->cells *= ceil_div(cell->dims[i].count, cell->extents[i]);
    int64_t most = min64(TWO_STAGE_BYTES / size / elements, MAX_CELLS);
    int64_t vector = clamp64(VECTOR_BYTES / size, 1, most);
    int64_t batch = ceil_div(choice->cells, ceil_div(choice->cells, most - most % vector));
    choice->batch = ceil_div(batch, vector) * vector;
    for (End end = DST; end <= SRC; end++)
        choice->length[end] = run_length(choice, end);

    int64_t cost = matrix_cost(batch, choice->length[SRC], size, &planner->machine->kernels) +
                   matrix_cost(choice->length[DST], batch, size, &planner->machine->kernels) +
                   (int64_t)CELL_CYCLES * KIB / (elements * size);
    for (int i = 0; i < cell->rank; i++) { /* what overlaps is moved twice */
        int64_t count = min64(cell->dims[i].count, KIB);
        cost = cost * ceil_div(count, cell->extents[i]) * cell->extents[i] / count;
    }
    return cost;
}

static int64_t choose(CellChoice *choice, const LoopNest *nest, const Planner *planner) {
    static const int64_t runs[][2] = {{128, 128}, {64, 64}, {64, 16}, {32, 32}, {32, 16},
                                      {16, 16},   {16, 8},  {8, 16},  {8, 8}};
    int64_t size = choice->size = nest->size < 8 ? nest->size & -nest->size : nest->size;
    int rank = size < nest->size;
    choice->dims[0] = (Dim){nest->size / size, {size, size}};
    for (int i = 0; i < nest->rank; i++)
        choice->dims[rank++] = nest->dims[i];
    box_init(&choice->cell, choice->dims, rank);
    if (nest->rank >= RST_MAX_RANK - 1)
        return IMPOSSIBLE;

    int64_t least = IMPOSSIBLE;
    int best = 0;
    for (int i = 0; i < COUNT_OF(runs); i++) {
        int64_t cost = try_cell(choice, runs[i], planner);
        best = cost < least ? i : best;
        least = min64(least, cost);
    }
    return try_cell(choice, runs[best], planner);
}

int64_t two_stage_cost(const LoopNest *nest, const Planner *planner) {
    CellChoice choice;
    return planner->is_frugal ? IMPOSSIBLE : choose(&choice, nest, planner);
}

/* Each loop of the cell gets its stride in the buffer, in place of that at the other end. */
static bool runs_init(CellRuns *runs, const CellChoice *choice, End end, Arena *arena) {
    const LoopBox *cell = &choice->cell;
    int64_t elements = box_elements(cell), pitch[MAX_DIMS], origin[OPERANDS] = {0};
    for (int64_t i = 0, stride = choice->batch * choice->size; i < cell->rank;
         stride *= cell->extents[i++])
        pitch[i] = stride;
    Dim dims[MAX_DIMS];
    int inside = 0;
    for (int place = 0; place < cell->rank; place++) {
        int i = cell->order[end][place];
        dims[place] = dim_scaled(&cell->dims[i], cell->extents[i], 1);
        dims[place].stride[other_end(end)] = pitch[i];
        if (dims[place].stride[end] < 0)
            dim_reverse(&dims[place], origin);
        inside += dims_items(dims, place) < choice->length[end];
    }
    int64_t count = elements / choice->length[end];
    ptrdiff_t *row = ARENA_NEW(arena, ptrdiff_t, elements + count);
    if (!row)
        return false;
    ptrdiff_t *start = row + elements;
    dims_offsets(row, elements, dims, cell->rank, other_end(end));
    dims_offsets(start, count, dims + inside, cell->rank - inside, end);
    for (int64_t i = 0; i < elements + count; i++)
        row[i] += origin[i < elements ? other_end(end) : end];
    *runs = (CellRuns){choice->length[end], count, start, row};
    return true;
}

/* In the destination's order, so that neighbouring cells fill its lines. */
static bool loops_init(TwoStage *plan, const LoopBox *cell, Arena *arena) {
    CellLoop *loops = ARENA_NEW(arena, CellLoop, cell->rank);
    plan->loops = loops;
    for (int i = 0; loops && i < cell->rank; i++) {
        const Dim *dim = &cell->dims[i];
        int64_t extent = cell->extents[i], count = ceil_div(dim->count, extent);
        if (count == 1)
            continue;
        CellLoop *loop = &loops[plan->rank++];
        loop->count = count;
        for (End end = DST; end <= SRC; end++) {
            loop->stride[end] = extent * dim->stride[end];
            loop->back[end] = (count * extent - dim->count) * dim->stride[end];
        }
    }
    return loops != NULL;
}

const TwoStage *two_stage_plan(const LoopNest *nest, const Planner *planner) {
    Arena *arena = planner->arena;
    CellChoice choice;
    choose(&choice, nest, planner);
    TwoStage *plan = ARENA_NEW(arena, TwoStage, 1);
    if (!plan)
        return NULL;
    *plan = (TwoStage){.size = choice.size, .cells = choice.cells, .batch = choice.batch};
    return loops_init(plan, &choice.cell, arena) &&
                   runs_init(&plan->runs[DST], &choice, DST, arena) &&
                   runs_init(&plan->runs[SRC], &choice, SRC, arena)
               ? plan
               : NULL;
}
