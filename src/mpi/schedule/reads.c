#include "mpi/schedule/reads.h"

#include "cpu/cpu.h"
#include "lower/branches.h"

/* A stage would make a rank collect its input boxes, so a reshape may take this many instead. */
enum { MAX_REGIONS = 1 << 19 };

/* Takes the regions out of lowering when they reach an input. */
typedef struct {
    InputReader reader;
    RegionList regions;
    bool is_direct; /* so far, each has one source and no take */
} RegionCollector;

static bool collect_regions(InputReader *reader, Lowering *lowering, const Node *input) {
    RegionCollector *collector = (RegionCollector *)reader;
    for (Region *region; (region = region_pop(&lowering->waiting[input->id]));) {
        collector->is_direct &= !region_is_forked(region) && !region->route.lookups;
        region->route.src = input->input.index;
        region_simplify(region);
        region_push(&collector->regions, region);
    }
    return true;
}

/* The job of a rank's boxes, or NULL. */
static Job *windows_of(const MpiJob *job, World world, int rank, Arena *arena) {
    Job *windows = arena_copy(arena, &job->global, 1, sizeof *windows);
    Target *targets = windows ? ARENA_NEW(arena, Target, windows->output_count) : NULL;
    if (!targets)
        return NULL;
    for (int i = 0; i < windows->output_count; i++) {
        const Node *node = windows->outputs[i].node;
        const int64_t *start = world_box(world, job, rank, job->input_count + i);
        const int64_t *stop = start + node->rank, *strides = stop + node->rank;
        Layout layout = {node->dtype, node->rank, .shape = node->shape, .strides = strides};
        targets[i] = (Target){node, layout, start, stop, start};
    }
    windows->outputs = targets;
    return windows;
}

/* Gives the bytes of its stages, or -1. It also plans the regions that the reader lets finish,
 * unless `program` is NULL. */
static int64_t lower_with(Job *windows, InputReader *reader, const Program **program,
                          Arena *arena) {
    Schedule schedule;
    windows->reader = reader;
    int64_t bytes = -1;
    if (!program && lower(&schedule, windows, 0, arena))
        bytes = schedule.scratch_bytes;
    else if (program && (*program = cpu_backend.prepare(windows, NULL, arena)))
        bytes = (*program)->scratch_bytes;
    windows->reader = NULL;
    return bytes;
}

/* The region that fills an input box. */
static bool add_box_region(RegionList *regions, const InputBox *box, const Node *input,
                           RegionPool *pool) {
    int axes = 0;
    for (int axis = 0; axis < input->rank; axis++)
        axes += input->shape[axis] > 1;
    Route route = {.dst = SCRATCH, .src = box->input, .size = dtype_size(input->dtype)};
    Region *region = region_new(pool, route, axes, FORM_TABLES + axes);
    if (!region)
        return false;
    region_base(region)[FORM_DST] = box->offset;
    for (int axis = 0, i = 0; axis < input->rank; axis++) {
        if (input->shape[axis] == 1)
            continue;
        Loop *loop = region_loop(region, i);
        loop->count = box->extent[axis];
        loop->stride[FORM_DST] = box->strides[axis];
        loop->stride[FORM_TABLES + i] = 1;
        region_base(region)[FORM_TABLES + i++] = box->start[axis];
    }
    region_simplify(region);
    region_push(regions, region);
    return true;
}

bool reads_find(RankReads *reads, const MpiJob *job, World world, int rank, bool is_own,
                Arena *arena) {
    *reads = (RankReads){.boxes = input_boxes_new(job->storages, NULL)};
    const Program **rest = is_own ? &reads->rest : NULL;
    RegionCollector collector = {{collect_regions, .max_regions = MAX_REGIONS}, .is_direct = true};
    Job *windows = windows_of(job, world, rank, arena);
    int64_t staged = windows ? lower_with(windows, &collector.reader, rest, arena) : -1;
    if (staged < 0)
        return false;
    if (collector.is_direct && !staged) {
        reads->regions = collector.regions;
        return true;
    }

    if (lower_with(windows, &reads->boxes.reader, rest, arena) < 0)
        return false;
    if (reads->boxes.bytes == INT64_MAX)
        return fail(arena->error, RST_ERROR_LIMIT,
                    "mpi: what rank %d reads of the inputs overflows the limit of 2^63 - 1 bytes",
                    rank);
    RegionPool pool = {.arena = arena};
    for (const InputBox *box = reads->boxes.items;
         box && box < reads->boxes.items + reads->boxes.count; box++)
        if (!add_box_region(&reads->regions, box, job->tensors[box->input].global, &pool))
            return false;
    return true;
}

/* ---- Clipping ---- */

/* An axis in three parts: before a box, within it, and after it. */
typedef int64_t AxisBounds[4];

static void find_third(const void *context, int64_t value, int64_t *low, int64_t *high) {
    const int64_t *bounds = context;
    int third = (value >= bounds[1]) + (value >= bounds[2]);
    *low = bounds[third];
    *high = bounds[third + 1];
}

static bool misses_box(const Region *region, const Node *input, const int64_t *box) {
    for (int axis = 0, form = region_source_form(region); axis < input->rank; axis++) {
        int64_t low = 0, high = 0;
        if (input->shape[axis] > 1)
            region_range(region, form++, &low, &high);
        if (high < box[axis] || low >= box[input->rank + axis])
            return true;
    }
    return false;
}

bool reads_clip(RegionList *parts, const Region *region, const Node *input, const int64_t *box,
                RegionPool *pool) {
    *parts = (RegionList){0};
    if (misses_box(region, input, box))
        return true;
    Region *whole = region_clone(pool, region);
    if (!whole)
        return false;
    region_push(parts, whole);
    for (int axis = 0, coordinate = 0; axis < input->rank; axis++) {
        if (input->shape[axis] == 1)
            continue;
        AxisBounds bounds = {0, box[axis], box[input->rank + axis], input->shape[axis]};
        RegionList thirds = *parts;
        *parts = (RegionList){0};
        if (confine(pool, &thirds, INT64_MAX, coordinate++, find_third, bounds) != DIVIDED)
            return false;
        for (Region *part; (part = region_pop(&thirds));) {
            if (misses_box(part, input, box))
                region_release(pool, part);
            else
                region_push(parts, part);
        }
    }
    return true;
}
