#include "lower/merged_axes.h"

#include <string.h>

#include "base/arith.h"
#include "base/bits.h"

void merged_axes_expand(MergedAxes *merged, const Node *node, MergedEnds ends) {
    merged->count = count_ones(ends);
    for (int axis = node->rank, coordinate = merged->count; axis--;) {
        if (ends >> axis & 1) {
            merged->end[--coordinate] = axis;
            merged->extent[coordinate] = 1;
        }
        merged->of_axis[axis] = node->shape[axis] > 1 ? coordinate : -1;
        if (node->shape[axis] > 1) {
            merged->weight[axis] = merged->extent[coordinate];
            merged->extent[coordinate] *= node->shape[axis];
        }
    }
}

/* The last axis before `limit` whose extent is not 1, as a mask. */
static MergedEnds last_before(const Node *node, int limit) {
    while (limit--)
        if (node->shape[limit] > 1)
            return (MergedEnds)1 << limit;
    return 0;
}

/* Without strides, no two axes are one. */
static MergedEnds stride_ends(const Node *node, const int64_t *strides) {
    MergedEnds ends = 0;
    for (int axis = node->rank, inner = -1; axis--;) {
        if (node->shape[axis] == 1)
            continue;
        if (inner < 0 || !strides || !is_product(strides[axis], node->shape[inner], strides[inner]))
            ends |= (MergedEnds)1 << axis;
        inner = axis;
    }
    return ends;
}

static MergedEnds view_ends(const Node *node, MergedEnds operand_ends) {
    MergedAxes operand;
    merged_axes_expand(&operand, node->operands[0], operand_ends);
    int64_t step[RST_MAX_RANK], inner_step[RST_MAX_RANK]; /* in the operand's merged axes */
    size_t bytes = (size_t)operand.count * sizeof(int64_t);
    MergedEnds ends = 0;
    for (int axis = node->rank, inner = -1; axis--;) {
        if (node->shape[axis] == 1)
            continue;
        memset(step, 0, bytes);
        merged_axes_move(&operand, node->view.axes[axis].axes, node->view.axes[axis].step, step);
        bool continues = inner >= 0;
        for (int i = 0; continues && i < operand.count; i++)
            continues = is_product(step[i], node->shape[inner], inner_step[i]);
        ends |= (MergedEnds)!continues << axis;
        memcpy(inner_step, step, bytes);
        inner = axis;
    }
    return ends;
}

/* The joined axis starts a merged axis, so that each part is one interval of that coordinate. */
static MergedEnds concat_ends(const Node *node, const MergedEnds *ends) {
    MergedEnds joined = last_before(node, node->concat.axis) | last_before(node, node->rank);
    for (int i = 0; i < node->operand_count; i++)
        joined |= ends[node->operands[i]->id];
    return joined;
}

static MergedEnds step_ends(const Node *node, const MergedEnds *ends) {
    MergedEnds all = node->table.strides ? stride_ends(node, node->table.strides) : 0;
    for (int i = 0; i < node->operand_count; i++)
        all |= ends[node->operands[i]->id];
    return all;
}

static MergedEnds node_ends(const Job *job, const Node *node, const MergedEnds *ends) {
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

MergedEnds *merged_axes_find(const Job *job, Arena *arena) {
    MergedEnds *ends = ARENA_NEW(arena, MergedEnds, job->node_count);
    for (int id = 0; ends && id < job->node_count; id++)
        if (job->nodes[id] && job->nodes[id]->elements)
            ends[id] = node_ends(job, job->nodes[id], ends);
    return ends;
}
