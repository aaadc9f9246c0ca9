/* The choices that make a task. docs/architecture.md has the measurements behind them. */
#include "cpu/plan/task.h"

#include <assert.h>

/* ---- What a group is like ---- */

typedef struct {
    int64_t run;     /* the bytes that follow each other in the destination, on average */
    int64_t element; /* and at both ends: at the least, or in a split for nearly all its bytes */

    /* What could be streamed without staging; 0 or false for nothing. */
    int64_t column;  /* the bytes in one of a transpose */
    int64_t chained; /* and in a row along which no step's constant varies */
    bool has_streaming_rows;
    bool has_whole_lanes; /* in all elements, which makes them cheap to join */

    bool transposes;    /* the source's nearest loop is not the destination's, nor a few channels */
    bool is_crowded[2]; /* and at one end, the lines of a tile all go to one part of the memory */
    bool is_forward;    /* the hardware can follow its reads */
    bool is_many_narrow;
} Traits;

static int64_t destination_run(const LoopNest *area) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, DST);
    int64_t bytes = area->size;
    for (int i = 0; i < area->rank && area->dims[order[i]].stride[DST] == bytes; i++)
        bytes *= area->dims[order[i]].count;
    return bytes;
}

static int64_t chained_row(const LoopNest *area, const Kernels *kernels) {
    if (!kernels->stream_chain || !steps_are_chain(area->steps, kernels))
        return 0;
    int64_t bytes = area->size;
    for (const Dim *dim = area->dims; dim < area->dims + area->rank; dim++) {
        if (dim->stride[DST] != bytes || dim_moves_in_tables(dim))
            break;
        bytes *= dim->count;
    }
    return bytes;
}

static void add_member(Traits *traits, const LoopNest *nest) {
    const Dim *row = nest->dims, *near = row + nearest_in_source(row, nest->rank, 0);
    int64_t size = nest_element_size(nest, SRC), few = MAX_PLANES * size;
    bool is_run =
        row->stride[DST] == nest->size && row->stride[SRC] == size && !dim_moves_in_tables(row);
    traits->element = min64(traits->element, nest->size * (is_run ? row->count : 1));
    traits->has_whole_lanes &= nest->size % MAX_SIZED == 0;
    traits->is_forward &= size >= CROWDED || row->count < MAX_PLANES ||
                          (row->stride[SRC] >= 0 && row->stride[SRC] < size + CACHE_LINE);
    if (near != row && abs64(row->stride[SRC]) > few &&
        (row->count > MAX_PLANES || near->stride[DST] > MAX_PLANES * nest->size)) {
        traits->transposes = true;
        traits->is_crowded[DST] |= near->stride[DST] % CROWDED == 0;
        traits->is_crowded[SRC] |= row->stride[SRC] % (4 * CROWDED) == 0;
    }
}

static Traits traits_of(const Task *task, const Kernels *kernels) {
    enum { NARROW = 4 * CACHE_LINE };
    Group group = task->group;
    LoopNest *first = group.members;
    Traits traits = {.element = INT64_MAX, .has_whole_lanes = true, .is_forward = true};
    for (int a = 0; a < task->area_count[DST]; a++)
        traits.run += destination_run(&task->areas[DST][a]) / task->area_count[DST];
    for (int m = 0; m < group.count; m++)
        add_member(&traits, &first[m]);
    for (int m = 0; group.shared == SRC && m < group.count; m++)
        if (first[m].size >= group_width(group, DST) * 7 / 8)
            traits.element = first[m].size;

    if (first->steps) {
        traits.chained = traits.transposes ? 0 : chained_row(task->areas[DST], kernels);
    } else if (!first->region->route.lookups) {
        traits.column = group.count == 1 ? streamed_column(first, kernels) : 0;
        traits.has_streaming_rows = !traits.column && rows_can_stream(group, kernels);
        traits.is_many_narrow = group.count > MAX_JOINED && first->rank == group.rank &&
                                !group_is_planes(group) &&
                                group_width(group, DST) <= (int64_t)NARROW * group.count;
    }
    return traits;
}

/* ---- The choices ---- */

static StoreMode choose_store(const Task *task, const Traits *traits, const Planner *planner) {
    const Machine *machine = planner->machine;
    const Tuning *tuning = &machine->tuning;
    if (!kernels_can_stream(&machine->kernels))
        return STORE_PLAIN;
    if (machine->forced.store != UNFORCED)
        return (StoreMode)machine->forced.store;
    bool is_far = planner->distance == IN_MEMORY ||
                  (traits->transposes && planner->traffic > machine->doubtful_traffic);
    if (!is_far || traits->run < tuning->streamed_run || traits->is_many_narrow)
        return STORE_PLAIN;
    bool is_direct =
        task->group.members->steps
            ? traits->chained >= tuning->direct_row
            : traits->element >= (traits->has_whole_lanes ? CACHE_LINE : tuning->direct_element) ||
                  traits->has_streaming_rows ||
                  (traits->column >= tuning->direct_column && !traits->is_crowded[DST] &&
                   !traits->is_crowded[SRC]);
    return is_direct ? STORE_DIRECT : STORE_STAGED;
}

static PrefetchMode choose_prefetch(const Task *task, const Traits *traits,
                                    const Planner *planner) {
    const LoopNest *first = task->group.members;
    if (first->region->route.lookups) /* where they read is not known beforehand */
        return PREFETCH_NONE;
    if (task->streams_columns)
        return PREFETCH_IN_BODY;
    if (planner->machine->forced.prefetch != UNFORCED)
        return (PrefetchMode)planner->machine->forced.prefetch;
    if (planner->distance == IN_NEAR_CACHE)
        return PREFETCH_NONE;
    if (task->store != STORE_PLAIN)
        return PREFETCH_SOURCE;
    bool is_far_transpose = traits->transposes && planner->distance == IN_MEMORY;
    if (!STEERS_CACHE)
        return is_far_transpose && first->size < CACHE_LINE ? PREFETCH_BOTH : PREFETCH_NONE;
    if (traits->is_many_narrow)
        return PREFETCH_IN_BODY;
    if (planner->distance == IN_MEMORY && (first->steps || traits->transposes))
        return PREFETCH_BOTH;
    return first->steps || traits->transposes || traits->is_forward ? PREFETCH_NONE
                                                                    : PREFETCH_SOURCE;
}

static TileSizes choose_sizes(const Task *task, const Traits *traits, const Planner *planner) {
    const Tuning *tuning = &planner->machine->tuning;
    Group group = task->group;
    int64_t size = group.members->size;
    bool has_steps = group.members->steps != NULL;
    int64_t staged = (has_steps && !task_is_only_epilogue(task) ? group_width(group, SRC) : 0) +
                     (task->store == STORE_STAGED ? group_width(group, DST) : 0);

    if (task->streams_columns)
        return (TileSizes){.item = size,
                           .max_tile = INT64_MAX / 2,
                           .strip = MAX_STREAMED_COLUMNS * size,
                           .piece = MAX_STREAMED_ROWS * size,
                           .is_bounded = true};

    TileSizes sizes = {.item = staged ? staged : group_width(group, DST),
                       .tile = tuning->rows_tile,
                       .max_tile = has_steps && staged ? MAX_STAGED : MAX_STAGED_COPY,
                       .panel = tuning->panel,
                       .strip = traits->is_crowded[SRC] ? tuning->crowded_strip : tuning->strip,
                       .piece = traits->is_crowded[DST] ? tuning->crowded_piece : tuning->piece,
                       .column = tuning->column,
                       .source_run = tuning->source_run};
    if (task->store == STORE_DIRECT) {
        sizes.piece = tuning->direct_piece;
        sizes.tile = has_steps ? sizes.tile : tuning->direct_tile;
    } else if (task->store == STORE_STAGED) {
        sizes.tile = traits->transposes && size < CACHE_LINE ? tuning->staged_tile : sizes.tile;
    } else if (staged || (STEERS_CACHE && task->prefetch && task->prefetch != PREFETCH_IN_BODY)) {
        sizes.strip = tuning->crowded_strip;
        sizes.tile = tuning->staged_tile;
    } else {
        /* Bodies have blocks of their own, so tiles need only be many enough for the threads. */
        bool is_shared = planner->traffic >= 2 * tuning->thread_traffic;
        sizes.tile = !STEERS_CACHE && task->prefetch ? tuning->panel
                     : is_shared ? max64(tuning->thread_traffic, planner->traffic / 4) / 8
                                 : INT64_MAX / 4;
        sizes.max_tile = 2 * sizes.tile;
        sizes.strip = sizes.piece = tuning->plain_piece;
        return sizes;
    }
    sizes.tile = min64(max64(sizes.tile, group.count * tuning->member_bytes), sizes.max_tile);
    sizes.is_staged = staged != 0;
    if (task->store != STORE_PLAIN)
        sizes.workspace = WORKSPACE_BYTES - (has_steps ? 3 * CHUNK_BYTES : 4 * CACHE_LINE);
    return sizes;
}

/* Far enough in all, and along each of the source's runs. */
static int64_t choose_distance(const Task *task, const Tuning *tuning) {
    const Tiling *tiling = &task->tiling;
    if (!STEERS_CACHE || !task->prefetch)
        return 0;
    if (task->prefetch == PREFETCH_IN_BODY)
        return 1;
    int64_t bytes = group_width(task->group, SRC);
    for (int i = 0; i < tiling->rank; i++)
        bytes *= tiling->cuts[i].tile;
    return max64(ceil_div(tuning->ahead, bytes),
                 tiling->tile_rank ? min64(ceil_div(tuning->ahead_run, tiling->source_run),
                                           max64(tuning->panel / 2 / bytes, 1))
                                   : 1);
}

/* ---- What follows from them ---- */

/* Areas that keep their distance in one buffer share a pointer. Bodies look for that. */
static int assign_anchor(Group group, LoopNest *nest, End end, int anchors) {
    for (const LoopNest *other = nest; other-- > group.members && nest - other <= MAX_PLANES;) {
        bool together = nest_buffer(other, end) == nest_buffer(nest, end);
        for (int i = 0; together && i < group.rank; i++)
            together =
                group_loops(group, other)[i].stride[end] == group_loops(group, nest)[i].stride[end];
        if (together) {
            nest->anchor[end] = other->anchor[end];
            return anchors;
        }
    }
    nest->anchor[end] = (uint16_t)anchors;
    return anchors + 1;
}

static bool find_areas(Task *task, Arena *arena) {
    Group group = task->group;
    int anchors = STAGING + 1;
    for (End end = DST; end <= SRC; end++) {
        for (int m = 0; m < group.count; m++)
            anchors = assign_anchor(group, &group.members[m], end, anchors);
        task->areas[end] = group.members;
        task->area_count[end] = group.count;
    }
    if (group.count == 1)
        return true;
    LoopNest *hull = ARENA_NEW(arena, LoopNest, 1);
    task->areas[group.shared] = hull;
    task->area_count[group.shared] = 1;
    return hull && group_hull(hull, group, arena);
}

static bool has_body(const TilePlan *tile, BodyKind kind) {
    for (int i = 0; i < tile->bodies.count; i++)
        if (tile->bodies.items[i].kind == kind)
            return true;
    return false;
}

static void lay_out_workspace(Task *task, int64_t staged) {
    const LoopNest *first = task->group.members;
    int scratch = first->steps ? 2 * CHUNK_BYTES + CACHE_LINE : 0;
    for (int shape = 0; shape < 1 << task->tiling.ragged_count; shape++)
        scratch = has_body(&task->tiles[shape], BODY_TWO_STAGE) ? TWO_STAGE_BYTES : scratch;
    WorkspaceLayout *layout = &task->workspace;
    layout->scratch = (int)ceil_div(staged + CACHE_LINE, CACHE_LINE) * CACHE_LINE;
    layout->spreads = layout->scratch + scratch;
    layout->write_buffer =
        layout->spreads + (first->steps ? first->region->route.tables * CHUNK_BYTES : 0);
    layout->slots = (int)min64(task->streams_columns ? MAX_STREAMED_COLUMNS : task->tiling.runs,
                               write_buffer_slots(WORKSPACE_BYTES - layout->write_buffer));
    assert(layout->slots >= 1);
}

/* Each kernel reports the bytes that it writes, so that prefetching is spread over all of them. */
static int64_t work_of(const Task *task) {
    const TilePlan *tile = task->tiles;
    int moves = has_body(tile, BODY_TWO_STAGE) ? 2 : tile->bodies.count > 0;
    int writes = (tile->epilogue != NULL) + (task->store == STORE_STAGED);
    return moves * group_width(task->group, SRC) + writes * group_width(task->group, DST);
}

bool task_plan(Task *task, Group group, const Planner *planner) {
    *task = (Task){.group = group};
    task->bytes =
        dims_items(group_loops(group, group.members), group.rank) * group_width(group, DST);
    if (!find_areas(task, planner->arena))
        return false;

    /* In the core's own cache there is nothing to choose. */
    const Machine *machine = planner->machine;
    Traits traits = {0};
    if (planner->distance != IN_NEAR_CACHE || machine->forced.store != UNFORCED)
        traits = traits_of(task, &machine->kernels);
    task->store = choose_store(task, &traits, planner);
    task->streams_columns = task->store == STORE_DIRECT && traits.column;
    task->prefetch = choose_prefetch(task, &traits, planner);
    TileSizes sizes = choose_sizes(task, &traits, planner);
    if (!tiling_init(&task->tiling, group, &sizes, planner->arena))
        return false;

    TilePlan *tiles = ARENA_NEW(planner->arena, TilePlan, 1 << task->tiling.ragged_count);
    if (!(task->tiles = tiles))
        return false;
    int64_t extents[MAX_DIMS], staged = 0;
    Planner each = *planner;
    for (int shape = 0; tiling_extents(&task->tiling, shape, extents); shape++) {
        each.is_at_edge = shape > 0;
        if (!tile_plan(&tiles[shape], task, extents, &staged, &each))
            return false;
    }
    lay_out_workspace(task, staged);
    task->distance = choose_distance(task, &machine->tuning);
    task->work = task->prefetch ? work_of(task) : 0;
    return true;
}
