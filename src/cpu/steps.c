#include "cpu/steps.h"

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

static bool chain_init(Chain *chain, int *first, const Route *route) {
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

static StepKernel *kernel_for(const Kernels *kernels, const Node *node, Variation variation) {
    Number to = dtype_number(node->dtype);
    if (node->step == STEP_CAST)
        return kernels->cast[dtype_number(node->operands[0]->dtype)][to];
    return kernels->step[node->step][to][variation != SAME];
}

int64_t steps_chunk(const Route *route) {
    int64_t widest = route_source_size(route);
    for (const Visit *visit = route->steps; visit; visit = visit->next)
        widest = max64(widest, dtype_size(visit->node->dtype));
    return CHUNK_BYTES / widest;
}

bool steps_init(Steps *steps, const Route *route, const Variation *variations,
                const Kernels *kernels, Arena *arena) {
    Step *items = ARENA_NEW(arena, Step, route->step_count);
    *steps = (Steps){.kernels = kernels,
                     .items = items,
                     .size = {route->size, route_source_size(route)},
                     .chunk = steps_chunk(route)};
    for (const Visit *visit = route->steps; items && visit; visit = visit->next) {
        Variation variation = variations ? variations[steps->count] : SAME;
        items[steps->count++] = (Step){visit->node, kernel_for(kernels, visit->node, variation),
                                       visit->form, variation};
        steps->varies |= variation != SAME;
    }
    steps->is_chain = kernels->chain && chain_init(&steps->chain, &steps->first_link, route);
    return items != NULL;
}

void steps_explain(const Steps *steps, Text *text) {
    static const char *const names[STEP_KINDS] = {
        "",           "swap bytes",    "cast to",    "rint",      "add",
        "subtract",   "subtract from", "multiply",   "divide",    "divide into",
        "clip below", "clip above",    "clip below", "clip above"};
    for (int s = 0; s < steps->count; s++) {
        const Node *node = steps->items[s].node;
        text_add(text, "%s%s", s ? ", " : "", names[node->step]);
        if (node->step == STEP_CAST)
            text_add(text, " %s", rst_dtype_name(node->dtype));
    }
    if (steps->is_chain)
        text_add(text, " in registers");
}
