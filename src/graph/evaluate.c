#include "graph/evaluate.h"

#include <string.h>

#include "base/arith.h"
#include "base/element.h"
#include "base/floats.h"

static int64_t flatten(const Node *node, const int64_t *index) {
    int64_t flat = 0;
    for (int i = 0; i < node->rank; i++)
        flat = flat * node->shape[i] + index[i];
    return flat;
}

static void unflatten(const Node *node, int64_t flat, int64_t *index) {
    for (int i = node->rank; i--; flat /= node->shape[i])
        index[i] = flat % node->shape[i];
}

static void apply_view(const Node *node, int64_t *index) {
    int64_t moved[RST_MAX_RANK];
    int rank = node->operands[0]->rank;
    for (int j = 0; j < rank; j++) {
        moved[j] = node->view.origin[j];
        for (int i = 0; i < node->rank; i++)
            if (node->view.axes[i].axes >> j & 1)
                moved[j] += index[i] * node->view.axes[i].step;
    }
    memcpy(index, moved, (size_t)rank * sizeof *index);
}

/* Returns the operand that holds the element of `node` at `index`, and moves `index` to it. */
static const Node *descend(const Evaluator *evaluator, const Node *node, int64_t *index) {
    const Node *operand = node->operands[0];
    if (node->kind == NODE_VIEW) {
        apply_view(node, index);
    } else if (node->kind == NODE_RESHAPE) {
        unflatten(operand, flatten(node, index), index);
    } else if (node->kind == NODE_CONCAT) {
        int part = concat_part_at(node, index[node->concat.axis]);
        index[node->concat.axis] -= node->concat.starts[part];
        operand = node->operands[part];
    } else if (node->kind == NODE_TAKE) {
        const int64_t *table = take_indices(node, evaluator->operands->indices);
        int64_t position = table[dot(index, node->table.strides, node->rank)];
        apply_view(node, index);
        index[node->take.axis] = position;
    }
    return operand;
}

/* Some bytes of an element. */
typedef struct {
    int64_t first, count;
} Bytes;

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTED_VIEWS bounds it */

static void evaluate_bytes(Evaluator evaluator, const Node *node, int64_t *index, Bytes bytes,
                           uint8_t *result);

static void read_source(Evaluator evaluator, const Node *node, int64_t *index, Bytes bytes,
                        uint8_t *result) {
    const uint8_t *element = NULL;
    if (node->kind == NODE_INPUT)
        element = (const uint8_t *)evaluator.operands->inputs[node->input.index].data +
                  dot(index, evaluator.layouts[node->input.index].strides, node->rank);
    else if (node->kind == NODE_CONSTANT)
        element = node->table.data + dot(index, node->table.strides, node->rank);
    if (element) {
        memcpy(result, element + bytes.first, (size_t)bytes.count);
        return;
    }
    int64_t size = dtype_size(node->operands[0]->dtype);
    int64_t first = flatten(node, index) * dtype_size(node->dtype) + bytes.first;
    for (int64_t done = 0; done < bytes.count;) {
        Bytes piece = {(first + done) % size,
                       min64(size - (first + done) % size, bytes.count - done)};
        unflatten(node->operands[0], (first + done) / size, index);
        evaluate_bytes(evaluator, node->operands[0], index, piece, result + done);
        done += piece.count;
    }
}

/* Uses `index` up. */
static void evaluate_bytes(Evaluator evaluator, const Node *node, int64_t *index, Bytes bytes,
                           uint8_t *result) {
    const Pending *first = evaluator.pending;
    for (; node->operand_count && node->kind != NODE_REINTERPRET;
         node = descend(&evaluator, node, index))
        if (node->kind == NODE_STEP && node->step != STEP_RETYPE)
            *evaluator.pending++ =
                (Pending){node, node->table.data
                                    ? node->table.data + dot(index, node->table.strides, node->rank)
                                    : NULL};
    if (evaluator.pending == first) {
        read_source(evaluator, node, index, bytes, result);
        return;
    }
    uint8_t element[LARGEST_NUMBER];
    read_source(evaluator, node, index, (Bytes){0, dtype_size(node->dtype)}, element);
    while (evaluator.pending != first) {
        Pending step = *--evaluator.pending;
        element_step(element, step.node->step, step.node->operands[0]->dtype, step.node->dtype,
                     step.constant);
    }
    memcpy(result, element + bytes.first, (size_t)bytes.count);
}

/* NOLINTEND(misc-no-recursion) */

void evaluate(const Evaluator *evaluator, const Node *node, const int64_t *index, uint8_t *result) {
    int64_t moving[RST_MAX_RANK];
    memcpy(moving, index, (size_t)node->rank * sizeof *index);
    evaluate_bytes(*evaluator, node, moving, (Bytes){0, dtype_size(node->dtype)}, result);
}

void evaluate_all(const Evaluator *evaluator, const Node *node, uint8_t *result) {
    FloatMode mode = float_mode_standard();
    for (int64_t flat = 0, index[RST_MAX_RANK]; flat < node->elements; flat++) {
        unflatten(node, flat, index);
        evaluate(evaluator, node, index, result + flat * dtype_size(node->dtype));
    }
    float_mode_restore(mode);
}
