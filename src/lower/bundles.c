#include "lower/bundles.h"

#include <string.h>

#include "base/arith.h"
#include "base/bits.h"

void bundles_expand(Bundles *bundles, const Node *node, BundleEnds ends) {
    bundles->count = count_ones(ends);
    for (int axis = node->rank, bundle = bundles->count; axis--;) {
        if (ends >> axis & 1) {
            bundles->end[--bundle] = axis;
            bundles->extent[bundle] = 1;
        }
        bundles->of_axis[axis] = node->shape[axis] > 1 ? bundle : -1;
        if (node->shape[axis] > 1) {
            bundles->weight[axis] = bundles->extent[bundle];
            bundles->extent[bundle] *= node->shape[axis];
        }
    }
}

/* The last axis before `limit` whose extent is not 1, as a mask. */
static BundleEnds last_before(const Node *node, int limit) {
    while (limit--)
        if (node->shape[limit] > 1)
            return (BundleEnds)1 << limit;
    return 0;
}

/* Without strides, no two axes are one. */
static BundleEnds stride_ends(const Node *node, const int64_t *strides) {
    BundleEnds ends = 0;
    for (int axis = node->rank, inner = -1; axis--;) {
        if (node->shape[axis] == 1)
            continue;
        if (inner < 0 || !strides || !is_product(strides[axis], node->shape[inner], strides[inner]))
            ends |= (BundleEnds)1 << axis;
        inner = axis;
    }
    return ends;
}

static BundleEnds view_ends(const Node *node, BundleEnds operand_ends) {
    Bundles operand;
    bundles_expand(&operand, node->operands[0], operand_ends);
    int64_t step[RST_MAX_RANK], inner_step[RST_MAX_RANK]; /* in the operand's bundles */
    size_t bytes = (size_t)operand.count * sizeof(int64_t);
    BundleEnds ends = 0;
    for (int axis = node->rank, inner = -1; axis--;) {
        if (node->shape[axis] == 1)
            continue;
        memset(step, 0, bytes);
        bundles_move(&operand, node->view.axes[axis].axes, node->view.axes[axis].step, step);
        bool continues = inner >= 0;
        for (int i = 0; continues && i < operand.count; i++)
            continues = is_product(step[i], node->shape[inner], inner_step[i]);
        ends |= (BundleEnds)!continues << axis;
        memcpy(inner_step, step, bytes);
        inner = axis;
    }
    return ends;
}

/* The joined axis starts a bundle, so that each part is one interval of that coordinate. */
static BundleEnds concat_ends(const Node *node, const BundleEnds *ends) {
    BundleEnds joined = last_before(node, node->concat.axis) | last_before(node, node->rank);
    for (int i = 0; i < node->operand_count; i++)
        joined |= ends[node->operands[i]->id];
    return joined;
}

static BundleEnds step_ends(const Node *node, const BundleEnds *ends) {
    BundleEnds all = node->table.strides ? stride_ends(node, node->table.strides) : 0;
    for (int i = 0; i < node->operand_count; i++)
        all |= ends[node->operands[i]->id];
    return all;
}

static BundleEnds node_ends(const Job *job, const Node *node, const BundleEnds *ends) {
    switch (node->kind) {
    case NODE_INPUT:
        return stride_ends(node, job->reader ? NULL : job->inputs[node->input.index].strides);
    case NODE_TAKE:
        return view_ends(node, ends[node->operands[0]->id]) |
               stride_ends(node, node->table.strides);
    case NODE_VIEW:
        return view_ends(node, ends[node->operands[0]->id]);
    case NODE_CONSTANT:
    case NODE_REINTERPRET:
    case NODE_RESHAPE:
        return last_before(node, node->rank);
    case NODE_CONCAT:
        return concat_ends(node, ends);
    default:
        return step_ends(node, ends);
    }
}

BundleEnds *bundles_find(const Job *job, Arena *arena) {
    BundleEnds *ends = ARENA_NEW(arena, BundleEnds, job->node_count);
    for (int id = 0; ends && id < job->node_count; id++)
        if (job->nodes[id] && job->nodes[id]->elements)
            ends[id] = node_ends(job, job->nodes[id], ends);
    return ends;
}
