/* The meaning of a graph, one element at a time. It shares no code with lowering. The reference
 * back end is this, and so is the reading of constants and of indices. */
#pragma once

#include "base/layout.h"
#include "graph/graph.h"

/* What a run is given. */
typedef struct {
    const rst_tensor *inputs, *outputs;
    const int64_t *const *indices; /* by the slot of a take: checked, and none negative */
    bool overlap;                  /* of an output and an input: see Backend.memories */
} Operands;

/* A step that waits for its element. */
typedef struct {
    const Node *node;
    const uint8_t *constant;
} Pending;

typedef struct {
    const Layout *layouts; /* of the inputs */
    const Operands *operands;
    Pending *pending; /* room for the `depth.steps` of any node that is evaluated */
} Evaluator;

/* The caller has set the standard floating-point mode. */
void evaluate(const Evaluator *evaluator, const Node *node, const int64_t *index, uint8_t *result);

/* Every element, in C order. */
void evaluate_all(const Evaluator *evaluator, const Node *node, uint8_t *result);
