/* Choosing the bodies of a tile. */
#include "cpu/plan/bodies/body.h"

#include "base/bits.h"
#include "cpu/plan/bodies/cost.h"
#include "cpu/plan/bodies/sides.h"

enum {
    SHORT_ROW = 8,            /* fewer elements are not worth a call to a kernel */
    LONG_ROW = 16,            /* this many are worth one call for each channel */
    LARGEST_TRANSPOSED = 256, /* larger elements use their lines well in any order */
    MAX_CHANNELS = 32,
    LONG_STREAMED_ROW = 512, /* bytes: a shorter one is mostly the blocks at its ends */
    ALONE = 2 * CACHE_LINE,  /* with runs this long, a nest shares few lines with others */
    CHEAP = 170,             /* a cost that no transpose beats */
    TINY = 256,              /* bytes: a nest that costs less to run than to think about */
};

/* ---- One nest ---- */

/* The loop of a few planes that are packed or unpacked along short rows, as in a patch; or 0. */
static uint64_t find_patch_channels(const LoopNest *nest) {
    const Dim *dims = nest->dims;
    int near = nearest_in_source(dims, nest->rank, 0), channel = dims->count < SHORT_ROW ? 0 : near;
    const Dim *row = &dims[!channel];
    End packed = channel ? SRC : DST;
    int64_t size = nest->size, planes = dims[channel].count;
    bool fits = nest->rank > 2 && planes <= MAX_MASKED_PLANES && row->count >= SHORT_ROW &&
                dims[channel].stride[packed] == size && row->stride[packed] == planes * size &&
                row->stride[other_end(packed)] == size;
    return fits ? UINT64_C(1) << channel : 0;
}

/* A few repeats are better interleaved like planes. */
static bool has_filled_rows(const LoopNest *nest, const Kernels *kernels) {
    const Dim *row = nest->dims;
    return !row->stride[SRC] && row->stride[DST] == nest->size &&
           kernels->fill[size_slot(nest->size)] &&
           (row->count > MAX_PLANES || row->count * nest->size >= 32);
}

/* The loops that lie inside the first long one at either end, if they are few. */
static uint64_t find_channels(const LoopNest *nest, const Kernels *kernels) {
    uint64_t channels = kernels->has_masks ? find_patch_channels(nest) : 0;
    if (channels || has_filled_rows(nest, kernels))
        return channels;
    const Dim *dims = nest->dims;
    int row = 0;
    while (row < nest->rank &&
           (dims[row].count < LONG_ROW || dims[row].count * nest->size < LONGEST_PATTERN))
        row++;
    if (row == nest->rank)
        return 0;
    int64_t count = 1, pitch = abs64(dims[row].stride[SRC]);
    for (int i = 0; i < nest->rank; i++) {
        if (i < row || (dims[i].stride[SRC] && abs64(dims[i].stride[SRC]) < pitch)) {
            channels |= UINT64_C(1) << i;
            count *= dims[i].count;
        }
    }
    return count <= (max64(pitch, dims[row].stride[DST]) <= LONGEST_PATTERN
                         ? min64(LONGEST_PATTERN / nest->size, MAX_CHANNELS)
                         : MAX_PLANES)
               ? channels
               : 0;
}

static int64_t count_channels(const LoopNest *nest, uint64_t channels) {
    int64_t count = 1;
    for (int i = 0; i < nest->rank; i++)
        count *= channels >> i & 1 ? nest->dims[i].count : 1;
    return count;
}

/* Whether the first loop that is no channel makes a poor row: it is short, or it jumps. */
static bool has_poor_rows(const LoopNest *nest, uint64_t channels) {
    int first = trailing_zeros(~channels);
    const Dim *row = &nest->dims[first];
    return nest->rank - count_ones(channels) > 1 && nest->size <= LARGEST_TRANSPOSED &&
           (row->count < SHORT_ROW ||
            (row->stride[SRC] && nearest_in_source(nest->dims, nest->rank, channels) != first));
}

/* No register tile serves a destination with gaps, and an element of 16 bytes is a vector already.
 * A plain loop in the destination's order is then fastest, while its lines stay in the cache. */
static bool is_moved_well(const LoopNest *nest, const Planner *planner) {
    const Dim *row = nest->dims;
    if (row->stride[DST] != nest->size)
        return row->count >= LONG_ROW && dim_stays_near(row);
    return nest->size == MAX_SIZED && planner->distance != IN_MEMORY && row->count >= LONG_ROW &&
           row->count * CACHE_LINE <= planner->machine->near_cache / 2 &&
           abs64(row->stride[SRC]) > MAX_PLANES * nest->size && row->stride[SRC] % CRITICAL_STRIDE;
}

/* BODY_MOVE stands for any kind of rows, with `channels` set apart. */
static BodyKind cheapest_kind(LoopNest *nest, uint64_t channels, const Planner *planner) {
    const Machine *machine = planner->machine;
    const Kernels *kernels = &machine->kernels;
    const Dim *nearest = &nest->dims[nearest_in_source(nest->dims, nest->rank, 0)];
    if (machine->forced.body == BODY_TWO_STAGE ? two_stage_cost(nest, planner) < IMPOSSIBLE
                                               : machine->forced.body != UNFORCED)
        return (BodyKind)machine->forced.body;
    if (has_filled_rows(nest, kernels) || is_moved_well(nest, planner))
        return BODY_MOVE;
    if (nest->rank == 1 || nest->size >= CACHE_LINE ||
        dims_items(nest->dims, nest->rank) * nest->size <= TINY ||
        nest_destination_run(nest) < ALONE || abs64(nearest->stride[SRC]) != nest->size)
        return has_poor_rows(nest, channels) ? BODY_TRANSPOSE : BODY_MOVE;

    int64_t by_rows = rows_cost(nest, channels, kernels);
    if (by_rows <= CHEAP)
        return BODY_MOVE;
    Sides sides;
    sides_choose(&sides, group_of_one(nest), kernels);
    int64_t transposed = sides_cost(&sides, kernels);
    int64_t to_beat = min64(by_rows, transposed) * 5 / 6; /* the cost leaves out the buffer */
    if (to_beat > CHEAP && kernels->fast_shuffle && two_stage_cost(nest, planner) < to_beat)
        return BODY_TWO_STAGE;
    return by_rows <= transposed ? BODY_MOVE : BODY_TRANSPOSE;
}

/* Whether a kernel's block of rows would be too small to be worth its call. */
static bool is_poor_gather_row(const Dim *dims, int row) {
    enum { FEWEST = 48 };
    return dims[row].count < SHORT_GATHER ||
           (dims[row].count < FEWEST && dims[row].count * dims[row ? 0 : 1].count < FEWEST);
}

/* A gather's row is its first long loop. Loops that stay within a line of the source come next, so
 * that it is read while it is near. */
static void order_gather(LoopNest *nest) {
    Dim *dims = nest->dims;
    int row = 0;
    while (row + 1 < nest->rank && is_poor_gather_row(dims, row))
        row++;
    dims_promote(dims, row, 0);
    for (int i = row + 1, front = i; i < nest->rank; i++)
        if (dims[i].stride[SRC] && abs64(dims[i].stride[SRC]) < CACHE_LINE)
            dims_promote(dims, i, front++);
}

/* Each index of the channels becomes a nest of its own, to be grouped like a part of a concat. */
static LoopNest *split_channels(LoopNest *to, LoopNest *nest, uint64_t channels) {
    int count = 0;
    for (int i = 0; i < nest->rank; i++)
        if (channels >> i & 1)
            dims_promote(nest->dims, i, count++);
    /* In the workspace any order will do, so the loop of a kernel's rows is the longest. */
    for (int i = count + 2; count && nest->anchor[DST] == STAGING && i < nest->rank; i++)
        if (nest->dims[i].count > nest->dims[count + 1].count)
            dims_promote(nest->dims, i, count + 1);
    LoopCursor cursor;
    cursor_start(&cursor, count);
    do {
        *to = *nest;
        to->dims += count;
        to->rank -= count;
        for (End end = DST; end <= SRC; end++)
            to->offset[end] += cursor.offset[end];
        to++;
    } while (cursor_step(&cursor, nest->dims, count));
    return to;
}

/* ---- A flat group ---- */

static int64_t step_of(const LoopNest *nest, End end) {
    return nest->dims->stride[end];
}

static bool is_fill(Group group) {
    for (int m = 0; m < group.count; m++)
        if (step_of(&group.members[m], SRC))
            return false;
    bool moves_whole_vectors = group.count == 1 && group.members->size > MAX_SIZED;
    return group_has_dense_rows(group) && step_of(group.members, DST) <= LONGEST_PATTERN &&
           !moves_whole_vectors;
}

static bool is_reversal(Group group, const Kernels *kernels) {
    int64_t size = group.members->size;
    return group.count == 1 && group_has_dense_rows(group) &&
           step_of(group.members, SRC) == -size &&
           kernels->reverse[size_slot(size)] != kernels->reverse[0];
}

/* Whether each member is a plane of the shared end's pixels. They may run backwards, if all do. */
static bool are_planes(Group group) {
    const LoopNest *first = group.members;
    End own = other_end(group.shared);
    for (int m = 1; m < group.count; m++)
        if (step_of(&first[m], own) != step_of(first, own))
            return false;
    return group.count > 1 && first->size <= MAX_SIZED && group_is_planes(group) &&
           abs64(step_of(first, own)) == first->size;
}

static bool have_same_strides(Group group) {
    for (int m = 1; m < group.count; m++)
        if (!nests_have_same_strides(group.members, &group.members[m]))
            return false;
    return true;
}

static bool are_long(Group group) {
    for (int m = 0; m < group.count; m++)
        if (group.members[m].size < CACHE_LINE)
            return false;
    return true;
}

/* For planes of `size` along a row, or for one that is reversed; or NULL. */
static StreamRowsKernel *streaming_kernel(const Dim *row, int64_t planes, int64_t size,
                                          const Kernels *kernels) {
    if (planes > MAX_PLANES || row->count * (size & -size) < CACHE_LINE)
        return NULL;
    if (row->stride[DST] == size && row->stride[SRC] == planes * size)
        return kernels->stream_planes[size_slot(size)][planes];
    bool packs = row->stride[DST] == planes * size &&
                 (planes > 1 ? abs64(row->stride[SRC]) : -row->stride[SRC]) == size;
    return packs && planes <= MAX_STREAMED_PLANES ? kernels->stream_rows[size_slot(size)][planes]
                                                  : NULL;
}

bool rows_can_stream(Group group, const Kernels *kernels) {
    const LoopNest *nest = group.members;
    uint64_t channels = find_channels(nest, kernels);
    const Dim *row = &nest->dims[trailing_zeros(~channels)];
    if (group.count > 1) {
        /* Its members may be the planes of several rows. */
        int64_t planes = row->stride[group.shared] / nest->size;
        if (channels || planes < 2 || group.count % planes)
            return false;
        group.count = (int)planes;
        if (!are_planes(group))
            return false;
    }
    return row->count * row->stride[DST] >= LONG_STREAMED_ROW &&
           streaming_kernel(row, group.count * count_channels(nest, channels), nest->size, kernels);
}

typedef struct {
    BodyList *bodies;
    const Planner *planner;
    bool streams;
} BodyPlanner;

static bool add_body(const BodyPlanner *context, Body body) {
    BodyList *list = context->bodies;
    if (body.kind == BODY_TRANSPOSE &&
        !(body.transpose = transpose_plan(body.group, context->planner)))
        return false;
    if (body.kind == BODY_STREAMED_TRANSPOSE &&
        !(body.streamed = streamed_transpose_plan(body.group.members, context->planner)))
        return false;
    if (body.kind == BODY_TWO_STAGE &&
        !(body.two_stage = two_stage_plan(body.group.members, context->planner)))
        return false;
    if (!(list->items = arena_grow(context->planner->arena, list->items, list->count, sizeof body)))
        return false;
    list->items[list->count++] = body;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): a group of one is not taken apart */
static bool add_rows(void *argument, Group group) {
    const BodyPlanner *context = argument;
    const Kernels *kernels = &context->planner->machine->kernels;
    LoopNest *first = group.members;
    bool alike = have_same_strides(group);
    Body body = {BODY_MOVE, group, .block_rank = alike && group.rank > 1 ? 2 : 1};
    Shuffle shuffle;

    if (context->streams && group.shared == DST && group.count <= MAX_JOINED && are_long(group)) {
        body.kind = BODY_JOIN;
        body.is_dense = group_has_dense_rows(group);
        body.block_rank = body.is_dense && group.rank > 1 ? 2 : 1;
        for (int i = 1; group.count == 1 && i < first->rank; i++) /* to read rows in order */
            dims_promote(first->dims,
                         nearest_in_source(first->dims, first->rank, (UINT64_C(1) << i) - 1), i);
    } else if (is_fill(group)) {
        body.kind = BODY_FILL;
    } else if (is_reversal(group, kernels)) {
        body.kind = BODY_REVERSE;
    } else if (group.count <= MAX_PLANES && are_planes(group) &&
               abs64(step_of(first, group.shared)) == group.count * first->size) {
        body.kind = group.shared == DST ? BODY_INTERLEAVE : BODY_DEINTERLEAVE;
    } else if (group.count > MAX_PLANES && alike && are_planes(group)) {
        body.kind = BODY_TRANSPOSE;
    } else if (kernels->fast_shuffle && !context->planner->is_frugal &&
               shuffle_plan(&shuffle, group)) {
        body.kind = BODY_SHUFFLE;
        if (!(body.shuffle = arena_copy(context->planner->arena, &shuffle, 1, sizeof shuffle)))
            return false;
    } else if (group.count > 1 &&
               ((group.shared == SRC && (group.count <= MAX_PLANES || context->streams)) ||
                (context->streams && are_long(group)))) { /* each may have a kernel */
        for (int m = 0; m < group.count; m++)
            if (!add_rows(argument, group_of_one(&first[m])))
                return false;
        return true;
    }
    if (context->streams && (body.kind == BODY_REVERSE || body.kind == BODY_INTERLEAVE ||
                             body.kind == BODY_DEINTERLEAVE))
        body.stream = streaming_kernel(first->dims, group.count, first->size, kernels);
    return add_body(context, body);
}

static bool moves_in_takes(const LoopNest *nest, const Dim *dim) {
    for (const Visit *take = nest->region->route.takes; take; take = take->next)
        if (take->form && dim->stride[visit_operand(take)])
            return true;
    return false;
}

/* Whether each index picks a block that is worth other kernels than a move, as a frame does whose
 * channels become planes. */
static bool picks_blocks(const LoopNest *nest) {
    enum { FEWEST = 512 };
    int rank = 0;
    while (rank < nest->rank && !moves_in_takes(nest, &nest->dims[rank]))
        rank++;
    return dims_items(nest->dims, rank) >= FEWEST && nest->size <= MAX_SIZED;
}

/* The nest keeps the loops over the indices, and the others become a copy of their own. */
/* NOLINTNEXTLINE(misc-no-recursion): that copy has no takes */
static bool add_outer_gather(const BodyPlanner *context, LoopNest *nest) {
    Arena *arena = context->planner->arena;
    LoopNest *block = ARENA_NEW(arena, LoopNest, 1);
    if (!block || !nest_simple_copy(block, nest, SRC, nest_buffer(nest, SRC), arena))
        return false;
    int rank = nest->rank;
    block->rank = nest->rank = 0;
    for (int i = 0; i < rank; i++) {
        LoopNest *owner = moves_in_takes(nest, &nest->dims[i]) ? nest : block;
        owner->dims[owner->rank++] = owner->dims[i];
    }
    if (!nest->rank)
        nest->dims[nest->rank++] = (Dim){.count = 1};
    BodyList *list = context->bodies;
    int at = list->count;
    if (!add_body(context, (Body){.kind = BODY_OUTER_GATHER, .group = group_of_one(nest)}) ||
        !bodies_plan(list, block, 1, NO_STREAMING, context->planner))
        return false;
    list->items[at].inner_count = list->count - at - 1;
    return true;
}

/* A kind that streams comes first, where the task streams. BODY_MOVE stands for any rows. */
static BodyKind choose_kind(LoopNest *nest, uint64_t channels, Streaming streaming,
                            const Planner *planner) {
    const Machine *machine = planner->machine;
    if (nest->region->route.lookups)
        return picks_blocks(nest) ? BODY_OUTER_GATHER : BODY_GATHER;
    if (streaming == STREAMING_COLUMNS)
        return streamed_transpose_fits(nest, &machine->kernels) ? BODY_STREAMED_TRANSPOSE
                                                                : BODY_TRANSPOSE;
    if (streaming == STREAMING_ROWS &&
        (nest->size >= CACHE_LINE || rows_can_stream(group_of_one(nest), &machine->kernels)))
        return BODY_MOVE;
    return cheapest_kind(nest, channels, planner);
}

/* NOLINTNEXTLINE(misc-no-recursion): as add_outer_gather */
bool bodies_plan(BodyList *bodies, LoopNest *nests, int count, Streaming streaming,
                 const Planner *planner) {
    const uint64_t no_rows = UINT64_MAX;
    BodyPlanner context = {bodies, planner, streaming == STREAMING_ROWS};
    uint64_t channels[MAX_MEMBERS + MAX_TABLES];
    int64_t row_count = 0;
    bool are_as_they_were = true; /* all are rows, and none has channels */
    for (int m = 0; m < count; m++) {
        LoopNest *nest = &nests[m];
        nest_normalize(nest);
        nest_fold(nest, INT64_MAX);
        channels[m] = context.streams && nest->size >= CACHE_LINE
                          ? 0
                          : find_channels(nest, &planner->machine->kernels);
        BodyKind kind = choose_kind(nest, channels[m], streaming, planner);
        are_as_they_were &= kind == BODY_MOVE && !channels[m];
        if (kind == BODY_MOVE) {
            row_count += count_channels(nest, channels[m]);
            continue;
        }
        if (kind == BODY_GATHER)
            order_gather(nest);
        channels[m] = no_rows;
        if (kind == BODY_OUTER_GATHER
                ? !add_outer_gather(&context, nest)
                : !add_body(&context, (Body){.kind = kind, .group = group_of_one(nest)}))
            return false;
    }
    if (!row_count)
        return true;
    LoopNest *rows = are_as_they_were ? nests : ARENA_NEW(planner->arena, LoopNest, row_count);
    for (int64_t m = 0, done = 0; rows && rows != nests && m < count; m++)
        if (channels[m] != no_rows)
            done = split_channels(rows + done, &nests[m], channels[m]) - rows;
    return rows && groups_find(rows, row_count, true, planner->arena, add_rows, &context);
}
