/* A rule for each primitive. */
#include "base/dtype.h"
#include "lower/lowering.h"

static int64_t *coordinates(const Region *region, int loop) {
    return region_loop(region, loop)->stride + FORM_COORDINATES;
}

/* Rewrites a region from the bundles of a node into those of its operand, through `view` or, if
 * that is NULL, axis for axis. A bundle's coordinate counts as that of its innermost axis: that
 * overruns the axis, but the node treats the bundle as one, so it names the same element. */
static bool hand_over(Lowering *lowering, Region *region, const Bundles *from, const View *view,
                      const Node *operand, const Bundles *to) {
    Region *moved = region_like(&lowering->pool, region, to->count);
    if (!moved)
        return false;
    for (int axis = 0; view && axis < operand->rank; axis++)
        bundles_move(to, UINT64_C(1) << axis, view->origin[axis], coordinates(moved, -1));
    for (int bundle = 0; bundle < from->count; bundle++) {
        int end = from->end[bundle];
        ViewAxis axis = view ? view->axes[end] : (ViewAxis){UINT64_C(1) << end, 1};
        for (int i = -1; i < region->loops; i++)
            bundles_move(to, axis.axes, axis.step * coordinates(region, i)[bundle],
                         coordinates(moved, i));
    }
    region_simplify(moved);
    region_push(&lowering->waiting[operand->id], moved);
    region_release(&lowering->pool, region);
    return true;
}

bool rule_read(Lowering *lowering, const Node *node, int src, const int64_t *origin,
               const int64_t *strides, RegionList *finished) {
    for (Region *region; (region = region_pop(&lowering->waiting[node->id]));) {
        Region *done = region_like(&lowering->pool, region, 1);
        if (!done)
            return false;
        for (int bundle = 0; bundle < region->forms - FORM_COORDINATES; bundle++) {
            coordinates(region, -1)[bundle] -= origin ? origin[bundle] : 0;
            for (int i = -1; i < region->loops; i++)
                region_loop(done, i)->stride[FORM_SRC] +=
                    coordinates(region, i)[bundle] * strides[bundle];
        }
        done->route.src = src;
        region_simplify(done);
        region_push(finished, done);
        region_release(&lowering->pool, region);
    }
    return true;
}

static Division lower_input(Lowering *lowering, const Node *node, const Bundles *bundles) {
    int64_t strides[RST_MAX_RANK];
    for (int i = 0; i < bundles->count; i++)
        strides[i] = lowering->job->inputs[node->input.index].strides[bundles->end[i]];
    return rule_read(lowering, node, node->input.index, NULL, strides, &lowering->finished)
               ? DIVIDED
               : OUT_OF_MEMORY;
}

static Division lower_view(Lowering *lowering, const Node *node, const Bundles *bundles) {
    Bundles operand;
    lowering_bundles(lowering, node->operands[0], &operand);
    for (Region *region; (region = region_pop(&lowering->waiting[node->id]));)
        if (!hand_over(lowering, region, bundles, &node->view, node->operands[0], &operand))
            return OUT_OF_MEMORY;
    return DIVIDED;
}

static Division lower_step(Lowering *lowering, const Node *node) {
    for (Region *region; (region = region_pop(&lowering->waiting[node->id]));) {
        region->route.swap = region->route.swap ? 0 : (int)dtype_word_size(node->dtype);
        region_push(&lowering->waiting[node->operands[0]->id], region);
    }
    return DIVIDED;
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
    Division division =
        unravel(&lowering->pool, &pieces, limit, FORM_COORDINATES, operand.extent, operand.count);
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
    Division division =
        confine(&lowering->pool, &pieces, limit, FORM_COORDINATES + bundle, find_part, &seams);
    region_release_all(&lowering->pool, division == DIVIDED ? waiting : &pieces);

    for (Region *piece; (piece = region_pop(&pieces));) {
        int64_t *position = &coordinates(piece, -1)[bundle];
        int part = concat_part_at(node, *position / seams.weight);
        *position -= node->concat.starts[part] * seams.weight;
        Bundles operand;
        lowering_bundles(lowering, node->operands[part], &operand);
        if (!hand_over(lowering, piece, bundles, NULL, node->operands[part], &operand))
            return OUT_OF_MEMORY;
    }
    return division;
}

Division rule_apply(Lowering *lowering, const Node *node, int64_t limit) {
    Bundles bundles;
    lowering_bundles(lowering, node, &bundles);
    if (node->kind == NODE_INPUT)
        return lower_input(lowering, node, &bundles);
    if (lowering->waiting[node->id].count > limit)
        return TOO_MANY_PIECES;
    switch (node->kind) {
    case NODE_VIEW:
        return lower_view(lowering, node, &bundles);
    case NODE_RESHAPE:
        return lower_reshape(lowering, node, limit);
    case NODE_CONCAT:
        return lower_concat(lowering, node, &bundles, limit);
    default:
        return lower_step(lowering, node);
    }
}
