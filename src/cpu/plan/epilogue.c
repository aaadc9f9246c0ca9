#include "cpu/plan/epilogue.h"

#include <assert.h>
#include <string.h>

#include "base/promote.h"

enum {
    SHORT_ROW = 24,                /* fewer elements cost more than storing each by itself */
    LONG_ROW = 2 * CHAIN_ELEMENTS, /* and this many are worth a call for each step */
};

/* ---- Chains ---- */

/* A bound must be one number, and no NaN. A graph negates a float by adding to its bits. */
static bool is_link(const Visit *visit) {
    const Node *node = visit->node;
    if (node->dtype != RST_FLOAT32)
        return node->dtype == RST_INT32 && node->step == STEP_ADD && !visit->form &&
               *(const int32_t *)node->table.data == INT32_MIN;
    if (node->step == STEP_AT_LEAST || node->step == STEP_AT_MOST)
        return !visit->form && !__builtin_isnan(*(const float *)node->table.data);
    return node->step == STEP_RINT || node->step == STEP_ADD || node->step == STEP_SUBTRACT ||
           node->step == STEP_MULTIPLY || node->step == STEP_DIVIDE;
}

static bool chain_init(Chain *chain, int *first, const Visit *visit) {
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

bool steps_are_chain(const Visit *steps, const Kernels *kernels) {
    Chain chain;
    int first;
    return kernels->chain && chain_init(&chain, &first, steps);
}

/* ---- Rows ---- */

/* Whether an operand steps by `step` all along a row. */
static bool steps_evenly(const Dim *row, int rank, size_t operand, int64_t step) {
    for (int i = 0; i < rank; step *= row[i++].count)
        if (row[i].stride[operand] != step)
            return false;
    return true;
}

bool epilogue_reads_source(const LoopNest *nest) {
    const Dim *dims = nest->dims;
    int64_t size = nest_element_size(nest, SRC), length = dims->count;
    if (nest->region->route.lookups ||
        (dims->stride[SRC] ? dims->stride[SRC] != size : dim_moves_in_tables(dims)))
        return false;
    int rank = 1;
    while (rank < nest->rank && steps_evenly(dims, rank + 1, DST, dims->stride[DST]) &&
           steps_evenly(dims, rank + 1, SRC, size))
        length *= dims[rank++].count;
    return length >= LONG_ROW || rank == nest->rank;
}

/* Where the destination steps evenly for only a few elements, a long loop makes the better row. */
int epilogue_row_loop(const LoopNest *tile) {
    int rank = 1;
    while (rank < tile->rank && steps_evenly(tile->dims, rank + 1, DST, tile->dims->stride[DST]))
        rank++;
    for (int i = 0; dims_items(tile->dims, rank) < SHORT_ROW && i < tile->rank; i++)
        if (tile->dims[i].count >= SHORT_ROW)
            return i;
    return -1;
}

/* A row takes in more loops while it is short. If a constant varies along it already, it also takes
 * those along which the same pattern goes on. */
static void choose_row(Epilogue *plan, int64_t most) {
    const LoopNest *nest = &plan->nest;
    const Dim *dims = nest->dims;
    bool varies = false;
    plan->period = 1;
    for (plan->row_rank = 1; plan->row_rank < nest->rank; plan->row_rank++) {
        int64_t length = plan->period * dims[plan->row_rank - 1].count;
        varies |= dim_moves_in_tables(&dims[plan->row_rank - 1]);
        bool repeats = varies && !dim_moves_in_tables(&dims[plan->row_rank]);
        if (length > (repeats ? most / 2 : CHAIN_ELEMENTS - 1) ||
            !steps_evenly(dims, plan->row_rank + 1, DST, dims->stride[DST]) ||
            !steps_evenly(dims, plan->row_rank + 1, SRC, nest_element_size(nest, SRC)))
            break;
        plan->period = length;
    }
    int64_t count = dims[plan->row_rank - 1].count;
    int64_t grain = CHAIN_ELEMENTS / gcd64(CHAIN_ELEMENTS, plan->period);
    most /= plan->period;
    grain = grain <= most ? grain : 1;
    plan->chunk = ceil_div(count, ceil_div(count, most - most % grain) * grain) * grain;
    assert(plan->chunk <= most);
}

static Variation variation_of(const Epilogue *plan, const Visit *visit) {
    const Dim *row = plan->nest.dims;
    if (!visit->form || steps_evenly(row, plan->row_rank, visit_operand(visit), 0))
        return SAME;
    return steps_evenly(row, plan->row_rank, visit_operand(visit), dtype_size(visit->node->dtype))
               ? IN_ORDER
               : SPREAD;
}

/* The last of the casts from `first` on that one kernel does together, or `first` itself. */
static const Visit *last_of_casts(const Visit *first, const Kernels *kernels) {
    rst_dtype from = first->node->operands[0]->dtype;
    const Visit *last = first;
    while (last->node->step == STEP_CAST && last->next && last->next->node->step == STEP_CAST) {
        rst_dtype via = last->node->dtype, to = last->next->node->dtype;
        bool is_viewed = last->next->node->operands[0]->dtype != via;
        if (is_viewed || cast_is_direct(from, to) || via != dtype_cast_via(from, to) ||
            !kernels->cast[dtype_number(from)][dtype_number(to)])
            break;
        last = last->next;
    }
    return last;
}

static bool is_bound(const Visit *visit, StepKind keeping, StepKind taking) {
    return visit && !visit->form && (visit->node->step == keeping || visit->node->step == taking);
}

/* Whether a visit and the next are the two ends of a clip that one kernel does. */
static bool clip_init(Step *step, const Visit *low, const Kernels *kernels) {
    const Visit *high = low->next;
    rst_dtype dtype = low->node->dtype;
    StepKernel *kernel = kernels->clip[dtype_number(dtype)];
    if (!kernel || !is_bound(low, STEP_AT_LEAST, STEP_MAXIMUM) ||
        !is_bound(high, STEP_AT_MOST, STEP_MINIMUM) || high->node->dtype != dtype)
        return false;
    *step = (Step){.visit = high, .kernel = kernel, .is_clip = true};
    memcpy(step->bounds, low->node->table.data, (size_t)dtype_size(dtype));
    memcpy(step->bounds + dtype_size(dtype), high->node->table.data, (size_t)dtype_size(dtype));
    return true;
}

static void add_steps(Epilogue *plan, Step *steps, const Kernels *kernels) {
    plan->steps = steps;
    for (const Visit *visit = plan->nest.steps; visit; visit = visit->next) {
        if (clip_init(&steps[plan->step_count], visit, kernels)) {
            visit = steps[plan->step_count++].visit;
            continue;
        }
        Number from = dtype_number(visit->node->operands[0]->dtype);
        visit = last_of_casts(visit, kernels);
        StepKind kind = visit->node->step;
        Number to = dtype_number(visit->node->dtype);
        Variation variation = variation_of(plan, visit);
        StepKernel *kernel = kind == STEP_CAST ? kernels->cast[from][to]
                                               : kernels->step[kind][to][variation != SAME];
        steps[plan->step_count++] =
            (Step){.visit = visit, .kernel = kernel, .variation = variation};
        plan->varies |= variation != SAME;
    }
}

const Epilogue *epilogue_plan(LoopNest *nest, const Planner *planner) {
    const Kernels *kernels = &planner->machine->kernels;
    Epilogue *plan = ARENA_NEW(planner->arena, Epilogue, 1);
    Step *steps = plan ? ARENA_NEW(planner->arena, Step, nest->region->route.step_count) : NULL;
    if (!steps)
        return NULL;
    Dim row = *nest->dims;
    nest_normalize(nest);
    if (nest->anchor[SRC] == STAGING) {
        dims_promote(nest->dims, nearest_in_source(nest->dims, nest->rank, 0), 0);
    } else if (row.count == 1 && nest->dims->count > 1) { /* no other loop can be read as a row */
        nest->dims[nest->rank] = row;
        dims_promote(nest->dims, nest->rank++, 0);
    }
    plan->nest = *nest;

    int64_t widest = nest_element_size(nest, SRC);
    for (const Visit *visit = nest->steps; visit; visit = visit->next)
        widest = max64(widest, dtype_size(visit->node->dtype));
    choose_row(plan, CHUNK_BYTES / widest);
    add_steps(plan, steps, kernels);
    plan->is_uniform = !nest->dims->stride[SRC] && !plan->varies;
    plan->is_chain = kernels->chain && chain_init(&plan->chain, &plan->first_link, nest->steps);
    return plan;
}
