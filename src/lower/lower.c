/* Works backwards from the outputs, so that only what they need is visited. */
#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "lower/branches.h"

/* What keeps planning linear in the size of the graph. Its width is the number of outputs and parts
 * of concats, each of which has a right to a few regions. */
enum {
    FREE_REGIONS = 64,     /* any node may make this many */
    GROWTH = 4,            /* and this many more for each that it gets, up to as many per width */
    FREE_VISITS = 1 << 16, /* regions that may pass through nodes, in all */
    VISITS_PER_NODE = 32,  /* and this many more for each node and each unit of width */
};

static bool start_target(Lowering *lowering, int index) {
    const Target *target = &lowering->job->outputs[index];
    if (target_is_empty(target))
        return true;
    const Node *node = target->node;
    MergedAxes merged;
    lowering_merged_axes(lowering, node, &merged);
    Route route = {.dst = index, .size = dtype_size(node->dtype)};
    Region *region = region_new(&lowering->pool, route, node->rank, FORM_TABLES + merged.count);
    if (!region)
        return false;
    for (int axis = 0; axis < node->rank; axis++) {
        Loop *loop = region_loop(region, axis);
        int64_t start = target_start(target, axis), *base = region_base(region);
        loop->count = target_stop(target, axis) - start;
        loop->stride[FORM_DST] = target->layout.strides[axis];
        base[FORM_DST] +=
            (start - (target->origin ? target->origin[axis] : 0)) * loop->stride[FORM_DST];
        merged_axes_move(&merged, UINT64_C(1) << axis, 1, loop->stride + FORM_TABLES);
        merged_axes_move(&merged, UINT64_C(1) << axis, start, base + FORM_TABLES);
    }
    region_simplify(region);
    region_push(&lowering->waiting[node->id], region);
    return true;
}

/* Whether a view's rows jump in its operand. */
static bool has_scattered_rows(const Node *view) {
    const Node *operand = view->operands[0];
    int last = view->rank - 1, operand_last = operand->rank - 1;
    ViewAxis row = view->view.axes[last];
    return row.axes && view->shape[last] > 1 &&
           (row.axes != UINT64_C(1) << operand_last || abs64(row.step) > 1);
}

/* How often each element must be read, for a pass through scratch to take less time; or 0. */
static int64_t reads_to_stage(const Node *node) {
    if (node_applies_step(node))
        return node->step == STEP_DIVIDE || node->step == STEP_DIVIDE_INTO ? 2 : 3;
    return node->kind == NODE_TAKE                               ? 2
           : node->kind == NODE_VIEW && has_scattered_rows(node) ? 3
           : node->kind == NODE_CONCAT                           ? 8
                                                                 : 0;
}

/* As where a cast is tiled, or is the table of a lookup. */
static bool repeats_work(const Lowering *lowering, const Node *node) {
    enum { FEWEST_READS = 2048 }; /* fewer are not worth a pass */
    enum { FORKED_SHARE = 6 };    /* with several sources, one's steps are less of the work */
    if (node->elements < 2 || node->elements > lowering->max_reused / dtype_size(node->dtype) ||
        !reads_to_stage(node))
        return false;
    int64_t wanted = max64(reads_to_stage(node) * node->elements, FEWEST_READS);
    for (const Region *region = lowering->waiting[node->id].top; region && wanted > 0;
         region = region->next)
        wanted -= region_elements(region) / (region_is_forked(region) ? FORKED_SHARE : 1);
    return wanted <= 0;
}

static bool lower_nodes(Lowering *lowering) {
    const Job *job = lowering->job;
    int64_t width = job->output_count;
    for (int id = 0; id < job->node_count; id++)
        if (job->nodes[id] && job->nodes[id]->kind == NODE_CONCAT)
            width += job->nodes[id]->operand_count;
    int64_t visits_left = FREE_VISITS + VISITS_PER_NODE * (width + job->node_count);

    /* A region comes to a node once for each of its branches that leads there. */
    for (int id = job->node_count - 1; id >= 0; id -= !lowering->waiting[id].count) {
        int64_t waiting = lowering->waiting[id].count;
        const Node *node = job->nodes[id];
        if (!node || !waiting)
            continue;
        int64_t limit = visits_left > 0
                            ? FREE_REGIONS + GROWTH * min64(waiting + node->operand_count, width)
                            : (int64_t)GROWTH * node->operand_count;
        limit = max64(limit, job->reader ? job->reader->max_regions : 0);
        visits_left -= waiting;
        Division division =
            repeats_work(lowering, node) ? REPEATS_WORK : rule_apply(lowering, node, limit);
        /* One box makes at most a piece for each part of a concat, or two for each axis. */
        if (division != DIVIDED && division != OUT_OF_MEMORY &&
            stage_node(lowering, node, division))
            division = rule_apply(lowering, node, INT64_MAX);
        if (division != DIVIDED)
            return false;
    }
    return true;
}

bool lower(Schedule *schedule, const Job *job, int64_t max_reused, Arena *arena) {
    Lowering lowering = {.job = job,
                         .max_reused = max_reused,
                         .pool = {.arena = arena},
                         .ends = merged_axes_find(job, arena),
                         .waiting = ARENA_NEW(arena, RegionList, job->node_count),
                         .stages = arena_grow(arena, NULL, 0, sizeof(Stage)),
                         .stage_count = 1};
    if (!lowering.ends || !lowering.waiting || !lowering.stages)
        return false;
    for (int i = 0; i < job->output_count; i++)
        if (!start_target(&lowering, i))
            return false;
    return lower_nodes(&lowering) && stage_schedule(&lowering, schedule);
}
