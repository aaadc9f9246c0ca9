/* Copies whose source moves by the indices of takes. A take whose index stays the same along a row
 * shifts the row; one whose index changes picks each element. */
#include <string.h>

#include "cpu/tasks.h"

enum { SHORT_ROW = 8, STREAMED_RUN = 512 };

typedef struct {
    const Node *take;
    int form;
    int64_t base, scale;
} Lookup;

typedef struct {
    Copy copy; /* without its dims */
    Walk walk;
    Lookup lookups[MAX_LOOKUPS];
    int lookup_count;
    int picker; /* the lookup that changes along a row, or -1 */
} Gather;

static int count_pickers(const Nest *nest, const Axis *axis) {
    int count = 0;
    for (const Visit *visit = nest->route.takes; visit; visit = visit->next)
        count += axis->table[visit->form] != 0;
    return count;
}

/* The row is the first axis that is long and has one picker at most. Axes that stay within a line
 * of the source come next, so that it is read while it is near. */
static void order_axes(Nest *nest) {
    Axis *axes = nest->axes;
    int row = 0;
    while (row + 1 < nest->rank && axes[row].dim.count < SHORT_ROW)
        row++;
    if (count_pickers(nest, &axes[row]) > 1) {
        row = nest->rank++;
        axes[row] = (Axis){.dim = {1, {0, 0}}};
    }
    for (int i = 0, front = 0; i < nest->rank; i++) {
        int64_t distance = abs64(axes[i].dim.stride[SRC]);
        if (i > row && (!distance || distance >= CACHE_LINE))
            continue;
        Axis axis = axes[i];
        int to = i == row ? 0 : front;
        memmove(axes + to + 1, axes + to, (size_t)(i - to) * sizeof(Axis));
        axes[to] = axis;
        front++;
    }
}

static void run_row(const Task *task, const Buffers *buffers, const int64_t *index, int64_t count) {
    const Gather *gather = task->detail;
    const Walk *walk = &gather->walk;
    uint8_t *dst =
        copy_start(&gather->copy, buffers, DST) + index_offset(index, walk->dims, walk->rank, DST);
    int64_t from = index_offset(index, walk->dims, walk->rank, SRC), size = gather->copy.size;
    Indices picks = {0};
    for (int i = 0; i < gather->lookup_count; i++) {
        const Lookup *lookup = &gather->lookups[i];
        const int64_t *entry = take_indices(lookup->take, buffers->indices) +
                               (lookup->base + buffers->table_shift[lookup->form] +
                                walk_table_offset(walk, index, lookup->form));
        if (i == gather->picker)
            picks = (Indices){entry, *walk->table[lookup->form], lookup->scale};
        else
            from += *entry * lookup->scale;
    }
    const uint8_t *src = copy_start(&gather->copy, buffers, SRC) + from;
    int64_t dst_step = walk->dims->stride[DST], src_step = walk->dims->stride[SRC];
    if (picks.entries)
        task->kernels->gather(dst, dst_step, src, src_step, &picks, count, size);
    else if (dst_step != size || src_step != size)
        task->kernels->move(dst, dst_step, src, src_step, count, size);
    else if (task_may_stream(task) && count * size >= STREAMED_RUN)
        task->kernels->stream(dst, src, count * size, &NO_LOOKAHEAD);
    else
        memcpy(dst, src, (size_t)(count * size));
}

static void run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile) {
    const Walk *walk = &((const Gather *)task->detail)->walk;
    Range items = task_items(task, first_tile, stop_tile);
    int64_t index[MAX_DIMS];
    index_seek(index, walk->dims, walk->rank, items.first);
    for (int64_t left = items.count, count; left; left -= count) {
        count = min64(walk->dims->count - index[0], left);
        run_row(task, buffers, index, count);
        index_advance(index, walk->dims, walk->rank, count);
    }
}

static void explain(const Task *task, Text *text) {
    const Gather *gather = task->detail;
    text_add(text, "gather of %" PRId64 " B elements by %d take%s", gather->copy.size,
             gather->lookup_count, plural(gather->lookup_count));
}

static const Strategy gather_strategy = {.run = run, .explain = explain};

bool gather_add(TaskList *list, Nest *nest) {
    nest_fold(nest);
    order_axes(nest);
    Gather *gather = ARENA_NEW(list->arena, Gather, 1);
    Task *task = gather && walk_init(&gather->walk, nest->axes, nest->rank, list->arena)
                     ? tasks_add(list, &gather_strategy)
                     : NULL;
    if (!task)
        return false;
    gather->copy = copy_of(nest);
    gather->picker = -1;
    for (const Visit *visit = nest->route.takes; visit; visit = visit->next) {
        int i = gather->lookup_count++;
        gather->lookups[i] =
            (Lookup){visit->node, visit->form, nest->base.table[visit->form], nest->scale[i]};
        gather->picker = nest->axes->table[visit->form] ? i : gather->picker;
    }
    int64_t items = dims_items(gather->walk.dims, gather->walk.rank);
    task->detail = gather;
    task->bytes = items * nest->route.size;
    task_tile_by_items(task, items, nest->route.size, 1);
    return true;
}
