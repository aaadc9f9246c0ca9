/* Finding the lines of a micropanel. */
#include "cpu/exec/workspace.h"

/* An area's part of a micropanel at one end, as runs of equal length in rising order. Gaps shorter
 * than a line count as part of a run. */
typedef struct {
    int64_t low, bytes; /* of the first, from the micropanel's first element */
    int rank;
    int64_t counts[MAX_DIMS], strides[MAX_DIMS];
} RunSet;

static void find_runs(RunSet *runs, const LoopNest *area, End end, const Tiling *tiling) {
    uint8_t order[MAX_DIMS];
    dims_order(order, area->dims, area->rank, end);
    runs->low = runs->rank = 0;
    runs->bytes = nest_element_size(area, end);
    for (int place = 0, own = area->rank - tiling->rank; place < area->rank; place++) {
        int i = order[place];
        int64_t count = i < own ? area->dims[i].count : tiling->cuts[i - own].micropanel;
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

/* Lists a byte of each line of the runs, but perhaps for the first of each; or else those firsts.
 * Returns how many. */
static int64_t list_lines(ptrdiff_t *offsets, int64_t room, uintptr_t start, const RunSet *runs,
                          bool firsts) {
    int64_t count = min64(firsts ? 1 : ceil_div(runs->bytes, CACHE_LINE), room);
    for (int64_t i = 0; i < count; i++) {
        int64_t at = firsts ? 0 : min64((i + 1) * CACHE_LINE, runs->bytes) - 1;
        offsets[i] = (ptrdiff_t)(start + (uintptr_t)(runs->low + at));
    }
    for (int i = 0; i < runs->rank; i++) {
        int64_t stop = min64(count * runs->counts[i], room);
        for (int64_t at = count; at < stop; at++)
            offsets[at] = (ptrdiff_t)((uintptr_t)offsets[at - count] + (uintptr_t)runs->strides[i]);
        count = stop;
    }
    return count;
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

INLINE uintptr_t area_start(const Workspace *workspace, const LoopNest *area, End end,
                            const int64_t *index) {
    return area_anchor(workspace, area, end, index) + (uintptr_t)area->offset[end];
}

static End first_end(const Task *task) {
    return task->prefetch == PREFETCH_BOTH ? DST : SRC;
}

/* For another micropanel, whose areas may lie differently far from `base`. */
static void move_footprint(Workspace *workspace, const int64_t *index, uintptr_t base) {
    const Task *task = workspace->task;
    AreaLines *lines = workspace->footprint.areas;
    ptrdiff_t *offset = workspace->footprint.offsets;
    for (End end = first_end(task); end <= SRC; end++) {
        for (int a = 0; a < task->area_count[end]; a++, lines++) {
            uintptr_t start = area_start(workspace, &task->areas[end][a], end, index) - base;
            ptrdiff_t *stop = workspace->footprint.offsets + lines->stop;
            for (uintptr_t by = start - lines->start; by && offset < stop; offset++)
                *offset = (ptrdiff_t)((uintptr_t)*offset + by);
            offset = stop;
            lines->start = start;
        }
    }
}

/* From `base`. */
static NOINLINE void find_footprint(Workspace *workspace, const int64_t *index, uintptr_t base) {
    const Task *task = workspace->task;
    PrefetchLines *footprint = &workspace->footprint;
    ptrdiff_t *offsets = footprint->offsets;
    int64_t count = 0, continued = 0;
    footprint->area_count = 0;
    for (End end = first_end(task); end <= SRC; end++) {
        for (int a = 0; a < task->area_count[end]; a++) {
            const LoopNest *area = &task->areas[end][a];
            uintptr_t start = area_start(workspace, area, end, index);
            RunSet runs;
            find_runs(&runs, area, end, &task->tiling);
            if (!STEERS_CACHE) {
                load_lines(start, &runs);
                continue;
            }
            count +=
                list_lines(offsets + count, MAX_PREFETCHED - count, start - base, &runs, false);
            continued = count;
            count += list_lines(offsets + count, MAX_PREFETCHED - count, start - base, &runs, true);
            footprint->run = runs.bytes;
            if (footprint->area_count < MAX_KEPT_AREAS)
                footprint->areas[footprint->area_count] = (AreaLines){start - base, count};
            footprint->area_count++;
        }
    }
    if (!STEERS_CACHE)
        return;
    for (; count % PREFETCH_STEP; count++)
        offsets[count] = offsets[count - 1];
    footprint->counts[false] = count;
    footprint->counts[true] =
        footprint->area_count > 1 ? count : continued + floor_mod(-continued, PREFETCH_STEP);

    int64_t work = task->work;
    for (int i = 0; i < task->tiling.rank; i++)
        work *= task->tiling.cuts[i].micropanel;
    for (int continues = 0; continues < 2; continues++)
        footprint->paces[continues] = work / max64(footprint->counts[continues] / PREFETCH_STEP, 1);
}

/* A short last micropanel moves back to fit, so that all have the same lines. */
void prefetch_micropanel(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    if (task->prefetch == PREFETCH_IN_BODY) {
        workspace->next_source = area_anchor(workspace, task->areas[SRC], SRC, index);
        return;
    }
    int64_t fitted[MAX_DIMS];
    for (int i = 0; i < task->group.rank; i++)
        fitted[i] = min64(index[i], task->tiling.cuts[i].count - task->tiling.cuts[i].micropanel);
    PrefetchLines *footprint = &workspace->footprint;
    uintptr_t base = area_start(workspace, task->areas[SRC], SRC, fitted);
    bool continues = footprint->area_count && base - footprint->last <= (uintptr_t)footprint->run;
    if (!footprint->area_count || footprint->area_count > MAX_KEPT_AREAS)
        find_footprint(workspace, fitted, base);
    else if (footprint->area_count > 1)
        move_footprint(workspace, fitted, base);
    footprint->last = base;
    if (STEERS_CACHE)
        workspace->prefetcher =
            prefetcher_over(base, footprint->offsets, footprint->counts[continues],
                            footprint->paces[continues], task->prefetches_near);
}
