#include "graph/evaluate.h"

#include <string.h>

#include "base/arith.h"
#include "base/bump.h"
#include "base/numbers/element.h"
#include "base/numbers/floats.h"

typedef struct PendingNode {
    const Node *node;
    const uint8_t *constant;
    int64_t flat; /* its index, if it has several operands */
    int known;    /* of those */
    uint8_t values[MAX_STEP_OPERANDS - 1][LARGEST_NUMBER];
} PendingNode;

typedef struct RecentValue {
    const Node *node;
    int64_t flat;
    uint8_t value[LARGEST_NUMBER];
} RecentValue;

static int64_t recent_count(Depth depth) {
    enum { FEW_FORKS = 4, MAX_RECENT_BITS = 12 };
    return depth.forks > FEW_FORKS ? INT64_C(1) << min64(depth.forks, MAX_RECENT_BITS) : 0;
}

void evaluator_count_memory(Depth depth, int64_t *used) {
    if (depth.steps)
        bump_count(used, depth.steps, sizeof(PendingNode));
    if (recent_count(depth))
        bump_count(used, recent_count(depth), sizeof(RecentValue));
}

bool evaluator_reserve(Evaluator *evaluator, Depth depth, Arena *arena) {
    evaluator->recent_count = (uint64_t)recent_count(depth);
    return (!depth.steps || (evaluator->pending = ARENA_NEW(arena, PendingNode, depth.steps))) &&
           (!evaluator->recent_count ||
            (evaluator->recent = ARENA_NEW(arena, RecentValue, (int64_t)evaluator->recent_count)));
}

static RecentValue *recent_slot(const Evaluator *evaluator, const Node *node, int64_t flat) {
    uint64_t hash = ((uint64_t)node->id * 0x9E3779B1 + (uint64_t)flat) * 0x9E3779B97F4A7C15;
    return evaluator->recent ? &evaluator->recent[(hash >> 32) % evaluator->recent_count] : NULL;
}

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
} ByteRange;

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTED_VIEWS bounds it */

static void evaluate_bytes(Evaluator evaluator, const Node *node, int64_t *index, ByteRange bytes,
                           uint8_t *result);

static void read_source(Evaluator evaluator, const Node *node, int64_t *index, ByteRange bytes,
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
        ByteRange piece = {(first + done) % size,
                           min64(size - (first + done) % size, bytes.count - done)};
        unflatten(node->operands[0], (first + done) / size, index);
        evaluate_bytes(evaluator, node->operands[0], index, piece, result + done);
        done += piece.count;
    }
}

/* Follows first operands down to a source or a recent result, and notes the steps on the way. */
static const Node *go_down(Evaluator *evaluator, const Node *node, int64_t *index,
                           const RecentValue **found) {
    *found = NULL;
    for (; node->operand_count && node->kind != NODE_REINTERPRET;
         node = descend(evaluator, node, index)) {
        if (!node_applies_step(node))
            continue;
        int64_t flat = node->operand_count > 1 ? flatten(node, index) : 0;
        const RecentValue *recent =
            node->operand_count > 1 ? recent_slot(evaluator, node, flat) : NULL;
        if (recent && recent->node == node && recent->flat == flat) {
            *found = recent;
            break;
        }
        const uint8_t *table = node->table.data;
        *evaluator->pending++ = (PendingNode){
            node, table ? table + dot(index, node->table.strides, node->rank) : NULL, .flat = flat};
    }
    return node;
}

/* Replaces the step's last operand by its result. */
static void apply_step(const Evaluator *evaluator, PendingNode *step, uint8_t *element) {
    const Node *node = step->node;
    if (node->operand_count == 1) {
        element_step(element, node->step, step_operand_type(node), node->dtype, step->constant);
        return;
    }
    if (node->step != STEP_WHERE)
        element_step(step->values[0], node->step, step_operand_type(node), node->dtype, element);
    memcpy(element, step->values[node->step == STEP_WHERE && !*element], LARGEST_NUMBER);
    RecentValue *recent = recent_slot(evaluator, node, step->flat);
    if (recent) {
        *recent = (RecentValue){node, .flat = step->flat};
        memcpy(recent->value, element, LARGEST_NUMBER);
    }
}

/* Applies the steps down to `first` until one needs another operand, which it returns; or NULL. */
static const Node *go_up(Evaluator *evaluator, const PendingNode *first, uint8_t *element,
                         int64_t *index) {
    for (; evaluator->pending != first; evaluator->pending--) {
        PendingNode *step = evaluator->pending - 1;
        if (step->known + 1 < step->node->operand_count) {
            memcpy(step->values[step->known++], element, LARGEST_NUMBER);
            unflatten(step->node, step->flat, index);
            return step->node->operands[step->known];
        }
        apply_step(evaluator, step, element);
    }
    return NULL;
}

/* Uses `index` up. */
static void evaluate_bytes(Evaluator evaluator, const Node *node, int64_t *index, ByteRange bytes,
                           uint8_t *result) {
    const PendingNode *first = evaluator.pending;
    uint8_t element[LARGEST_NUMBER] = {0};
    do {
        const RecentValue *recent;
        node = go_down(&evaluator, node, index, &recent);
        if (recent) {
            memcpy(element, recent->value, sizeof element);
        } else if (evaluator.pending != first) {
            read_source(evaluator, node, index, (ByteRange){0, dtype_size(node->dtype)}, element);
        } else { /* it may be of any size */
            read_source(evaluator, node, index, bytes, result);
            return;
        }
    } while ((node = go_up(&evaluator, first, element, index)));
    memcpy(result, element + bytes.first, (size_t)bytes.count);
}

/* NOLINTEND(misc-no-recursion) */

void evaluate(const Evaluator *evaluator, const Node *node, const int64_t *index, uint8_t *result) {
    int64_t moving[RST_MAX_RANK];
    memcpy(moving, index, (size_t)node->rank * sizeof *index);
    evaluate_bytes(*evaluator, node, moving, (ByteRange){0, dtype_size(node->dtype)}, result);
}

void evaluate_all(const Evaluator *evaluator, const Node *node, uint8_t *result) {
    FloatMode mode = float_mode_standard();
    for (int64_t flat = 0, index[RST_MAX_RANK]; flat < node->elements; flat++) {
        unflatten(node, flat, index);
        evaluate(evaluator, node, index, result + flat * dtype_size(node->dtype));
    }
    float_mode_restore(mode);
}
