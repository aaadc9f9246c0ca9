/* What a back end is asked for: boxes of some nodes, between tensors of known layouts. */
#pragma once

#include "base/layouts/layout.h"
#include "graph/graph.h"

typedef struct {
    const Node *node;
    Layout layout;               /* of the whole tensor */
    const int64_t *start, *stop; /* the window to write; both NULL for everything */
    const int64_t *origin;       /* the index of what lies at the data pointer; NULL for zeros */
} Target;

typedef struct {
    const Node *const *nodes; /* by id; NULL where no output depends on one */
    const Layout *inputs;
    const char *const *input_names; /* for people; NULL, as a whole or for one, if there is none */
    const Target *outputs;
    const Node *const *takes; /* those whose indices arrive with each run, by id */
    int node_count, input_count, output_count, take_count;
    bool is_window;
    struct InputReader *reader; /* NULL unless only parts of the inputs are in memory */
} Job;

/* Fills in the nodes from the outputs. */
bool job_collect_nodes(Job *job, Arena *arena);

/* Between two layouts of one shape and type. It points to `src`. NULL when out of memory. */
const Job *job_for_copy(const Layout *dst, const Layout *src, Arena *arena);

static inline int64_t target_start(const Target *target, int axis) {
    return target->start ? target->start[axis] : 0;
}

static inline int64_t target_stop(const Target *target, int axis) {
    return target->stop ? target->stop[axis] : target->layout.shape[axis];
}

bool target_is_empty(const Target *target);
