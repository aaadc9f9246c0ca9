#include "cpu/chain.h"

#include "base/dtype.h"

/* A bound must be one number, and no NaN. */
static bool is_link(const Visit *visit) {
    const Node *node = visit->node;
    if (node->dtype != RST_FLOAT32)
        return false;
    if (node->step == STEP_AT_LEAST || node->step == STEP_AT_MOST)
        return !visit->form && !__builtin_isnan(*(const float *)node->table.data);
    return node->step == STEP_RINT || node->step == STEP_ADD || node->step == STEP_SUBTRACT ||
           node->step == STEP_MULTIPLY || node->step == STEP_DIVIDE;
}

bool chain_init(Chain *chain, int *first, const Route *route) {
    const Visit *visit = route->steps;
    *chain = (Chain){.from = NUMBER_F32, .to = NUMBER_F32};
    *first = visit->node->step == STEP_CAST && visit->node->dtype == RST_FLOAT32;
    if (*first) {
        chain->from = dtype_number(visit->node->operands[0]->dtype);
        visit = visit->next;
    }
    for (; visit && is_link(visit); visit = visit->next)
        chain->count++;
    if (visit && visit->node->step == STEP_CAST && visit->node->operands[0]->dtype == RST_FLOAT32) {
        chain->to = dtype_number(visit->node->dtype);
        visit = visit->next;
    }
    Number from = chain->from, to = chain->to;
    return !visit &&
           (from == NUMBER_F32 || from == NUMBER_F16 || from == NUMBER_U8 || from == NUMBER_I16) &&
           (to == NUMBER_F32 || to == NUMBER_F16 || to == NUMBER_U8 || to == NUMBER_I8);
}
