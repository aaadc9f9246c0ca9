#include "reference/reference.h"

#include <string.h>

#include "base/dtype.h"

static uint8_t *element_at(const Layout *layout, void *data, const int64_t *index) {
    int64_t offset = 0;
    for (int i = 0; i < layout->rank; i++)
        offset += index[i] * layout->strides[i];
    return (uint8_t *)data + offset;
}

/* Returns the operand that holds the element of `node` at `index`, and moves `index` to it. */
static const Node *descend(const Node *node, int64_t *index) {
    const Node *operand = node->operands[0];
    if (node->kind == NODE_VIEW) {
        int64_t moved[RST_MAX_RANK];
        for (int j = 0; j < operand->rank; j++) {
            moved[j] = node->view.origin[j];
            for (int i = 0; i < node->rank; i++)
                if (node->view.axes[i].axes >> j & 1)
                    moved[j] += index[i] * node->view.axes[i].step;
        }
        memcpy(index, moved, (size_t)operand->rank * sizeof *index);
    } else if (node->kind == NODE_RESHAPE) {
        int64_t flat = 0;
        for (int i = 0; i < node->rank; i++)
            flat = flat * node->shape[i] + index[i];
        for (int j = operand->rank; j--; flat /= operand->shape[j])
            index[j] = flat % operand->shape[j];
    } else if (node->kind == NODE_CONCAT) {
        int part = concat_part_at(node, index[node->concat.axis]);
        index[node->concat.axis] -= node->concat.starts[part];
        operand = node->operands[part];
    }
    return operand;
}

static void evaluate(const Job *job, const rst_tensor *inputs, const Node *node,
                     const int64_t *position, uint8_t *result) {
    int64_t index[RST_MAX_RANK];
    memcpy(index, position, (size_t)node->rank * sizeof *index);
    bool swapped = false;
    for (; node->kind != NODE_INPUT; node = descend(node, index))
        swapped ^= node->kind == NODE_STEP && node->step == STEP_SWAP_BYTES;

    int input = node->input.index;
    const uint8_t *element = element_at(&job->inputs[input], inputs[input].data, index);
    int64_t mirror = swapped ? dtype_word_size(node->dtype) - 1 : 0;
    for (int64_t i = 0; i < dtype_size(node->dtype); i++)
        result[i] = element[i ^ mirror];
}

/* Moves to the next index of the window in C order; false after the last. */
static bool next_index(const Target *target, int64_t *index) {
    for (int i = target->layout.rank; i--; index[i] = target_start(target, i))
        if (++index[i] < target_stop(target, i))
            return true;
    return false;
}

static bool run(const Program *program, const Resources *resources, const rst_tensor *inputs,
                const rst_tensor *outputs, rst_error *error) {
    (void)resources, (void)error;
    const Job *job = program->job;
    for (int k = 0; k < job->output_count; k++) {
        const Target *target = &job->outputs[k];
        if (target_is_empty(target))
            continue;
        int64_t index[RST_MAX_RANK];
        for (int i = 0; i < target->layout.rank; i++)
            index[i] = target_start(target, i);
        do
            evaluate(job, inputs, target->node, index,
                     element_at(&target->layout, outputs[k].data, index));
        while (next_index(target, index));
    }
    return true;
}

static const Program *prepare(const Job *job, Arena *arena) {
    return arena_copy(arena, &(Program){.job = job}, 1, sizeof(Program));
}

static const char description[] = "plain C, one element at a time";

static void explain(const Program *program, const Resources *resources, Text *text) {
    (void)program, (void)resources;
    text_add(text, "reference: %s\n", description);
}

static bool describe(rst_device *device, rst_error *error) {
    (void)error;
    memcpy(device->description, description, sizeof description);
    device->threads = 1;
    return true;
}

const Backend reference_backend = {"reference", describe, prepare, run, explain};
