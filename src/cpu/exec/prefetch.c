/* Finding the lines of a tile. */
#include "cpu/exec/workspace.h"

/* An area's part of a tile at one end, as runs of equal length in rising order. Gaps shorter than a
 * line count as part of a run. */
typedef struct {
    int64_t low, bytes; /* of the first, from the tile's first element */
    int rank;
    int64_t counts[MAX_DIMS], strides[MAX_DIMS];
} RunSet;

static void find_runs(RunSet *runs, const LoopNest *area, End end, const int64_t *extents,
                      int shared_rank) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, end);
    runs->low = runs->rank = 0;
    runs->bytes = nest_element_size(area, end);
    for (int place = 0, own = area->rank - shared_rank; place < area->rank; place++) {
        int i = order[place];
        int64_t count = i < own ? area->dims[i].count : extents[i - own];
        int64_t stride = abs64(area->dims[i].stride[end]);
        runs->low += min64((count - 1) * area->dims[i].stride[end], 0);
        if (stride < runs->bytes + CACHE_LINE) {
            runs->bytes += (count - 1) * stride;
        } else if (count > 1) {
            runs->counts[runs->rank] = count;
            runs->strides[runs->rank++] = stride;
        }
    }
}

/* Repeats the `count` offsets of the first run for the others, and returns how many there are. */
static int64_t repeat_for_runs(uintptr_t *offsets, int64_t count, int64_t room,
                               const RunSet *runs) {
    for (int i = 0; i < runs->rank; i++) {
        int64_t stop = min64(count * runs->counts[i], room);
        for (int64_t at = count; at < stop; at++)
            offsets[at] = offsets[at - count] + (uintptr_t)runs->strides[i];
        count = stop;
    }
    return count;
}

/* Lists a byte of each line of the runs, but perhaps for the first of each; or else those firsts.
 */
static void list_lines(Footprint *footprint, uintptr_t start, const RunSet *runs, bool firsts) {
    uintptr_t *offsets = footprint->offsets + footprint->count;
    int64_t room = MAX_PREFETCHED - footprint->count;
    int64_t count = min64(firsts ? 1 : ceil_div(runs->bytes, CACHE_LINE), room);
    for (int64_t i = 0; i < count; i++)
        offsets[i] =
            start +
            (uintptr_t)(runs->low + (firsts ? 0 : min64((i + 1) * CACHE_LINE, runs->bytes) - 1));
    footprint->count += repeat_for_runs(offsets, count, room, runs);
}

/* A byte of each line. They are added up, so that the loads stay. */
static void load_lines(uintptr_t start, const RunSet *runs) {
    int64_t count = 1;
    for (int i = 0; i < runs->rank; i++)
        count *= runs->counts[i];
    unsigned sum = 0;
    for (int64_t run = 0; run < count; run++) {
        int64_t first = runs->low;
        for (int64_t i = 0, rest = run; i < runs->rank; rest /= runs->counts[i++])
            first += rest % runs->counts[i] * runs->strides[i];
        for (int64_t at = first; at < first + runs->bytes; at += CACHE_LINE)
            sum += *(const uint8_t *)(start + (uintptr_t)at); /* NOLINT(*-no-int-to-ptr) */
    }
    volatile unsigned kept = sum;
    (void)kept;
}

INLINE uintptr_t area_address(const Workspace *workspace, const LoopNest *area, End end,
                              const int64_t *index) {
    Group group = workspace->task->group;
    return buffer_address(workspace->buffers, area, end) +
           (uintptr_t)(area->offset[end] +
                       dims_offset(group_loops(group, area), group.rank, index, end));
}

static End first_end(const Task *task) {
    return task->prefetch == PREFETCH_BOTH ? DST : SRC;
}

/* For another tile of the same shape, whose areas may lie differently far from `base`. */
static void move_footprint(Workspace *workspace, const int64_t *index, uintptr_t base) {
    const Task *task = workspace->task;
    AreaLines *lines = workspace->footprint.areas;
    uintptr_t *offset = workspace->footprint.offsets;
    for (End end = first_end(task); end <= SRC; end++) {
        for (int a = 0; a < task->area_count[end]; a++, lines++) {
            uintptr_t start = area_address(workspace, &task->areas[end][a], end, index) - base;
            uintptr_t *stop = workspace->footprint.offsets + lines->stop;
            for (uintptr_t by = start - lines->start; by && offset < stop; offset++)
                *offset += by;
            offset = stop;
            lines->start = start;
        }
    }
}

/* From `base`. */
static NOINLINE void find_footprint(Workspace *workspace, const int64_t *index, int shape,
                                    uintptr_t base) {
    const Task *task = workspace->task;
    Footprint *footprint = &workspace->footprint;
    int64_t extents[MAX_DIMS];
    tiling_extents(&task->tiling, shape, extents);
    footprint->count = 0;
    footprint->shape = shape;
    footprint->work = task->work;
    for (int i = 0; i < task->tiling.rank; i++)
        footprint->work *= extents[i];

    footprint->area_count = 0;
    for (End end = first_end(task); end <= SRC; end++) {
        for (int a = 0; a < task->area_count[end]; a++) {
            const LoopNest *area = &task->areas[end][a];
            uintptr_t start = area_address(workspace, area, end, index);
            RunSet runs;
            find_runs(&runs, area, end, extents, task->tiling.rank);
            if (!STEERS_CACHE) {
                load_lines(start, &runs);
                continue;
            }
            list_lines(footprint, start - base, &runs, false);
            footprint->continued = footprint->count;
            footprint->run = runs.bytes;
            list_lines(footprint, start - base, &runs, true);
            if (footprint->area_count < MAX_KEPT_AREAS)
                footprint->areas[footprint->area_count] =
                    (AreaLines){start - base, footprint->count};
            footprint->area_count++;
        }
    }
    if (footprint->area_count > 1)
        footprint->continued = footprint->count;
    if (!STEERS_CACHE || footprint->area_count > MAX_KEPT_AREAS)
        footprint->shape = -1;
    for (; footprint->count % PREFETCH_STEP; footprint->count++)
        footprint->offsets[footprint->count] = footprint->offsets[footprint->count - 1];
    footprint->continued += floor_mod(-footprint->continued, PREFETCH_STEP);
    footprint->paces[false] = footprint->work / max64(footprint->count / PREFETCH_STEP, 1);
    footprint->paces[true] = footprint->work / max64(footprint->continued / PREFETCH_STEP, 1);
}

void prefetch_tile(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    Footprint *footprint = &workspace->footprint;
    uintptr_t base = area_address(workspace, task->areas[SRC], SRC, index);
    workspace->next_source = base;
    if (task->prefetch == PREFETCH_IN_BODY)
        return;
    bool continues = base == footprint->sequel;
    int shape = tiling_shape(&task->tiling, index);
    if (shape != footprint->shape)
        find_footprint(workspace, index, shape, base);
    else if (footprint->area_count > 1)
        move_footprint(workspace, index, base);
    footprint->sequel = base + (uintptr_t)footprint->run;
    workspace->prefetcher = prefetcher_over(base, footprint->offsets,
                                            continues ? footprint->continued : footprint->count,
                                            footprint->paces[continues]);
}
