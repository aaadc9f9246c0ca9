#include "graph/job.h"

#include "base/arith.h"

bool job_collect_nodes(Job *job, Arena *arena) {
    int count = 0;
    for (int i = 0; i < job->output_count; i++)
        count = (int)max64(count, job->outputs[i].node->id + 1);
    const Node **nodes = ARENA_NEW(arena, const Node *, count);
    if (!nodes)
        return false;
    for (int i = 0; i < job->output_count; i++)
        nodes[job->outputs[i].node->id] = job->outputs[i].node;
    for (int id = count; id--;)
        for (int i = 0; nodes[id] && i < nodes[id]->operand_count; i++)
            nodes[nodes[id]->operands[i]->id] = nodes[id]->operands[i];
    const Node **takes = NULL;
    for (int id = 0; id < count; id++) {
        if (!nodes[id] || nodes[id]->kind != NODE_TAKE || nodes[id]->table.data)
            continue;
        if (!(takes = arena_grow(arena, takes, job->take_count, sizeof(const Node *))))
            return false;
        takes[job->take_count++] = nodes[id];
    }
    job->takes = takes;
    job->nodes = nodes;
    job->node_count = count;
    return true;
}

const Job *job_for_copy(const Layout *dst, const Layout *src, Arena *arena) {
    typedef struct {
        Node node;
        Target target;
        Job job;
    } CopyJob;
    CopyJob *copy = ARENA_NEW(arena, CopyJob, 1);
    if (!copy)
        return NULL;
    copy->node = (Node){.kind = NODE_INPUT,
                        .dtype = src->dtype,
                        .rank = src->rank,
                        .shape = src->shape,
                        .elements = src->elements};
    copy->target = (Target){.node = &copy->node, .layout = *dst};
    copy->job = (Job){.nodes = &copy->target.node,
                      .inputs = src,
                      .outputs = &copy->target,
                      .node_count = 1,
                      .input_count = 1,
                      .output_count = 1};
    return &copy->job;
}

bool target_is_empty(const Target *target) {
    for (int i = 0; i < target->layout.rank; i++)
        if (target_start(target, i) == target_stop(target, i))
            return true;
    return false;
}
