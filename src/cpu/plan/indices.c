#include "cpu/plan/indices.h"

#include "cpu/plan/program.h"

enum { MAX_COMPUTED = 8 };

/* As in `astype(np.intp)`. An index of 8 bytes is read as signed, whatever its type. */
static bool only_widens(const Node *node) {
    if (node->kind != NODE_STEP)
        return false;
    rst_dtype from = node->operands[0]->dtype;
    if (node->step == STEP_RETYPE)
        return from == RST_INT64 || from == RST_UINT64;
    return node->step == STEP_CAST && dtype_is_integer(from) &&
           dtype_size(from) < dtype_size(node->dtype) &&
           dtype_family(from) <= dtype_family(node->dtype);
}

static IndexSource find_source(const Node *take, const Job *job) {
    const Node *node = take->operands[1];
    while (node->kind == NODE_RESHAPE || only_widens(node))
        node = node->operands[0];
    bool is_given = node->kind == NODE_INPUT && job->inputs[node->input.index].c_order;
    return (IndexSource){take, node, is_given ? node->input.index : -1, NULL};
}

/* It finds the indices of the takes inside it ready, since their slots are lower. */
/* NOLINTNEXTLINE(misc-no-recursion): its job has no takes of its own */
static const Program *plan_integers(const Node *integers, const Job *whole, const Machine *machine,
                                    Arena *arena) {
    Target *target = ARENA_NEW(arena, Target, 1);
    Job *job = target ? arena_copy(arena, whole, 1, sizeof *job) : NULL;
    rst_tensor tensor = rst_value_tensor(integers);
    if (!job || !layout_init(&target->layout, &tensor, "the indices", arena))
        return NULL;
    target->node = integers;
    job->outputs = target;
    job->output_count = 1;
    job->node_count = integers->id + 1;
    job->take_count = 0;
    return program_plan(job, machine, arena);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool index_sources_plan(const IndexSource **sources, const Job *job, const Machine *machine,
                        Arena *arena) {
    *sources = NULL;
    if (!job->take_count || job->reader) /* a stream has read them already */
        return true;
    IndexSource *found = ARENA_NEW(arena, IndexSource, job->take_count);
    int computed = 0;
    for (int i = 0; found && i < job->take_count; i++) {
        found[i] = find_source(job->takes[i], job);
        computed += found[i].input < 0;
    }
    if (!found || computed > MAX_COMPUTED)
        return found != NULL;
    for (IndexSource *source = found; source < found + job->take_count; source++)
        if (source->input < 0 &&
            !(source->program = plan_integers(source->integers, job, machine, arena)))
            return false;
    *sources = found;
    return true;
}
