/* A rule for each primitive. */
#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "lower/branches.h"

static int64_t *coordinates(const Region *region, int loop) {
    return region_loop(region, loop)->stride + region_source_form(region);
}

/* Gives `moved` the coordinates of `region`, from the merged axes of a node into those of its
 * operand, through `view` or, if that is NULL, axis for axis. A merged axis's coordinate counts as
 * that of its innermost axis: that overruns the axis, but the node treats the merged axis as one,
 * so it names the same element. */
static void map_coordinates(Region *moved, const Region *region, const MergedAxes *from,
                            const View *view, const Node *operand, const MergedAxes *to) {
    for (int axis = 0; view && axis < operand->rank; axis++)
        merged_axes_move(to, UINT64_C(1) << axis, view->origin[axis], coordinates(moved, -1));
    for (int coordinate = 0; coordinate < from->count; coordinate++) {
        int end = from->end[coordinate];
        ViewAxis axis = view ? view->axes[end] : (ViewAxis){UINT64_C(1) << end, 1};
        for (int i = -1; i < region->loops; i++)
            merged_axes_move(to, axis.axes, axis.step * coordinates(region, i)[coordinate],
                             coordinates(moved, i));
    }
}

/* The same into a new region. Consumes the old one. */
static Region *rewrite(Lowering *lowering, Region *region, const MergedAxes *from, const View *view,
                       const Node *operand, const MergedAxes *to) {
    Region *moved = region_like(&lowering->pool, region, to->count);
    if (moved) {
        map_coordinates(moved, region, from, view, operand, to);
        region_release(&lowering->pool, region);
    }
    return moved;
}

bool rule_read_one(Lowering *lowering, Region *region, const Node *node, Placement placement) {
    Region *done = region_like(&lowering->pool, region, 1);
    if (!done)
        return false;
    for (int coordinate = 0; coordinate < region->forms - region_source_form(region);
         coordinate++) {
        coordinates(region, -1)[coordinate] -= placement.origin ? placement.origin[coordinate] : 0;
        for (int i = -1; i < region->loops; i++)
            *coordinates(done, i) +=
                coordinates(region, i)[coordinate] * placement.strides[coordinate];
    }
    region_release(&lowering->pool, region);
    return branch_end(lowering, done, placement.src, dtype_size(node->dtype));
}

bool rule_read(Lowering *lowering, const Node *node, Placement placement) {
    for (Region *region; (region = region_pop(&lowering->waiting[node->id]));)
        if (!rule_read_one(lowering, region, node, placement))
            return false;
    return true;
}

static Division lower_source(Lowering *lowering, const Node *node, const MergedAxes *merged) {
    bool is_input = node->kind == NODE_INPUT;
    InputReader *reader = lowering->job->reader;
    if (is_input && reader)
        return reader->read(reader, lowering, node) ? DIVIDED : OUT_OF_MEMORY;
    int64_t strides[RST_MAX_RANK];
    for (int i = 0; i < merged->count; i++)
        strides[i] = (is_input ? lowering->job->inputs[node->input.index].strides
                               : node->table.strides)[merged->end[i]];
    int src = is_input ? node->input.index : constant_buffer(node->id);
    return rule_read(lowering, node, (Placement){src, NULL, strides}) ? DIVIDED : OUT_OF_MEMORY;
}

/* Whether a node is an input, or a view of one, whose elements lie in C order from `offset` on. */
static bool lies_in_order(const Node *node, const Job *job, int *input, int64_t *offset) {
    const Node *source = node->kind == NODE_VIEW ? node->operands[0] : node;
    if (source->kind != NODE_INPUT || job->reader)
        return false;
    const Layout *layout = &job->inputs[ *input = source->input.index];
    *offset = node == source ? 0 : dot(node->view.origin, layout->strides, layout->rank);
    int64_t packed = dtype_size(node->dtype);
    for (int i = node->rank; node != source && i--; packed *= node->shape[i])
        if (node->shape[i] > 1 && view_stride(node, i, layout->strides) != packed)
            return false;
    return node != source || layout->c_order;
}

/* Elements of another size are read from memory: where they lie in an input, or else a stage. */
static Division lower_reinterpretation(Lowering *lowering, const Node *node) {
    int64_t size = dtype_size(node->dtype), offset;
    int input;
    bool is_direct =
        lies_in_order(node->operands[0]->operands[0], lowering->job, &input, &offset) &&
        (node->elements > 1 ? offset % size == 0 : !offset);
    bool done =
        is_direct ? rule_read(lowering, node, (Placement){input, &(int64_t){-offset / size}, &size})
                  : stage_bytes(lowering, node);
    return done ? DIVIDED : OUT_OF_MEMORY;
}

/* What one step of a loop, or for loop -1 the base, adds to the offset in a node's table. */
static int64_t table_stride(const Region *region, int loop, const Node *node,
                            const MergedAxes *merged) {
    int64_t stride = 0;
    for (int coordinate = 0; node->table.strides && coordinate < merged->count; coordinate++)
        stride +=
            coordinates(region, loop)[coordinate] * node->table.strides[merged->end[coordinate]];
    return stride;
}

static bool needs_table_form(const Region *region, const Node *node, const MergedAxes *merged) {
    for (int i = -1; i < region->loops; i++)
        if (table_stride(region, i, node, merged))
            return true;
    return false;
}

/* The takes that move the current coordinates. */
static int count_lookups(const Region *region) {
    int count = 0;
    for (int i = 0; i < region->route.lookups; i++) {
        int64_t moves = 0;
        for (int form = region_source_form(region); form < region->forms; form++)
            moves |= region_loop(region, i)->stride[form];
        count += moves != 0;
    }
    return count;
}

static bool has_room(const Region *region, const Node *node, bool needs_table) {
    const Route *route = &region->route;
    bool is_take = node->kind == NODE_TAKE;
    int more_branches = is_take ? 0 : node->operand_count - 1;
    if (!more_branches && !region_is_forked(region))
        return (is_take ? route->lookups < MAX_LOOKUPS : route->step_count < MAX_STEPS) &&
               route->tables + needs_table <= MAX_TABLES;
    return (is_take ? route->lookups < MAX_FORMULA_LOOKUPS && count_lookups(region) < MAX_LOOKUPS
                    : route->step_count < MAX_FORMULA_STEPS) &&
           branches_read_count(region) + more_branches + needs_table <= MAX_FORMULA_READS;
}

/* Whether every region has room for one more step or take. */
static Division check_room(const RegionList *waiting, const Node *node, const MergedAxes *merged) {
    for (const Region *region = waiting->top; region; region = region->next) {
        for (int i = 0; i < region->route.lookups; i++)
            if (table_stride(region, i, node, merged))
                return CUTS_A_LOOKUP;
        if (!has_room(region, node, needs_table_form(region, node, merged)))
            return TOO_MANY_STEPS;
    }
    return DIVIDED;
}

/* Puts a node at the head of the region's steps or takes. Consumes the region. */
static Region *record_visit(Lowering *lowering, Region *region, const Node *node,
                            const MergedAxes *merged) {
    Visit *visit = ARENA_NEW(lowering->pool.arena, Visit, 1);
    if (visit && needs_table_form(region, node, merged)) {
        visit->form = FORM_TABLES + region->route.tables;
        if (!(region = region_add_form(&lowering->pool, region, visit->form)))
            return NULL;
        region->route.tables++;
        for (int i = -1; i < region->loops; i++)
            region_loop(region, i)->stride[visit->form] = table_stride(region, i, node, merged);
    }
    if (!visit)
        return NULL;
    Route *route = &region->route;
    const Visit **list = node->kind == NODE_TAKE ? &route->takes : &route->steps;
    visit->node = node;
    visit->next = *list;
    *list = visit;
    if (node->kind == NODE_STEP) {
        visit->term = route->term;
        route->term = visit->first_operand = route->term_count + 1;
        route->term_count += node->operand_count;
        route->step_count++;
    }
    return region;
}

/* Adds the loop that a take's index sets, to a region in its operand's coordinates. */
static Region *add_lookup(Lowering *lowering, Region *region, const Node *take,
                          const MergedAxes *operand) {
    int loop = region->route.lookups++, axis = take->take.axis;
    region = region_add_loop(&lowering->pool, region, loop, take->operands[0]->shape[axis]);
    if (region)
        merged_axes_move(operand, UINT64_C(1) << axis, 1, coordinates(region, loop));
    return region;
}

/* Parks a branch for each operand of a step. Consumes the region. */
static bool fork_region(Lowering *lowering, Region *region, const Node *step,
                        const MergedAxes *merged) {
    Region *forked = region;
    for (int i = 0; i < step->operand_count; i++) {
        MergedAxes operand;
        lowering_merged_axes(lowering, step->operands[i], &operand);
        Region *wider = region_like(&lowering->pool, forked, operand.count);
        if (!wider)
            return false;
        if (forked != region)
            region_release(&lowering->pool, forked);
        map_coordinates(wider, region, merged, NULL, step->operands[i], &operand);
        wider->route.term = region->route.term + i;
        if (!branch_park(lowering, forked = wider, step->operands[i]))
            return false;
    }
    region_release(&lowering->pool, region);
    branch_resume(lowering, forked);
    return true;
}

/* For a node with one operand to follow. Consumes the region. */
static bool follow(Lowering *lowering, Region *region, const Node *node, const MergedAxes *merged,
                   const MergedAxes *operand) {
    region = rewrite(lowering, region, merged, node->kind == NODE_STEP ? NULL : &node->view,
                     node->operands[0], operand);
    if (region && node->kind == NODE_TAKE)
        region = add_lookup(lowering, region, node, operand);
    return branch_hand_over(lowering, region, node->operands[0]);
}

/* A view, a step or a take: each region goes on in one piece. */
static Division lower_mapping(Lowering *lowering, const Node *node, const MergedAxes *merged) {
    RegionList regions = lowering->waiting[node->id];
    bool visited = node->kind == NODE_TAKE || node_applies_step(node);
    bool forks = node->kind == NODE_STEP && node->operand_count > 1;
    Division division = visited ? check_room(&regions, node, merged) : DIVIDED;
    if (division != DIVIDED)
        return division;
    MergedAxes operand;
    lowering_merged_axes(lowering, node->operands[0], &operand);
    lowering->waiting[node->id] = (RegionList){0};
    for (Region *region; (region = region_pop(&regions));) {
        if (visited && !(region = record_visit(lowering, region, node, merged)))
            return OUT_OF_MEMORY;
        if (!(forks ? fork_region(lowering, region, node, merged)
                    : follow(lowering, region, node, merged, &operand)))
            return OUT_OF_MEMORY;
    }
    return DIVIDED;
}

/* A reshape is a single merged axis, whose coordinate is the flat index of its operand too. */
static Division lower_reshape(Lowering *lowering, const Node *node, int64_t limit) {
    RegionList *waiting = &lowering->waiting[node->id], pieces = {0};
    MergedAxes operand;
    lowering_merged_axes(lowering, node->operands[0], &operand);
    for (const Region *region = waiting->top; region; region = region->next) {
        Region *piece = region_like(&lowering->pool, region, operand.count);
        if (!piece)
            return OUT_OF_MEMORY;
        for (int i = -1; operand.count && i < region->loops; i++)
            coordinates(piece, i)[operand.count - 1] = coordinates(region, i)[0];
        region_simplify(piece);
        region_push(&pieces, piece);
    }
    Division division = unravel(&lowering->pool, &pieces, limit, operand.extent, operand.count);
    region_release_all(&lowering->pool, division == DIVIDED ? waiting : &pieces);
    while (pieces.top)
        if (!branch_hand_over(lowering, region_pop(&pieces), node->operands[0]))
            return OUT_OF_MEMORY;
    return division;
}

typedef struct {
    const Node *node;
    int64_t weight; /* of the joined axis in its merged axis */
} ConcatAxis;

static void find_part(const void *context, int64_t value, int64_t *low, int64_t *high) {
    const ConcatAxis *seams = context;
    int part = concat_part_at(seams->node, value / seams->weight);
    *low = seams->node->concat.starts[part] * seams->weight;
    *high = seams->node->concat.starts[part + 1] * seams->weight;
}

static Division lower_concat(Lowering *lowering, const Node *node, const MergedAxes *merged,
                             int64_t limit) {
    RegionList *waiting = &lowering->waiting[node->id], pieces = {0};
    for (const Region *region = waiting->top; region; region = region->next) {
        Region *piece = region_clone(&lowering->pool, region);
        if (!piece)
            return OUT_OF_MEMORY;
        region_push(&pieces, piece);
    }
    int coordinate = merged->of_axis[node->concat.axis];
    ConcatAxis seams = {node, merged->weight[node->concat.axis]};
    Division division = confine(&lowering->pool, &pieces, limit, coordinate, find_part, &seams);
    region_release_all(&lowering->pool, division == DIVIDED ? waiting : &pieces);

    for (Region *piece; (piece = region_pop(&pieces));) {
        int64_t *position = &coordinates(piece, -1)[coordinate];
        int part = concat_part_at(node, *position / seams.weight);
        *position -= node->concat.starts[part] * seams.weight;
        MergedAxes operand;
        lowering_merged_axes(lowering, node->operands[part], &operand);
        if (!branch_hand_over(
                lowering, rewrite(lowering, piece, merged, NULL, node->operands[part], &operand),
                node->operands[part]))
            return OUT_OF_MEMORY;
    }
    return division;
}

Division rule_apply(Lowering *lowering, const Node *node, int64_t limit) {
    MergedAxes merged;
    lowering_merged_axes(lowering, node, &merged);
    if (!node->operand_count)
        return lower_source(lowering, node, &merged);
    if (node->kind == NODE_REINTERPRET)
        return lower_reinterpretation(lowering, node);
    if (lowering->waiting[node->id].count > limit)
        return TOO_MANY_PIECES;
    return node->kind == NODE_RESHAPE  ? lower_reshape(lowering, node, limit)
           : node->kind == NODE_CONCAT ? lower_concat(lowering, node, &merged, limit)
                                       : lower_mapping(lowering, node, &merged);
}
