#include "mpi/schedule/nodes.h"

#include <string.h>

#include "base/numbers/dtype.h"

int64_t table_bytes(const Node *node) {
    if (!node->table.data || !node->elements)
        return 0;
    int64_t last = 0;
    for (int i = 0; node->table.strides && i < node->rank; i++)
        last += (node->shape[i] - 1) * node->table.strides[i];
    if (node->kind == NODE_TAKE)
        return (last + 1) * (int64_t)sizeof(int64_t);
    return last + dtype_size(node->kind == NODE_STEP ? step_operand_type(node) : node->dtype);
}

/* Replaces an array by a copy, unless it is NULL. */
static bool own_words(const int64_t **words, int count, Arena *arena) {
    return !*words || (*words = arena_copy(arena, *words, count, sizeof **words));
}

static bool own_table(Node *node, Arena *arena) {
    int64_t bytes = table_bytes(node);
    uint8_t *data = ARENA_NEW(arena, uint8_t, bytes + TABLE_SPARE_BYTES);
    if (data)
        node->table.data = memcpy(data, node->table.data, (size_t)bytes);
    return data && own_words(&node->table.strides, node->rank, arena);
}

/* `copies` has those of its operands, by their old ids. NULL when out of memory. */
static Node *copy_node(const Node *original, const Node *const *copies, Arena *arena) {
    Node *node = arena_copy(arena, original, 1, sizeof *node);
    const Node **operands = node ? ARENA_NEW(arena, const Node *, node->operand_count) : NULL;
    if (!operands || !own_words(&node->shape, node->rank, arena) ||
        (node->table.data && !own_table(node, arena)))
        return NULL;
    for (int i = 0; i < node->operand_count; i++)
        operands[i] = copies[original->operands[i]->id];
    node->operands = operands;
    return node;
}

/* What only planning reads, such as the axes of a view, stays in the caller's graph. */
bool job_copy_nodes(Job *job, Arena *arena) {
    const Node **copies = ARENA_NEW(arena, const Node *, job->node_count);
    Target *outputs =
        copies ? arena_copy(arena, job->outputs, job->output_count, sizeof(Target)) : NULL;
    if (!outputs)
        return false;
    for (int id = 0, count = 0; id < job->node_count; id++) {
        if (!job->nodes[id])
            continue;
        Node *copy = copy_node(job->nodes[id], copies, arena);
        if (!(copies[id] = copy))
            return false;
        copy->id = count++;
    }
    for (int i = 0; i < job->output_count; i++)
        outputs[i].node = copies[outputs[i].node->id];
    job->outputs = outputs;
    return job_collect_nodes(job, arena);
}
