/* Taking a permutation of a tensor's bytes apart into phases. */
#include "cpu/in_place/phases.h"

enum {
    MAX_PHASES = 64,
    PANEL_ELEMENT = 1024, /* bytes: elements this long move fast in any order */
};

/* A unit has at least `whole` loops, and more while it is no larger than `bytes`. */
static Phase *add_phase(PhaseList *phases, PhaseKind kind, const ByteNest *nest, int whole,
                        int64_t bytes) {
    if (phases->count == MAX_PHASES || nest->rank > MAX_BYTE_NEST_RANK + 1 ||
        !(phases->items = arena_grow(phases->arena, phases->items, phases->count, sizeof(Phase))))
        return NULL;
    Phase *phase = &phases->items[phases->count++];
    *phase = (Phase){.kind = kind, .nest = *nest};
    phase->units = partition_nest(&phase->nest, whole, bytes);
    return phase;
}

static bool set_buffer(PhaseList *phases, Phase *phase, int64_t bytes) {
    if (phase)
        phases->buffer = max64(phases->buffer, phase->buffer = bytes);
    return phase != NULL;
}

static int64_t unit_bytes(const Phase *phase) {
    return phase ? dims_items(phase->nest.dims, phase->units.whole) * phase->units.extent : 0;
}

/* The loops up to the last whose ends differ. The others lead from one slab to the next. */
static int slab_rank(const ByteNest *nest) {
    int rank = nest->rank;
    while (rank && nest->dims[rank - 1].stride[DST] == nest->dims[rank - 1].stride[SRC])
        rank--;
    return rank;
}

static int64_t slab_bytes(const ByteNest *nest) {
    return dims_items(nest->dims, slab_rank(nest));
}

static bool add_slabs(PhaseList *phases, const ByteNest *nest) {
    Phase *phase = add_phase(phases, PHASE_SLABS, nest, slab_rank(nest), phases->chunk);
    return set_buffer(phases, phase, unit_bytes(phase));
}

/* ---- Flips ---- */

/* The halves of the last flipped loop change places, which leaves its middle if it has one. */
static bool add_flips(PhaseList *phases, ByteNest nest) {
    for (byte_nest_normalize(&nest); slab_rank(&nest); byte_nest_normalize(&nest)) {
        if (slab_bytes(&nest) <= phases->chunk)
            return add_slabs(phases, &nest);
        int loop = slab_rank(&nest) - 1;
        int64_t count = nest.dims[loop].count;
        ByteNest half = nest;
        half.dims[loop].count /= 2;
        Phase *phase = add_phase(phases, PHASE_SWAP, &half, 0, phases->chunk);
        if (!set_buffer(phases, phase, unit_bytes(phase)))
            return false;
        if (count % 2 == 0)
            break;
        byte_nest_crop(&nest, loop, count / 2, 1);
    }
    return true;
}

/* Makes the source's strides positive. */
static bool undo_flips(PhaseList *phases, ByteNest *nest) {
    ByteNest flips = byte_nest_end(nest, SRC);
    for (int i = 0; i < nest->rank; i++) {
        Dim *dim = &nest->dims[i];
        nest->offset[SRC] += min64((dim->count - 1) * dim->stride[SRC], 0);
        flips.dims[i].stride[DST] = dim->stride[SRC] = abs64(dim->stride[SRC]);
    }
    flips.offset[DST] = nest->offset[SRC];
    return add_flips(phases, flips);
}

/* ---- Transposes ---- */

/* Exchanges the source's strides of two loops of one count. */
static bool add_square(PhaseList *phases, const ByteNest *given, int a, int b) {
    ByteNest nest = byte_nest_end(given, SRC);
    nest.dims[a].stride[DST] = given->dims[b].stride[SRC];
    nest.dims[b].stride[DST] = given->dims[a].stride[SRC];
    byte_nest_normalize(&nest);
    int outer = slab_rank(&nest) - 1, inner = 0;
    while (nest.dims[inner].stride[DST] == nest.dims[inner].stride[SRC])
        inner++;
    int64_t count = nest.dims[outer].count, cell = slab_bytes(&nest) / count / count, side = 1;
    while (side < count && 4 * side * side * cell <= phases->chunk)
        side *= 2;
    Phase *phase = add_phase(phases, PHASE_SQUARE, &nest, outer, 0);
    if (!phase)
        return false;
    phase->loop = inner;
    phase->units.extent = side;
    return set_buffer(phases, phase, phases->chunk);
}

/* A stack of dense matrices. */
typedef struct {
    ByteNest stack; /* from one to the next */
    int64_t rows, columns, size;
} Rectangles;

static ByteNest with_inner_loops(const ByteNest *stack, const Dim *inner, int count) {
    ByteNest nest = {{stack->offset[DST], stack->offset[SRC]}, count + stack->rank, {{0}}};
    for (int i = 0; i < nest.rank; i++)
        nest.dims[i] = i < count ? inner[i] : stack->dims[i - count];
    return nest;
}

static Phase *add_matrices(PhaseList *phases, PhaseKind kind, const ByteNest *stack, int64_t rows,
                           int64_t columns, int64_t size) {
    Phase *phase = add_phase(phases, kind, stack, 0, 0);
    if (phase)
        phase->rows = rows, phase->columns = columns, phase->size = size;
    return phase;
}

/* The rows in a panel. A count that divides `length` saves a pass, so it may be somewhat lower. */
static int64_t choose_panel(int64_t length, int64_t width, int64_t size, int64_t budget) {
    int64_t most =
        clamp64(min64(budget / (width * size), 2 * (int64_t)PANEL_ELEMENT / size), 1, length);
    int64_t wanted = min64(most, ceil_div(PANEL_ELEMENT, size));
    for (int64_t rows = wanted; rows <= most; rows++)
        if (length % rows == 0)
            return rows;
    for (int64_t rows = wanted; rows > wanted / 4; rows--)
        if (length % rows == 0)
            return rows;
    return wanted;
}

/* A tall matrix is cut into panels of a few rows, and each is transposed through the buffer, or as
 * a square. That makes its columns long elements, which the cycles then put in order. The rows that
 * fill no panel are joined on last. A wide matrix takes the same way backwards. */
static bool add_rectangles(PhaseList *phases, const Rectangles *given) {
    const ByteNest *stack = &given->stack;
    bool is_tall = given->rows >= given->columns;
    int64_t length = max64(given->rows, given->columns), width = min64(given->rows, given->columns);
    int64_t size = given->size;
    bool has_squares =
        length % width == 0 && (length == width || width * size >= 4 * (int64_t)PANEL_ELEMENT);
    int64_t height = has_squares ? width : choose_panel(length, width, size, phases->budget);
    int64_t count = length / height, element = height * size, panel = width * element;
    const Dim loops[] = {{size, {1, 1}},
                         {height, {size, width * size}},
                         {width, {element, size}},
                         {count, {panel, panel}}};
    ByteNest panels = with_inner_loops(stack, loops, COUNT_OF(loops));
    ByteNest slabs = is_tall ? panels : byte_nest_inverse(&panels);
    byte_nest_normalize(&slabs);

    for (int turn = 0; turn < 3; turn++) {
        int step = is_tall ? turn : 2 - turn;
        if (step == 0 && slab_rank(&slabs) &&
            !(has_squares ? add_square(phases, &panels, 1, 2) : add_slabs(phases, &slabs)))
            return false;
        if (step == 1 && count > 1 &&
            !set_buffer(phases,
                        add_matrices(phases, PHASE_CYCLES, stack, is_tall ? count : width,
                                     is_tall ? width : count, element),
                        ceil_div(count * width, 8) + min64(element, phases->chunk)))
            return false;
        if (step == 2 && length % height) {
            Phase *phase =
                add_matrices(phases, is_tall ? PHASE_JOIN : PHASE_CUT, stack, width, length, size);
            if (!set_buffer(phases, phase, length % height * width * size))
                return false;
            phase->first = count * height;
        }
    }
    return true;
}

/* Makes the last loop of a dense slab the outermost in its source too. */
static bool move_outermost(PhaseList *phases, ByteNest *nest) {
    int rank = slab_rank(nest);
    Dim *last = &nest->dims[rank - 1];
    int64_t bytes = slab_bytes(nest), size = last->stride[SRC];
    ByteNest slab = byte_nest_end(nest, SRC);
    slab.rank = rank;
    byte_nest_normalize(&slab);
    if (slab.rank > 1 || slab.dims->stride[DST] != 1 || nest->rank - rank + 4 > MAX_BYTE_NEST_RANK)
        return false;

    Rectangles matrices = {{{nest->offset[SRC], nest->offset[SRC]}, nest->rank - rank, {{0}}},
                           bytes / size / last->count,
                           last->count,
                           size};
    for (int i = rank; i < nest->rank; i++)
        matrices.stack.dims[i - rank] = nest->dims[i];
    for (int i = 0; i < rank; i++)
        nest->dims[i].stride[SRC] /= nest->dims[i].stride[SRC] > size ? last->count : 1;
    last->stride[SRC] = bytes / last->count;
    return add_rectangles(phases, &matrices);
}

/* Each round puts one more loop where it belongs, from the outermost on. */
bool phases_add_copy(PhaseList *phases, ByteNest nest) {
    enum { MAX_ROUNDS = 6 }; /* each is a pass or more, so a temporary is then much faster */
    for (int round = 0; round <= MAX_ROUNDS; round++) {
        byte_nest_normalize(&nest);
        int rank = slab_rank(&nest), top = 0;
        ByteNest slab = nest;
        slab.rank = rank;
        if (!rank || !byte_nest_is_closed(&slab))
            return !rank;
        bool is_flipped = false;
        for (int i = 0; i < rank; i++) {
            is_flipped |= nest.dims[i].stride[SRC] < 0;
            top = abs64(nest.dims[i].stride[SRC]) > abs64(nest.dims[top].stride[SRC]) ? i : top;
        }
        Dim *last = &nest.dims[rank - 1], *outermost = &nest.dims[top];
        bool is_square = top != rank - 1 && outermost->count == last->count;
        bool swaps_well = top == rank - 1 ? is_flipped : is_square;
        if (slab_bytes(&nest) <=
            (swaps_well ? min64(2 * phases->chunk, phases->budget) : phases->budget))
            return add_slabs(phases, &nest);
        if (!(is_flipped  ? undo_flips(phases, &nest)
              : is_square ? add_square(phases, &nest, top, rank - 1)
                          : move_outermost(phases, &nest)))
            return false;
        if (!is_flipped && is_square) {
            int64_t stride = last->stride[SRC];
            last->stride[SRC] = outermost->stride[SRC];
            outermost->stride[SRC] = stride;
        }
    }
    return false;
}

/* ---- Rolls ---- */

bool phases_add_roll(PhaseList *phases, ByteNest nest, int loop, int64_t first) {
    /* The loop is kept apart from its neighbours, as if it moved in a table. */
    nest = byte_nest_end(&nest, SRC);
    first = nest.dims[loop].stride[SRC] < 0 ? nest.dims[loop].count - first : first;
    nest.dims[loop].stride[FIRST_TABLE] = 1;
    byte_nest_normalize(&nest);
    for (loop = 0; !nest.dims[loop].stride[FIRST_TABLE];)
        loop++;
    Phase *phase = add_phase(phases, PHASE_ROLL, &nest, loop + 1, phases->chunk);
    if (phase)
        phase->loop = loop, phase->first = first;
    return set_buffer(phases, phase, min64(2 * phases->chunk, phases->budget));
}
