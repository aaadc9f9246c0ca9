/* Choosing the sides of a transpose, and its tiles. */
#include <string.h>

#include "cpu/transpose.h"

enum {
    SHORTEST_SIDE = 4, /* elements, and a vector lane of bytes: less fills no register tile */
    LANE_BYTES = 16,
    LONG_SIDE = 4096,                   /* bytes: a side this long gains nothing from more loops */
    SHORTEST_STREAMED = 4 * CACHE_LINE, /* a shorter column is too much edge */
    CACHE_WAY = 4096, /* the usual first cache: lines this far apart compete for a few places */
    CACHE_WAYS = 8,
    CROWDED_IN_MEMORY = 1024,
    LONGEST_WALK = 256, /* rows: a line of each takes half of the first cache */
    MOST_STREAMS = 32,  /* rows that the hardware prefetches side by side */
};

/* Hands out the loops of a copy. */
typedef struct {
    Dim dims[MAX_DIMS];
    int rank;
    uint64_t taken;
    Dim *side_dims[2];
    Transpose *plan;
} Sharing;

static void take(Sharing *sharing, End end, int index) {
    Side *side = &sharing->plan->sides[end];
    Dim dim = sharing->dims[index];
    if (dim.stride[end] < 0)
        dim_reverse(&dim, sharing->plan->origin);
    if (!side->rank)
        side->step = dim.stride[end];
    side->count *= dim.count;
    sharing->side_dims[end][side->rank++] = dim;
    sharing->taken |= UINT64_C(1) << index;
}

/* Takes the loop that carries on where a side stops, if there is one. */
static bool extend(Sharing *sharing, End end) {
    const Side *side = &sharing->plan->sides[end];
    if (!side->dims || side->count * sharing->plan->size >= LONG_SIDE)
        return false;
    for (int i = 0; i < sharing->rank; i++) {
        if (!(sharing->taken >> i & 1) &&
            is_product(abs64(sharing->dims[i].stride[end]), side->count, side->step)) {
            take(sharing, end, i);
            return true;
        }
    }
    return false;
}

static void choose_sides(Sharing *sharing) {
    Transpose *plan = sharing->plan;
    Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    if (rows->dims)
        take(sharing, DST, 0);
    while ((rows->count < SHORTEST_SIDE || rows->count * plan->size < LANE_BYTES) &&
           extend(sharing, DST))
        continue;
    if (columns->dims) {
        int nearest = nearest_in_source(sharing->dims, sharing->rank, sharing->taken);
        if (nearest >= 0)
            take(sharing, SRC, nearest);
        else
            sharing->side_dims[SRC][columns->rank++] = (Dim){1, {0, 0}};
    }
    /* Both sides may want the same loop: the shorter has the first choice. */
    for (bool grew = true; grew;) {
        End shorter = rows->count <= columns->count ? DST : SRC;
        grew = extend(sharing, shorter) || extend(sharing, other_end(shorter));
    }
}

/* The largest power of two that divides every stride between a side's pointers. */
static int64_t side_alignment(const Side *side, End end) {
    uint64_t bits = side->dims ? UINT64_C(1) << 30 : 1;
    for (int i = 0; i < side->rank; i++)
        bits |= (uint64_t)side->dims[i].stride[other_end(end)];
    return (int64_t)(bits & -bits);
}

/* The elements in about `bytes`: a power of two, so a multiple of every register tile. */
static int64_t elements_in(int64_t bytes, int64_t size, int64_t fewest) {
    int64_t count = fewest;
    while (count < LONGEST_SIDE - CACHE_LINE && count * 3 / 2 * size < bytes)
        count *= 2;
    return count;
}

/* Wide elements need no tile to fill a vector. But the rows' lines must not crowd each other out.
 */
static bool can_walk(const Transpose *plan, const Kernels *kernels) {
    const Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    int64_t sets = CACHE_WAY / clamp64(side_alignment(rows, DST), CACHE_LINE, CACHE_WAY);
    return rows->step == plan->size && columns->step == plan->size &&
           kernels->walk[size_slot(plan->size)] &&
           min64(rows->count, LONGEST_WALK) <= sets * CACHE_WAYS &&
           (rows->count <= LONGEST_WALK || plan->size == LANE_BYTES);
}

static void choose_delivery(Transpose *plan, const Task *task) {
    const Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    int64_t size = plan->size, dst_alignment = side_alignment(columns, SRC);
    bool long_columns = rows->step == size && rows->count * size >= SHORTEST_STREAMED;
    plan->lined_up = long_columns && dst_alignment >= CACHE_LINE && CACHE_LINE % size == 0;
    if (task->distance == IN_MEMORY ? rows->count <= MOST_STREAMS : !plan->lined_up)
        plan->walks = can_walk(plan, task->kernels);
    if (!long_columns || plan->walks || !task_may_stream(task))
        return;

    /* A streamed tile reads a line's worth of rows four times over, so they must stay in the cache.
     * And memory is slow to take single lines at strides that are large powers of two. */
    bool crowded = min64(side_alignment(rows, DST), CACHE_WAY) * (CACHE_LINE / size) >
                       (int64_t)CACHE_WAYS * CACHE_WAY ||
                   dst_alignment >= CROWDED_IN_MEMORY;
    bool direct = plan->lined_up && !crowded && columns->step == size &&
                  task->kernels->stream_transpose[size_slot(size)];
    plan->delivery = direct ? STREAMED : BUFFERED;
}

static void choose_tiles(Transpose *plan, const Task *task) {
    Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    int64_t size = plan->size;
    if (plan->walks) {
        rows->tile = rows->count <= LONGEST_WALK * 3 / 2 ? rows->count : LONGEST_WALK;
        columns->tile = plan->strip = LONGEST_SIDE - CACHE_LINE;
        plan->lined_up = false;
    } else if (task->distance == IN_MEMORY) {
        /* A tile and the next fit the second cache, and writes are longer than reads. */
        rows->tile = elements_in(size <= 2 ? 512 : 1024, size, 16);
        columns->tile = elements_in(PREFETCH_STEP, size, 8);
        plan->strip = elements_in(CACHE_LINE, size, 4);
        plan->prefetches = columns->step <= max64(size, CACHE_LINE) &&
                           columns->count * columns->step >= PREFETCH_STEP / 2;
    } else {
        rows->tile = columns->tile = elements_in(1024, size, 32);
        plan->strip = elements_in((int64_t)2 * CACHE_LINE, size, 8);
    }
    if (plan->delivery == BUFFERED) {
        plan->halo = rows->count > rows->tile && !plan->lined_up ? ceil_div(CACHE_LINE, size) : 0;
        /* Narrow elements make many columns. Reading each line twice halves the buffer. */
        if (size <= 2 && side_alignment(rows, DST) < CROWDED_IN_MEMORY)
            plan->strip /= 2;
        /* An odd number of lines spreads the buffer's columns over the cache's sets. */
        plan->pitch = (ceil_div((rows->tile + plan->halo) * size, CACHE_LINE) | 1) * CACHE_LINE;
        while (plan->strip * plan->pitch > STAGING_BYTES)
            plan->strip /= 2;
    }
    if (plan->delivery == DIRECT && !plan->lined_up && !plan->prefetches &&
        rows->count <= rows->tile && columns->count <= columns->tile)
        plan->delivery = UNTILED;
    rows->shifts = plan->lined_up && rows->count > rows->tile;
    columns->shifts = columns->step == size && columns->count >= 4 * columns->tile &&
                      CACHE_LINE % size == 0 && side_alignment(rows, DST) >= CACHE_LINE;
}

/* Tiles go along the source first, so that its rows are read as streams. Any loop that takes
 * smaller steps than they do goes inside them. */
static void order_loops(Sharing *sharing, Dim *loops) {
    Transpose *plan = sharing->plan;
    int count = 0;
    for (int i = 0; i < sharing->rank; i++) {
        if (sharing->taken >> i & 1)
            continue;
        Dim dim = sharing->dims[i];
        int at = count++;
        for (; at && dim_least_stride(loops[at - 1]) > dim_least_stride(dim); at--)
            loops[at] = loops[at - 1];
        loops[at] = dim;
    }
    int inside = 0;
    while (inside < count && dim_least_stride(loops[inside]) < CACHE_LINE)
        inside++;
    plan->loops = loops;
    if (plan->delivery == UNTILED) {
        plan->rank = count;
        return;
    }
    memmove(loops + inside + 2, loops + inside, (size_t)(count - inside) * sizeof(Dim));
    for (End end = DST; end <= SRC; end++) {
        Side *side = &plan->sides[end];
        int64_t slack = side->shifts ? CACHE_LINE / plan->size - 1 : 0;
        side->loop = inside + (end == DST);
        loops[side->loop] = (Dim){ceil_div(side->count + slack, side->tile), {0, 0}};
    }
    plan->rank = count + 2;
}

static bool prepare(Task *task, Arena *arena) {
    const Copy *copy = task->group.members;
    Transpose *plan = ARENA_NEW(arena, Transpose, 1);
    Dim *dims = plan ? ARENA_NEW(arena, Dim, 3 * copy->rank + 2) : NULL;
    if (!dims)
        return false;
    Sharing sharing = {.rank = copy->rank, .side_dims = {dims, dims + copy->rank}, .plan = plan};
    memcpy(sharing.dims, copy->dims, (size_t)copy->rank * sizeof(Dim));

    plan->size = copy->size;
    for (End end = DST; end <= SRC; end++) {
        bool members = task->group.count > 1 && task->group.shared == end;
        plan->sides[end] = (Side){.count = members ? task->group.count : 1,
                                  .step = copy->size,
                                  .dims = members ? NULL : sharing.side_dims[end]};
    }
    choose_sides(&sharing);
    choose_delivery(plan, task);
    choose_tiles(plan, task);
    order_loops(&sharing, sharing.side_dims[SRC] + copy->rank);

    bool dense = plan->sides[DST].step == plan->size && plan->sides[SRC].step == plan->size;
    plan->kernel = plan->walks ? task->kernels->walk[plan->size]
                   : dense     ? task->kernels->transpose[size_slot(plan->size)]
                               : task->kernels->transpose_strided;
    task->tiles = dims_items(plan->loops, plan->rank);
    task->detail = plan;
    return true;
}

static bool fits(Group group) {
    if (group.count == 1)
        return copy_needs_tiles(group.members);
    /* Too many planes to interleave, as from a stack along the last axis. */
    const Copy *first = group.members;
    if (group.count <= MAX_PLANES || first->size > MAX_SIZED || !group_is_planes(group) ||
        abs64(first->dims->stride[other_end(group.shared)]) != first->size)
        return false;
    for (int m = 1; m < group.count; m++)
        if (!copies_have_same_strides(first, &group.members[m]))
            return false;
    return true;
}

static void explain(const Task *task, Text *text) {
    static const char *const deliveries[] = {"", ", streamed", ", buffered and streamed", ""};
    const Transpose *plan = task->detail;
    const Side *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    text_add(text,
             "%stranspose of %" PRId64 " x %" PRId64 " in tiles of %" PRId64 " x %" PRId64 "%s",
             rows->step == plan->size && columns->step == plan->size ? "" : "strided ", rows->count,
             columns->count, min64(rows->tile, rows->count), min64(columns->tile, columns->count),
             plan->walks ? ", down the columns" : deliveries[plan->delivery]);
}

const Strategy transpose_strategy = {fits, prepare, transpose_run, explain};
