/* Following a chain from its input to its output. A view only changes where the elements are taken
 * to lie. They are moved for a roll, for a reshape that no strides can express, and at the end. */
#include "cpu/exec/run.h"
#include "cpu/in_place/in_place.h"

/* The scratch of all threads together stays below this part of the tensor. */
enum { SCRATCH_SHARE = 16, MAX_CHAIN = 256 };

/* Where a node's elements lie, from the input's data pointer. */
typedef struct {
    const Node *node;
    int64_t offset, strides[RST_MAX_RANK];
} NodeLayout;

typedef struct {
    InPlacePlan *plan;
    NodeLayout at, output;
    bool is_placed; /* the output's offset is known */
    int64_t size;   /* of an element */
} LayoutTracker;

static NodeLayout laid_out(const Node *node, const Layout *layout) {
    NodeLayout at = {node, 0, {0}};
    for (int i = 0; i < node->rank; i++)
        at.strides[i] = layout->strides[i];
    return at;
}

/* ---- Nodes ---- */

/* Of a view or a step. */
static NodeLayout map_through(const Node *node, const NodeLayout *operand) {
    NodeLayout mapped = *operand;
    mapped.node = node;
    if (node->kind != NODE_VIEW)
        return mapped;
    mapped.offset += dot(node->view.origin, operand->strides, node->operands[0]->rank);
    for (int i = 0; i < node->rank; i++)
        mapped.strides[i] = node->shape[i] > 1 ? view_stride(node, i, operand->strides) : 0;
    return mapped;
}

/* False if its strides cannot be found. */
static bool map_reshape(NodeLayout *at, const Node *node) {
    const Node *operand = at->node;
    NodeLayout mapped = {node, at->offset, {0}};
    int64_t left = 1, stride = 0; /* of the run of the operand's axes that is being divided */
    for (int i = node->rank, axis = operand->rank; i--;) {
        for (; left % node->shape[i]; left *= operand->shape[axis]) {
            if (operand->shape[--axis] > 1 && left == 1)
                stride = at->strides[axis];
            else if (operand->shape[axis] > 1 && !is_product(at->strides[axis], left, stride))
                return false;
        }
        mapped.strides[i] = stride;
        left /= node->shape[i];
        stride *= left > 1 ? node->shape[i] : 1;
    }
    *at = mapped;
    return true;
}

/* The one node that another is made from, or NULL. A roll joins two views of it. */
static const Node *operand_of(const Node *node) {
    if (node->kind == NODE_CONCAT) {
        const Node *const *parts = node->operands;
        bool is_roll = node->operand_count == 2 && parts[0]->kind == NODE_VIEW &&
                       parts[1]->kind == NODE_VIEW &&
                       parts[0]->operands[0] == parts[1]->operands[0];
        return is_roll ? parts[0]->operands[0] : NULL;
    }
    bool is_mapped =
        node->kind == NODE_VIEW || node->kind == NODE_RESHAPE || node->kind == NODE_STEP;
    return is_mapped && node->operand_count == 1 ? node->operands[0] : NULL;
}

/* ---- Moving ---- */

/* The nest from one place to another. Loop 1 is the first axis that counts more than 1. */
static bool nest_between(ByteNest *nest, const NodeLayout *to, const NodeLayout *from,
                         int64_t size) {
    *nest = (ByteNest){{to->offset, from->offset}, 1, {{size, {1, 1}}}};
    for (int i = 0; i < from->node->rank; i++) {
        if (from->node->shape[i] == 1)
            continue;
        if (nest->rank == MAX_BYTE_NEST_RANK)
            return false;
        nest->dims[nest->rank++] = (Dim){from->node->shape[i], {to->strides[i], from->strides[i]}};
    }
    return true;
}

/* Whether the current node has the very bytes of the output, of which it gives the lowest. The
 * first call puts the output where that could be so. */
static bool is_on_output(LayoutTracker *tracker, int64_t *lowest) {
    ByteNest output, current;
    if (!nest_between(&output, &tracker->output, &tracker->output, tracker->size) ||
        !nest_between(&current, &tracker->at, &tracker->at, tracker->size))
        return false;
    byte_nest_normalize(&output);
    byte_nest_normalize(&current);
    *lowest = current.offset[DST];
    if (tracker->is_placed && *lowest != output.offset[DST])
        return false;
    tracker->output.offset += *lowest - output.offset[DST];
    tracker->is_placed = true;
    return byte_nests_are_congruent(&output, &current);
}

static bool move_to(LayoutTracker *tracker, const NodeLayout *place) {
    ByteNest nest;
    bool is_moved = nest_between(&nest, place, &tracker->at, tracker->size) &&
                    byte_nest_is_closed(&nest) && phases_add_copy(&tracker->plan->phases, nest);
    tracker->at = *place;
    return is_moved;
}

static bool follow_reshape(LayoutTracker *tracker, const Node *node) {
    if (map_reshape(&tracker->at, node))
        return true;
    const Node *operand = tracker->at.node;
    NodeLayout packed = {.node = operand};
    for (int64_t i = operand->rank, stride = tracker->size; i--; stride *= operand->shape[i])
        packed.strides[i] = stride;
    return is_on_output(tracker, &packed.offset) && move_to(tracker, &packed) &&
           map_reshape(&tracker->at, node);
}

/* The first part must carry on where the second stops. */
static bool follow_roll(LayoutTracker *tracker, const Node *node) {
    int axis = node->concat.axis, loop = 0;
    NodeLayout front = map_through(node->operands[0], &tracker->at);
    NodeLayout whole = map_through(node->operands[1], &tracker->at);
    int64_t first = whole.node->shape[axis], distance = front.offset - whole.offset;
    whole.strides[axis] = first > 1 ? whole.strides[axis] : distance;
    bool is_roll = is_product(distance, first, whole.strides[axis]);
    for (int i = 0; i < node->rank; i++) {
        is_roll &= front.node->shape[i] == 1 || front.strides[i] == whole.strides[i];
        loop += i <= axis && node->shape[i] > 1;
    }
    whole.node = node;
    tracker->at = whole;
    ByteNest nest;
    int64_t lowest;
    return is_roll && is_on_output(tracker, &lowest) &&
           nest_between(&nest, &whole, &whole, tracker->size) &&
           phases_add_roll(&tracker->plan->phases, nest, loop, first);
}

/* The nodes of `chain` go from the result to the input. */
static bool follow_chain(InPlacePlan *plan, const Job *job, const Node *const *chain, int length) {
    const Node *result = chain[0], *input = chain[length - 1];
    plan->input = input->input.index;
    LayoutTracker tracker = {plan, laid_out(input, &job->inputs[plan->input]),
                             laid_out(result, &job->outputs->layout), false,
                             dtype_size(result->dtype)};
    for (int i = length - 1; i--;) {
        const Node *node = chain[i];
        if (node->kind == NODE_VIEW || node->kind == NODE_STEP)
            tracker.at = map_through(node, &tracker.at);
        else if (!(node->kind == NODE_RESHAPE ? follow_reshape : follow_roll)(&tracker, node))
            return false;
    }
    int64_t lowest;
    bool is_done = is_on_output(&tracker, &lowest) && move_to(&tracker, &tracker.output);
    plan->origin = tracker.output.offset;
    return is_done;
}

/* ---- The plan ---- */

static bool stop_at(InPlacePlan *plan, const char *obstacle) {
    plan->obstacle = obstacle;
    return false;
}

static int choose_threads(const InPlacePlan *plan, const CpuProgram *program,
                          const Resources *resources, int64_t bytes) {
    int threads =
        pass_threads(&(CpuPass){.read = bytes, .written = bytes}, program->machine, resources);
    int64_t each =
        plan->phases.buffer + (program->machine->in_place_bytes ? (int64_t)sizeof(UnitCopier) : 0);
    return (int)clamp64(bytes / SCRATCH_SHARE / max64(each, 1), 1, threads);
}

bool in_place_plan(InPlacePlan *plan, const CpuProgram *program, const Resources *resources,
                   Arena *arena) {
    const Job *job = program->base.job;
    const Machine *machine = program->machine;
    const Node *chain[MAX_CHAIN] = {job->outputs->node}, *result = *chain;
    int64_t bytes = result->elements * dtype_size(result->dtype);
    int64_t budget = max64(bytes / SCRATCH_SHARE - (int64_t)sizeof(UnitCopier), bytes / 32 + 1);
    *plan = (InPlacePlan){.phases = {.arena = arena,
                                     .budget = budget,
                                     .chunk = min64(machine->tuning.swapped, budget)}};
    if (job->output_count > 1)
        return stop_at(plan, "there are several outputs");

    int length = 1;
    bool has_steps = false;
    for (const Node *node = result; node->kind != NODE_INPUT; chain[length++] = node) {
        has_steps |= node_applies_step(node);
        if (!(node = operand_of(node)) || length == MAX_CHAIN)
            return stop_at(plan, "it is no chain of steps, flips, rolls, transposes and reshapes");
    }
    if (dtype_size(chain[length - 1]->dtype) != dtype_size(result->dtype))
        return stop_at(plan, "the size of the elements changes");
    if (!follow_chain(plan, job, chain, length))
        return stop_at(plan, "the output is laid out too unlike the input");
    if (plan->phases.count && bytes < machine->in_place_bytes)
        return stop_at(plan, "it is too small to gain from doing without");
    if (has_steps && !(plan->steps = in_place_steps(program, chain, length, arena)))
        return stop_at(plan, "its steps take several passes");
    plan->threads = choose_threads(plan, program, resources, bytes);
    return true;
}
