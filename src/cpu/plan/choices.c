/* The choices that make a task. docs/design/cpu.md has the measurements behind them. */
#include "cpu/plan/traits.h"

/* Whether narrow elements lie evenly spaced in the destination, over more than their first loop,
 * and that loop is a poor row: it is short, or it misses the cache in the source. */
static bool gains_by_scattering(Group group) {
    enum { SHORT_ROW = 32, FEWEST = 512 };
    const LoopNest *nest = group.members;
    const Dim *row = nest->dims;
    return group.count == 1 && !nest->steps && nest->size <= 4 && nest->rank > 1 &&
           row->stride[DST] > nest->size && row[1].stride[DST] == row->count * row->stride[DST] &&
           (row->count < SHORT_ROW || !dim_stays_near(row)) &&
           dims_items(row, nest->rank) >= FEWEST;
}

static StoreMode choose_store(const Task *task, const Traits *traits, const Planner *planner) {
    const Machine *machine = planner->machine;
    const Tuning *tuning = &machine->tuning;
    if (machine->forced.store == UNFORCED ? gains_by_scattering(task->group)
                                          : machine->forced.store == STORE_SCATTERED)
        return STORE_SCATTERED;
    if (!kernels_can_stream(&machine->kernels) || task->is_in_place)
        return STORE_PLAIN;
    if (machine->forced.store != UNFORCED)
        return (StoreMode)machine->forced.store;
    const LoopNest *first = task->group.members;
    bool is_slow = traits->transposes ? first->size < 8 : traits->has_short_runs; /* if plain */
    bool is_far =
        planner->distance == IN_MEMORY || (is_slow && planner->traffic > machine->doubtful_traffic);
    if (!is_far || traits->run < tuning->streamed_run || traits->is_many_narrow ||
        traits->hides_stores)
        return STORE_PLAIN;
    if (first->region->route.lookups && !first->steps) /* picking hides the wait for plain stores */
        return traits->element >= tuning->direct_piece / 4 ? STORE_DIRECT : STORE_PLAIN;
    bool is_direct =
        task->epilogue_count
            ? traits->chained >= tuning->direct_row || traits->has_streaming_rows
            : traits->element >= (traits->joins_cheaply ? CACHE_LINE : tuning->direct_element) ||
                  traits->has_streaming_rows ||
                  (traits->column >= tuning->direct_column && !traits->needs_staging);
    return is_direct ? STORE_DIRECT : STORE_STAGED;
}

/* Whether long elements can be read as a few long rows. The hardware then prefetches them, and can
 * wait for more lines at a time than software can. */
static bool is_followed(const Task *task, const Traits *traits, const Tuning *tuning) {
    return task->store == STORE_DIRECT && traits->source_row >= tuning->followed_run / 4 &&
           task->group.members->size * tuning->followed_rows >= tuning->direct_piece / 2;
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
    if (planner->distance == IN_NEAR_CACHE || (task->is_in_place && !traits->transposes) ||
        traits->hides_stores || is_followed(task, traits, &planner->machine->tuning) ||
        (!task->epilogue_count &&
         traits->element >= planner->machine->tuning.panel)) /* a plain copy */
        return PREFETCH_NONE;
    if (task_streams(task))
        return PREFETCH_SOURCE;
    bool is_far_transpose = traits->transposes && planner->distance == IN_MEMORY;
    if (!STEERS_CACHE)
        return is_far_transpose && first->size < CACHE_LINE ? PREFETCH_BOTH : PREFETCH_NONE;
    if (traits->is_many_narrow)
        return PREFETCH_IN_BODY;
    if (planner->distance == IN_MEMORY && (task->epilogue_count || traits->transposes))
        return PREFETCH_BOTH;
    return task->epilogue_count || traits->transposes ||
                   (traits->is_forward && !traits->has_short_runs)
               ? PREFETCH_NONE
               : PREFETCH_SOURCE;
}

/* As tall as leaves enough tiles for the threads. Short columns take two slots each. */
static TileSizes streamed_column_sizes(const Task *task, const Traits *traits,
                                       const Tuning *tuning) {
    int64_t size = task->group.members->size;
    int64_t piece = max64(tuning->thread_traffic / 4, task->bytes / 16) / MAX_STREAMED_COLUMNS;
    int64_t columns = MAX_STREAMED_COLUMNS / (traits->column <= tuning->column / 2 ? 2 : 1);
    return (TileSizes){.item = size,
                       .max_tile = INT64_MAX / 2,
                       .strip = columns * size,
                       .piece = min64(max64(piece, tuning->direct_piece), MAX_STREAMED_ROWS * size),
                       .prefetched_item = size,
                       .is_bounded = true};
}

/* Bodies have blocks of their own, so tiles need only be many enough for the threads, of which
 * WebAssembly has none. */
static int64_t plain_tile(const Task *task, const Planner *planner) {
    const Tuning *tuning = &planner->machine->tuning;
    if (!STEERS_CACHE && task->prefetch) /* both its ends are loaded at once */
        return tuning->panel / 2;
    return STEERS_CACHE && planner->traffic >= 2 * tuning->thread_traffic
               ? max64(tuning->thread_traffic, planner->traffic / 4) / 4
               : INT64_MAX / 4;
}

/* Whether tiles may follow the destination alone: they repeat or pick from a source that they
 * otherwise read in its own order. */
static bool follows_destination(Group group) {
    for (const LoopNest *nest = group.members; nest < group.members + group.count; nest++) {
        int64_t reach = 0;
        bool repeats = nest->region->route.lookups > 0;
        for (const Dim *dim = nest->dims; dim < nest->dims + nest->rank; dim++) {
            int64_t stride = abs64(dim->stride[SRC]);
            if (stride && stride < reach)
                return false;
            reach = max64(reach, stride);
            repeats |= !stride;
        }
        if (!repeats)
            return false;
    }
    return true;
}

static int64_t staged_width(const Task *task) {
    return task_staged_width(task, SRC, true) + task_staged_width(task, DST, true) +
           (task_drains(task) ? group_width(task->group, DST) : 0);
}

/* Each stage costs some calls for each tile. */
static bool has_many_stages(const Task *task) {
    return task->epilogue_count &&
           (task->group.count > 1 || task->epilogues->list.port_count[SRC] > 1);
}

static TileSizes choose_sizes(const Task *task, const Traits *traits, const Planner *planner) {
    const Tuning *tuning = &planner->machine->tuning;
    if (task->streams_columns)
        return streamed_column_sizes(task, traits, tuning);
    Group group = task->group;
    int64_t size = group.members->size;
    int64_t widths[] = {group_width(group, DST), task_read_width(task)};
    bool has_steps = task->epilogue_count;
    int64_t staged = staged_width(task);
    TileSizes sizes = {
        .item = staged ? staged : widths[DST],
        .tile = tuning->rows_tile,
        .max_tile = has_steps && staged ? MAX_STAGED : MAX_STAGED_COPY,
        .panel = tuning->panel,
        .micropanel = STEERS_CACHE ? tuning->sweep : 0,
        .prefetched_item = widths[SRC] + (task->prefetch == PREFETCH_BOTH ? widths[DST] : 0),
        .strip = traits->has_critical_stride[SRC] ? tuning->crowded_strip : tuning->strip,
        .piece = traits->has_critical_stride[DST] ? tuning->crowded_piece : tuning->piece,
        .column = tuning->column,
        .source_run = tuning->source_run};
    if (is_followed(task, traits, tuning)) {
        sizes.piece = min64(tuning->direct_piece, tuning->followed_rows * size);
        sizes.source_run = tuning->followed_run;
        sizes.panel = max64(sizes.panel, 2 * tuning->followed_rows * tuning->followed_run);
    } else if (task->store == STORE_DIRECT) {
        sizes.piece = tuning->direct_piece;
        sizes.max_tile = has_steps || task->prefetch ? sizes.max_tile : tuning->panel;
        sizes.tile = has_steps ? sizes.tile : task->prefetch ? tuning->direct_tile : tuning->panel;
    } else if (task->store == STORE_STAGED) {
        sizes.tile = traits->transposes && size < CACHE_LINE ? tuning->staged_tile : sizes.tile;
        sizes.prefers_piece = size >= 4;
    } else if (staged || (STEERS_CACHE && task->prefetch && task->prefetch != PREFETCH_IN_BODY)) {
        sizes.strip = tuning->crowded_strip;
        sizes.tile = staged ? sizes.max_tile : tuning->staged_tile;
    } else {
        sizes.tile = plain_tile(task, planner);
        sizes.max_tile = 2 * sizes.tile;
        sizes.piece = tuning->plain_piece;
        sizes.strip = sizes.piece / (!STEERS_CACHE && task->prefetch ? 2 : 1);
        return sizes;
    }
    if (staged && has_many_stages(task))
        sizes.tile = sizes.max_tile;
    sizes.tile = min64(max64(sizes.tile, group.count * tuning->member_bytes), sizes.max_tile);
    sizes.is_staged = staged != 0;
    if (task_streams(task))
        sizes.workspace = WORKSPACE_BYTES - (has_steps ? EPILOGUE_BYTES : 0) - 4 * CACHE_LINE;
    return sizes;
}

/* Far enough in all, and along each of the source's runs. */
static int64_t choose_micropanels_ahead(const Task *task, const Tuning *tuning) {
    const Tiling *tiling = &task->tiling;
    if (!STEERS_CACHE || !task->prefetch)
        return 0;
    if (task->prefetch == PREFETCH_IN_BODY)
        return 1;
    int64_t bytes = task_read_width(task);
    for (int i = 0; i < tiling->rank; i++)
        bytes *= tiling->cuts[i].micropanel;
    return max64(ceil_div(tuning->ahead, bytes),
                 tiling->tile_rank ? min64(ceil_div(tuning->ahead_run, tiling->source_run),
                                           max64(tuning->panel / 2 / bytes, 1))
                                   : 1);
}

static bool choose_tiling(Task *task, const Traits *traits, const Planner *planner) {
    TileSizes sizes = choose_sizes(task, traits, planner);
    const LoopNest *first = task->group.members;
    if (first->region->route.lookups && first->dims->count < SHORT_GATHER) /* see order_gather */
        sizes.tile = min64(sizes.tile, planner->machine->tuning.rows_tile / 4);
    if (!task->streams_columns && follows_destination(task->group)) {
        sizes.strip = sizes.source_run = 0;
        sizes.piece = max64(sizes.tile / sizes.item, 1) * first->size;
    }
    return tiling_init(&task->tiling, task->group, &sizes, planner->arena);
}

/* What an epilogue stages depends on the tile, whose size depends on what is staged. So it is
 * planned for the first tiling, and the tiles are then made to fit. */
static bool fit_epilogues(Task *task, const Traits *traits, const Planner *planner) {
    int64_t before = staged_width(task);
    return task_plan_epilogues(task, planner) &&
           (staged_width(task) == before || choose_tiling(task, traits, planner));
}

bool task_choose(Task *task, const Planner *planner) {
    if (task->epilogue_count && !task_plan_epilogues(task, planner))
        return false;
    /* In the core's own cache there is nothing to choose. */
    const Machine *machine = planner->machine;
    Traits traits = {0};
    if (planner->distance != IN_NEAR_CACHE || machine->forced.store != UNFORCED)
        traits = traits_of(task, &machine->kernels);
    task->store = choose_store(task, &traits, planner);
    task->streams_columns = task->store == STORE_DIRECT && traits.column;
    task->prefetch = choose_prefetch(task, &traits, planner);
    task->prefetches_near = machine->tuning.prefetch_level == 1;
    task->gathers_in_hardware = machine->tuning.gather == 2;
    if (!choose_tiling(task, &traits, planner) ||
        (task->epilogue_count && !fit_epilogues(task, &traits, planner)))
        return false;
    task->micropanels_ahead = choose_micropanels_ahead(task, &machine->tuning);
    return true;
}
