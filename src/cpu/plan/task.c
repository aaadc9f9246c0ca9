/* The choices that make a task. docs/architecture.md has the measurements behind them. */
#include "cpu/plan/task.h"

#include <assert.h>

/* ---- What a group is like ---- */

typedef struct {
    int64_t run;     /* the bytes that follow each other in the destination, on average */
    int64_t element; /* the fewest that could be streamed at one go without staging; or 0 */
    bool transposes; /* the source's nearest loop is not the destination's, nor a few channels */
    bool is_crowded; /* and the destination's lines would all go to one part of the memory */
    bool is_forward; /* the hardware can follow its reads */
} Traits;

/* Of a nest with steps: its rows along which no constant varies, if a chain can stream them. */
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

static int64_t whole_element(const LoopNest *nest) {
    const Dim *row = nest->dims;
    bool is_run = row->stride[DST] == nest->size && row->stride[SRC] == nest->size &&
                  !dim_moves_in_tables(row);
    return nest->size * (is_run ? row->count : 1);
}

static Traits traits_of(const Task *task, const Kernels *kernels) {
    Group group = task->group;
    Traits traits = {.element = INT64_MAX, .is_forward = task->area_count[SRC] <= MAX_PLANES};
    for (int a = 0; a < task->area_count[DST]; a++) {
        Dim dims[MAX_DIMS];
        LoopNest area = task->areas[DST][a];
        for (int i = 0; i < area.rank; i++)
            dims[i] = area.dims[i];
        area.dims = dims;
        nest_normalize(&area);
        traits.run += nest_destination_run(&area) / task->area_count[DST];
    }
    for (const LoopNest *nest = group.members; nest < group.members + group.count; nest++) {
        const Dim *row = nest->dims, *near = row + nearest_in_source(row, nest->rank, 0);
        int64_t size = nest_element_size(nest, SRC);
        traits.element = min64(traits.element, whole_element(nest));
        traits.is_forward &= near->stride[SRC] >= 0 && near->stride[SRC] < size + CACHE_LINE;
        if (near != row && abs64(row->stride[SRC]) > MAX_PLANES * size &&
            (row->count > MAX_PLANES || near->stride[DST] > MAX_PLANES * nest->size)) {
            traits.transposes = true;
            traits.is_crowded |= near->stride[DST] % CROWDED == 0;
        }
    }
    if (group.members->steps)
        traits.element = traits.transposes ? 0 : chained_row(task->areas[DST], kernels);
    return traits;
}

/* ---- The choices ---- */

static StoreMode choose_store(const Traits *traits, const Planner *planner) {
    const Machine *machine = planner->machine;
    int forced = machine->forced.store;
    if (!kernels_can_stream(&machine->kernels))
        return STORE_PLAIN;
    if (forced != UNFORCED)
        return (StoreMode)forced;
    if (planner->distance != IN_MEMORY || traits->run < machine->tuning.streamed_run)
        return STORE_PLAIN;
    return traits->element >= machine->tuning.direct_run ? STORE_DIRECT : STORE_STAGED;
}

static PrefetchMode choose_prefetch(const Task *task, const Traits *traits,
                                    const Planner *planner) {
    const LoopNest *first = task->group.members;
    if (first->region->route.lookups) /* where they read is not known beforehand */
        return PREFETCH_NONE;
    if (planner->machine->forced.prefetch != UNFORCED)
        return (PrefetchMode)planner->machine->forced.prefetch;
    if (planner->distance == IN_NEAR_CACHE)
        return PREFETCH_NONE;
    if (task->store != STORE_PLAIN)
        return PREFETCH_SOURCE;
    if (!STEERS_CACHE)
        return planner->distance == IN_MEMORY && traits->transposes && first->size < CACHE_LINE
                   ? PREFETCH_BOTH
                   : PREFETCH_NONE;
    if (first->steps || (planner->distance == IN_MEMORY && traits->transposes))
        return PREFETCH_BOTH;
    return traits->is_forward ? PREFETCH_NONE : PREFETCH_BOTH;
}

static TileSizes choose_sizes(const Task *task, const Traits *traits, const Planner *planner) {
    const Machine *machine = planner->machine;
    const Tuning *tuning = &machine->tuning;
    Group group = task->group;
    bool has_steps = group.members->steps != NULL;
    bool stages_source = has_steps && !task_is_only_epilogue(task);
    int64_t staged = (stages_source ? group_width(group, SRC) : 0) +
                     (task->store == STORE_STAGED ? group_width(group, DST) : 0);
    TileSizes sizes = {.item = staged ? staged : group_width(group, DST),
                       .tile = tuning->staged_tile,
                       .max_tile = MAX_STAGED,
                       .panel = tuning->panel,
                       .strip = tuning->strip,
                       .piece = traits->is_crowded ? tuning->crowded_piece : tuning->piece,
                       .column = tuning->column,
                       .source_run = tuning->source_run,
                       .max_runs = INT64_MAX};

    if (task->store == STORE_DIRECT) {
        sizes.piece = 4 * tuning->direct_run;
        sizes.tile = has_steps ? sizes.tile : 2 * sizes.tile;
    } else if (task->store == STORE_PLAIN && task->prefetch) {
        sizes.piece = tuning->plain_piece;
        sizes.tile = staged || !traits->transposes ? sizes.tile : tuning->panel / 2;
        sizes.panel /= 2; /* both ends pass through the cache */
    } else if (task->store == STORE_PLAIN && !staged) {
        /* Bodies have blocks of their own, so tiles need only be many enough for the threads. */
        bool is_shared = planner->traffic >= 2 * machine->tuning.thread_traffic;
        sizes.tile = sizes.panel = is_shared ? machine->tuning.thread_traffic / 8 : INT64_MAX / 2;
        sizes.strip = sizes.piece = tuning->plain_piece;
    }
    if (staged) {
        sizes.tile = clamp64(group.count * tuning->member_bytes, sizes.tile, MAX_STAGED);
        sizes.tile = min64(sizes.tile, MAX_STAGED);
    } else {
        sizes.max_tile = 2 * sizes.tile;
    }
    if (task->store != STORE_PLAIN) /* with the room that is left in the usual case */
        sizes.max_runs = (WORKSPACE_BYTES - (has_steps ? 2 * CHUNK_BYTES + MAX_STAGED / 2 : 0) -
                          (staged ? 3 * sizes.tile / 2 : 0)) /
                         write_buffer_bytes(1) * 2;
    return sizes;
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
    int64_t room = WORKSPACE_BYTES - layout->write_buffer - write_buffer_bytes(0);
    layout->slots =
        (int)min64(task->tiling.runs, room / (write_buffer_bytes(1) - write_buffer_bytes(0)));
    assert(layout->slots >= 1);
}

/* Transposes prefetch as they go. Rows are too quick for that, where anything follows them. */
static int64_t work_of(const Task *task) {
    const TilePlan *tile = task->tiles;
    int writes = (tile->epilogue != NULL) + (task->store == STORE_STAGED);
    int moves = has_body(tile, BODY_TWO_STAGE) ? 2 : has_body(tile, BODY_TRANSPOSE) || !writes;
    return moves * group_width(task->group, SRC) + writes * group_width(task->group, DST);
}

bool task_plan(Task *task, Group group, const Planner *planner) {
    *task = (Task){.group = group};
    task->bytes =
        dims_items(group_loops(group, group.members), group.rank) * group_width(group, DST);
    if (!find_areas(task, planner->arena))
        return false;

    Traits traits = traits_of(task, &planner->machine->kernels);
    task->store = choose_store(&traits, planner);
    task->prefetch = choose_prefetch(task, &traits, planner);
    TileSizes sizes = choose_sizes(task, &traits, planner);
    if (!tiling_init(&task->tiling, group, &sizes, planner->arena))
        return false;

    TilePlan *tiles = ARENA_NEW(planner->arena, TilePlan, 1 << task->tiling.ragged_count);
    if (!(task->tiles = tiles))
        return false;
    int64_t extents[MAX_DIMS], staged = 0;
    for (int shape = 0; tiling_extents(&task->tiling, shape, extents); shape++)
        if (!tile_plan(&tiles[shape], task, extents, &staged, planner))
            return false;
    lay_out_workspace(task, staged);
    task->work = work_of(task);
    return true;
}
