/* The meaning of a graph, one element at a time. It shares no code with lowering. The reference
 * back end is this, and so is the reading of constants and of indices. */
#pragma once

#include "base/layouts/layout.h"
#include "graph/graph.h"

/* What a run is given. */
typedef struct {
    const rst_tensor *inputs, *outputs;
    const int64_t *const *indices; /* by the slot of a take: checked, and none negative */
    bool overlap;                  /* of an output and an input: see Backend.memories */
} Operands;

typedef struct {
    const Layout *layouts; /* of the inputs */
    const Operands *operands;
    struct PendingNode *pending; /* the steps that wait for their operands */

    /* Recent results of steps with several operands. Without them, a value that is used twice at
     * each of n levels would be evaluated 2^n times. */
    struct RecentValue *recent;
    uint64_t recent_count;
} Evaluator;

/* Makes room for evaluating nodes of up to this depth, from inputs that then stay as they are. */
bool evaluator_reserve(Evaluator *evaluator, Depth depth, Arena *arena);
void evaluator_count_memory(Depth depth, int64_t *used);

/* The caller has set the standard floating-point mode. */
void evaluate(const Evaluator *evaluator, const Node *node, const int64_t *index, uint8_t *result);

/* Every element, in C order. */
void evaluate_all(const Evaluator *evaluator, const Node *node, uint8_t *result);
