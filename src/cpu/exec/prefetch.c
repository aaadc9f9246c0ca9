/* Finding the lines of a panel. */
#include "cpu/exec/workspace.h"

typedef struct {
    Span *spans;
    int64_t count, steps;
} SpanList;

/* A byte of each line. They are added up, so that the loads stay. */
static void load_lines(uintptr_t first, uintptr_t stop) {
    unsigned sum = 0;
    for (; first < stop; first += CACHE_LINE)
        sum += *(const uint8_t *)first; /* NOLINT(performance-no-int-to-ptr) */
    volatile unsigned kept = sum;
    (void)kept;
}

/* Adds an area's part of the panel, in rising order. Gaps shorter than a line count as part of a
 * span. */
static void add_spans(SpanList *list, const Workspace *workspace, const LoopNest *area, End end,
                      const int64_t *index, const int64_t *extents) {
    Group group = workspace->task->group;
    int own = area->rank - group.rank, rank = 0;
    uintptr_t low = buffer_address(workspace->buffers, area, end) + (uintptr_t)area->offset[end] +
                    (uintptr_t)dims_offset(area->dims + own, group.rank, index, end);
    int64_t counts[MAX_DIMS], strides[MAX_DIMS];
    for (int i = 0; i < area->rank; i++) {
        int64_t count = i < own ? area->dims[i].count : extents[i - own];
        int64_t stride = area->dims[i].stride[end];
        if (count == 1 || !stride)
            continue;
        low += (uintptr_t)min64((count - 1) * stride, 0);
        int at = rank++;
        for (; at && strides[at - 1] > abs64(stride); at--) {
            counts[at] = counts[at - 1];
            strides[at] = strides[at - 1];
        }
        counts[at] = count;
        strides[at] = abs64(stride);
    }
    int64_t bytes = nest_element_size(area, end);
    int inside = 0;
    for (; inside < rank && strides[inside] < bytes + CACHE_LINE; inside++)
        bytes += (counts[inside] - 1) * strides[inside];

    Span *spans = list->spans + list->count;
    int64_t count = list->count < MAX_SPANS;
    if (count)
        spans->first = low;
    for (int i = inside; i < rank; i++) {
        int64_t stop = min64(count * counts[i], MAX_SPANS - list->count);
        for (int64_t s = count; s < stop; s++)
            spans[s].first = spans[s - count].first + (uintptr_t)strides[i];
        count = stop;
    }
    for (Span *span = spans; span < spans + count; span++) {
        span->stop = span->first + (uintptr_t)bytes;
        if (!STEERS_CACHE)
            load_lines(span->first, span->stop);
        span->first &= -(uintptr_t)CACHE_LINE;
        list->steps += (int64_t)((span->stop - span->first + PREFETCH_STEP - 1) / PREFETCH_STEP);
    }
    list->count += STEERS_CACHE ? count : 0;
}

void prefetch_panel(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    int64_t extents[MAX_DIMS], work = task->work;
    for (int i = 0; i < task->tiling.rank; i++) {
        const Cut *cut = &task->tiling.cuts[i];
        extents[i] = min64(cut->panel, cut->count - index[i]);
        work *= extents[i];
    }
    SpanList list = {workspace->spans, 0, 0};
    for (int a = 0; a < task->area_count[SRC]; a++)
        add_spans(&list, workspace, &task->areas[SRC][a], SRC, index, extents);
    for (int a = 0; task->prefetch == PREFETCH_BOTH && a < task->area_count[DST]; a++)
        add_spans(&list, workspace, &task->areas[DST][a], DST, index, extents);
    workspace->prefetcher =
        prefetcher_over(list.spans, list.count, max64(work / max64(list.steps, 1), 1));
}
