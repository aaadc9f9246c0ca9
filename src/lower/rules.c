/* A rule for each primitive. */
#include "base/arith.h"
#include "base/dtype.h"
#include "lower/lowering.h"

static int64_t *coordinates(const Region *region, int loop) {
    return region_loop(region, loop)->stride + region_source_form(region);
}

/* Rewrites a region from the bundles of a node into those of its operand, through `view` or, if
 * that is NULL, axis for axis. A bundle's coordinate counts as that of its innermost axis: that
 * overruns the axis, but the node treats the bundle as one, so it names the same element. */
static Region *rewrite(Lowering *lowering, Region *region, const Bundles *from, const View *view,
                       const Node *operand, const Bundles *to) {
    Region *moved = region_like(&lowering->pool, region, to->count);
    if (!moved)
        return NULL;
    for (int axis = 0; view && axis < operand->rank; axis++)
        bundles_move(to, UINT64_C(1) << axis, view->origin[axis], coordinates(moved, -1));
    for (int bundle = 0; bundle < from->count; bundle++) {
        int end = from->end[bundle];
        ViewAxis axis = view ? view->axes[end] : (ViewAxis){UINT64_C(1) << end, 1};
        for (int i = -1; i < region->loops; i++)
            bundles_move(to, axis.axes, axis.step * coordinates(region, i)[bundle],
                         coordinates(moved, i));
    }
    region_release(&lowering->pool, region);
    return moved;
}

/* False for a NULL region. */
static bool hand_over(Lowering *lowering, Region *region, const Node *operand) {
    if (region) {
        region_simplify(region);
        region_push(&lowering->waiting[operand->id], region);
    }
    return region != NULL;
}

bool rule_read(Lowering *lowering, const Node *node, int src, const int64_t *origin,
               const int64_t *strides, RegionList *finished) {
    for (Region *region; (region = region_pop(&lowering->waiting[node->id]));) {
        Region *done = region_like(&lowering->pool, region, 1);
        if (!done)
            return false;
        for (int bundle = 0; bundle < region->forms - region_source_form(region); bundle++) {
            coordinates(region, -1)[bundle] -= origin ? origin[bundle] : 0;
            for (int i = -1; i < region->loops; i++)
                *coordinates(done, i) += coordinates(region, i)[bundle] * strides[bundle];
        }
        done->route.src = src;
        region_simplify(done);
        region_push(finished, done);
        region_release(&lowering->pool, region);
    }
    return true;
}

static Division lower_source(Lowering *lowering, const Node *node, const Bundles *bundles) {
    bool is_input = node->kind == NODE_INPUT;
    InputReader *reader = lowering->job->reader;
    if (is_input && reader)
        return reader->read(reader, lowering, node) ? DIVIDED : OUT_OF_MEMORY;
    int64_t strides[RST_MAX_RANK];
    for (int i = 0; i < bundles->count; i++)
        strides[i] = (is_input ? lowering->job->inputs[node->input.index].strides
                               : node->table.strides)[bundles->end[i]];
    return rule_read(lowering, node, is_input ? node->input.index : constant_buffer(node->id), NULL,
                     strides, &lowering->finished)
               ? DIVIDED
               : OUT_OF_MEMORY;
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
    bool done = is_direct ? rule_read(lowering, node, input, &(int64_t){-offset / size}, &size,
                                      &lowering->finished)
                          : stage_bytes(lowering, node);
    return done ? DIVIDED : OUT_OF_MEMORY;
}

/* What one step of a loop, or for loop -1 the base, adds to the offset in a node's table. */
static int64_t table_stride(const Region *region, int loop, const Node *node,
                            const Bundles *bundles) {
    int64_t stride = 0;
    for (int bundle = 0; node->table.strides && bundle < bundles->count; bundle++)
        stride += coordinates(region, loop)[bundle] * node->table.strides[bundles->end[bundle]];
    return stride;
}

static bool needs_table_form(const Region *region, const Node *node, const Bundles *bundles) {
    for (int i = -1; i < region->loops; i++)
        if (table_stride(region, i, node, bundles))
            return true;
    return false;
}

/* Whether every region has room for one more step or take. */
static Division check_room(const RegionList *waiting, const Node *node, const Bundles *bundles) {
    for (const Region *region = waiting->top; region; region = region->next) {
        const Route *route = &region->route;
        for (int i = 0; i < route->lookups; i++)
            if (table_stride(region, i, node, bundles))
                return CUTS_A_LOOKUP;
        if ((node->kind == NODE_TAKE ? route->lookups == MAX_LOOKUPS
                                     : route->step_count == MAX_STEPS) ||
            (route->tables == MAX_TABLES && needs_table_form(region, node, bundles)))
            return TOO_MANY_STEPS;
    }
    return DIVIDED;
}

/* Puts a node at the head of the region's steps or takes. Consumes the region. */
static Region *record_visit(Lowering *lowering, Region *region, const Node *node,
                            const Bundles *bundles) {
    Visit *visit = ARENA_NEW(lowering->pool.arena, Visit, 1);
    if (visit && needs_table_form(region, node, bundles)) {
        visit->form = region_source_form(region);
        if (!(region = region_add_form(&lowering->pool, region, visit->form)))
            return NULL;
        region->route.tables++;
        for (int i = -1; i < region->loops; i++)
            region_loop(region, i)->stride[visit->form] = table_stride(region, i, node, bundles);
    }
    if (!visit)
        return NULL;
    const Visit **list = node->kind == NODE_TAKE ? &region->route.takes : &region->route.steps;
    visit->node = node;
    visit->next = *list;
    *list = visit;
    region->route.step_count += node->kind == NODE_STEP;
    return region;
}

/* Adds the loop that a take's index sets, to a region in its operand's coordinates. */
static Region *add_lookup(Lowering *lowering, Region *region, const Node *take,
                          const Bundles *operand) {
    int loop = region->route.lookups++, axis = take->take.axis;
    region = region_add_loop(&lowering->pool, region, loop, take->operands[0]->shape[axis]);
    if (region)
        bundles_move(operand, UINT64_C(1) << axis, 1, coordinates(region, loop));
    return region;
}

/* A view, a step or a take: each region goes on in one piece. */
static Division lower_mapping(Lowering *lowering, const Node *node, const Bundles *bundles) {
    RegionList *waiting = &lowering->waiting[node->id];
    bool visited = node->kind == NODE_TAKE || node_applies_step(node);
    Division division = visited ? check_room(waiting, node, bundles) : DIVIDED;
    Bundles operand;
    lowering_bundles(lowering, node->operands[0], &operand);
    while (division == DIVIDED && waiting->top) {
        Region *region = region_pop(waiting);
        if (visited)
            region = record_visit(lowering, region, node, bundles);
        if (region)
            region =
                rewrite(lowering, region, bundles, node->kind == NODE_STEP ? NULL : &node->view,
                        node->operands[0], &operand);
        if (region && node->kind == NODE_TAKE)
            region = add_lookup(lowering, region, node, &operand);
        if (!hand_over(lowering, region, node->operands[0]))
            return OUT_OF_MEMORY;
    }
    return division;
}

/* A reshape is a single bundle, whose coordinate is the flat index of its operand too. */
static Division lower_reshape(Lowering *lowering, const Node *node, int64_t limit) {
    RegionList *waiting = &lowering->waiting[node->id], pieces = {0};
    Bundles operand;
    lowering_bundles(lowering, node->operands[0], &operand);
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
        region_push(&lowering->waiting[node->operands[0]->id], region_pop(&pieces));
    return division;
}

typedef struct {
    const Node *node;
    int64_t weight; /* of the joined axis in its bundle */
} Seams;

static void find_part(const void *context, int64_t value, int64_t *low, int64_t *high) {
    const Seams *seams = context;
    int part = concat_part_at(seams->node, value / seams->weight);
    *low = seams->node->concat.starts[part] * seams->weight;
    *high = seams->node->concat.starts[part + 1] * seams->weight;
}

static Division lower_concat(Lowering *lowering, const Node *node, const Bundles *bundles,
                             int64_t limit) {
    RegionList *waiting = &lowering->waiting[node->id], pieces = {0};
    for (const Region *region = waiting->top; region; region = region->next) {
        Region *piece = region_clone(&lowering->pool, region);
        if (!piece)
            return OUT_OF_MEMORY;
        region_push(&pieces, piece);
    }
    int bundle = bundles->of_axis[node->concat.axis];
    Seams seams = {node, bundles->weight[node->concat.axis]};
    Division division = confine(&lowering->pool, &pieces, limit, bundle, find_part, &seams);
    region_release_all(&lowering->pool, division == DIVIDED ? waiting : &pieces);

    for (Region *piece; (piece = region_pop(&pieces));) {
        int64_t *position = &coordinates(piece, -1)[bundle];
        int part = concat_part_at(node, *position / seams.weight);
        *position -= node->concat.starts[part] * seams.weight;
        Bundles operand;
        lowering_bundles(lowering, node->operands[part], &operand);
        if (!hand_over(lowering,
                       rewrite(lowering, piece, bundles, NULL, node->operands[part], &operand),
                       node->operands[part]))
            return OUT_OF_MEMORY;
    }
    return division;
}

Division rule_apply(Lowering *lowering, const Node *node, int64_t limit) {
    Bundles bundles;
    lowering_bundles(lowering, node, &bundles);
    if (!node->operand_count)
        return lower_source(lowering, node, &bundles);
    if (node->kind == NODE_REINTERPRET)
        return lower_reinterpretation(lowering, node);
    if (lowering->waiting[node->id].count > limit)
        return TOO_MANY_PIECES;
    return node->kind == NODE_RESHAPE  ? lower_reshape(lowering, node, limit)
           : node->kind == NODE_CONCAT ? lower_concat(lowering, node, &bundles, limit)
                                       : lower_mapping(lowering, node, &bundles);
}
