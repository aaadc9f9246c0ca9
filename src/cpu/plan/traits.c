#include "cpu/plan/traits.h"

enum {
    FOLLOWED_RUN = 512,            /* bytes: the hardware prefetches within an element this long */
    FOLLOWED_BACKWARDS = 32 << 10, /* and along a mirrored row this long */
    CRITICAL_ROW_STRIDE = 2048,    /* rows this far apart compete for two sets of the L1 cache */
};

/* The bytes that follow each other at one end, in loops other than those in `barred`. */
static int64_t run_at(const LoopNest *area, End end, uint64_t barred) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, end);
    int64_t bytes = area->size;
    for (int i = 0;
         i < area->rank && !(barred >> order[i] & 1) && area->dims[order[i]].stride[end] == bytes;
         i++)
        bytes *= area->dims[order[i]].count;
    return bytes;
}

/* As for a side of 4,097 elements. A few neighbours then still go to one part of the memory. */
static bool is_nearly_critical(int64_t stride) {
    enum { PERIOD = 8 * CRITICAL_STRIDE, SLACK = CACHE_LINE / 2 };
    return stride > SLACK && (stride + SLACK) % PERIOD <= 2 * (int64_t)SLACK;
}

static void add_member(Traits *traits, const LoopNest *nest) {
    const Dim *row = nest->dims, *near = row + nearest_in_source(row, nest->rank, 0);
    int64_t size = nest_element_size(nest, SRC), few = MAX_PLANES * size;
    bool is_run =
        row->stride[DST] == nest->size && row->stride[SRC] == size && !dim_moves_in_tables(row);
    traits->element = min64(traits->element, nest->size * (is_run ? row->count : 1));
    traits->joins_cheaply &= nest->size % MAX_SIZED == 0;
    traits->is_forward &= size >= FOLLOWED_RUN || near != row ||
                          (abs64(row->stride[SRC]) < size + CACHE_LINE &&
                           (row->stride[SRC] >= 0 || row->count * size >= FOLLOWED_BACKWARDS));
    traits->has_short_runs |= near->count > MAX_PLANES && near->count * size < FOLLOWED_RUN / 2;
    if (near != row && abs64(row->stride[SRC]) > few &&
        (row->count > MAX_PLANES || near->stride[DST] > MAX_PLANES * nest->size)) {
        traits->transposes = true;
        bool drifts = is_nearly_critical(near->stride[DST]);
        traits->has_critical_stride[DST] |= drifts || near->stride[DST] % CRITICAL_STRIDE == 0;
        traits->has_critical_stride[SRC] |= row->stride[SRC] % CRITICAL_ROW_STRIDE == 0;
        traits->needs_staging |=
            drifts || near->stride[DST] % (size < 4 ? CRITICAL_STRIDE : 2 * CRITICAL_STRIDE) == 0 ||
            (size < 4 && traits->has_critical_stride[SRC]);
    }
}

/* Whether bodies could stream the members of a mixed group from where they are staged. */
static bool can_join(Group group, const Kernels *kernels) {
    const LoopNest *first = group.members;
    bool are_long = group.count <= MAX_JOINED, are_planes = group.count <= MAX_STREAMED_PLANES;
    for (const LoopNest *nest = first; nest < first + group.count; nest++) {
        are_long &= nest_destination_run(nest) >= 2 * (int64_t)CACHE_LINE;
        are_planes &= nest->rank == group.rank && nest->size == first->size;
    }
    return are_long || (are_planes && kernels->stream_rows[size_slot(first->size)][group.count]);
}

static void add_epilogues(Traits *traits, const Task *task, const Kernels *kernels) {
    const Epilogue *epilogue = task->epilogues;
    const Port *result = epilogue->list.ports[DST];
    if (task->group.count > 1 && !task->shares_steps) {
        traits->has_streaming_rows = !traits->transposes && can_join(task->group, kernels);
        return;
    }
    if (epilogue->last_chain && kernels->stream_chain && !traits->transposes && !result->is_staged)
        traits->chained = dims_items(result->nest.dims, epilogue->row_rank) * result->nest.size;
    traits->hides_stores = !traits->chained && task->area_count[SRC] == 1 &&
                           !task_staged_width(task, SRC, true) &&
                           (epilogue->is_slow || task_read_width(task) > 2 * result->nest.size);
}

Traits traits_of(const Task *task, const Kernels *kernels) {
    enum { NARROW = 4 * CACHE_LINE };
    Group group = task->group;
    LoopNest *first = group.members;
    Traits traits = {.element = INT64_MAX, .joins_cheaply = true, .is_forward = true};
    for (int a = 0; a < task->area_count[DST]; a++)
        traits.run += run_at(&task->areas[DST][a], DST, 0) / task->area_count[DST];
    for (int m = 0; m < group.count; m++)
        add_member(&traits, &first[m]);
    traits.joins_cheaply |= kernels->has_masks;
    int64_t width = group_width(group, DST);
    if (group.shared == DST && traits.element >= CACHE_LINE && first->rank == group.rank)
        traits.element = max64(traits.element, width / group.count);
    for (int m = 0; group.shared == SRC && m < group.count; m++)
        if (first[m].size >= width - width / 8)
            traits.element = first[m].size;

    if (task->epilogue_count) {
        add_epilogues(&traits, task, kernels);
    } else if (!first->region->route.lookups) {
        traits.column =
            group.count == 1 && first->dims->stride[SRC] ? streamed_column(first, kernels) : 0;
        traits.source_row =
            group.count == 1 && first->size >= CACHE_LINE ? run_at(first, SRC, 1) : 0;
        traits.has_streaming_rows = !traits.column && rows_can_stream(group, kernels);
        traits.is_many_narrow = group.count > MAX_JOINED && first->rank == group.rank &&
                                !group_is_planes(group) && width <= (int64_t)NARROW * group.count;
    }
    return traits;
}
