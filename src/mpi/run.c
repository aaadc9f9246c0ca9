/* Running a plan. Each direction posts its messages in order, as their slots come free. That cannot
 * hang: of all unfinished messages, one of the earliest turn waits at neither end for another. */
#include "mpi/agree.h"
#include "mpi/plan.h"

/* ---- The caller's tensors ---- */

typedef struct {
    const MpiJob *job;
    const rst_tensor *inputs, *outputs;
} RunTensors;

static const rst_tensor *tensor_at(RunTensors tensors, int index) {
    int inputs = tensors.job->input_count;
    const rst_tensor *list = index < inputs ? tensors.inputs : tensors.outputs;
    return list ? &list[index < inputs ? index : index - inputs] : NULL;
}

static bool tensor_check(RunTensors tensors, int index, rst_error *error) {
    const Layout *local = &tensors.job->tensors[index].local;
    const rst_tensor *given = tensor_at(tensors, index);
    const char *fault = !given                             ? "is NULL"
                        : given->memory != RST_MEMORY_HOST ? "is not in the host's memory"
                        : !layout_matches(local, given)    ? "has another layout"
                        : !given->data && local->elements  ? "has no data"
                                                           : NULL;
    return !fault ||
           fail(error, RST_ERROR_VALUE, "mpi: %s %s; the plan is for %s %s with strides %s",
                mpi_tensor_text(tensors.job, index).text, fault, rst_dtype_name(local->dtype),
                tuple_text(local->shape, local->rank).text,
                tuple_text(local->strides, local->rank).text);
}

static bool spans_meet(RunTensors tensors, int a, int b) {
    const Layout *first = &tensors.job->tensors[a].local, *second = &tensors.job->tensors[b].local;
    uintptr_t at[2] = {(uintptr_t)tensor_at(tensors, a)->data,
                       (uintptr_t)tensor_at(tensors, b)->data};
    return first->low < first->high && second->low < second->high &&
           at[0] + (uintptr_t)first->low < at[1] + (uintptr_t)second->high &&
           at[1] + (uintptr_t)second->low < at[0] + (uintptr_t)first->high;
}

static bool tensors_check(RunTensors tensors, rst_error *error) {
    const MpiJob *job = tensors.job;
    for (int i = 0; i < job->tensor_count; i++) {
        if (!tensor_check(tensors, i, error))
            return false;
        for (int other = 0; i >= job->input_count && other < i; other++)
            if (spans_meet(tensors, i, other))
                return fail(error, RST_ERROR_VALUE, "mpi: %s overlaps %s",
                            mpi_tensor_text(job, i).text, mpi_tensor_text(job, other).text);
    }
    return true;
}

/* ---- The exchange ---- */

typedef struct {
    const rst_mpi_plan *plan;
    RunTensors tensors;
    MPI_Request requests[2][MAX_IN_FLIGHT];
    int64_t occupants[MAX_IN_FLIGHT]; /* the message in each slot for receiving */
    int64_t posted[2];
    rst_error *error;
} Exchange;

static uint8_t *address_of(const Exchange *exchange, MoveEnd end, uint8_t *message) {
    uint8_t *base = end.tensor == IN_MESSAGE       ? message
                    : end.tensor == IN_INPUT_BOXES ? exchange->plan->schedule.box_memory
                                                   : tensor_at(exchange->tensors, end.tensor)->data;
    return base + end.offset;
}

/* This cannot fail: the tensors are as planned and apart, and the scratch is there. */
static void run_program(const Exchange *exchange, const Program *program, const rst_tensor *inputs,
                        const rst_tensor *outputs) {
    Bump scratch = exchange->plan->schedule.scratch;
    Resources resources = {.threads = (int)exchange->plan->job.threads,
                           .allocator = bump_allocator(&scratch)};
    program->backend->run(program, &resources, &(Operands){.inputs = inputs, .outputs = outputs},
                          exchange->error);
}

static void run_moves(const Exchange *exchange, const MoveList *moves, int64_t first, int64_t count,
                      uint8_t *message) {
    for (int64_t i = first; i < first + count; i++) {
        const Move *move = &moves->items[i];
        run_program(exchange, move->program,
                    &(rst_tensor){.data = address_of(exchange, move->from, message)},
                    &(rst_tensor){.data = address_of(exchange, move->to, message)});
    }
}

static uint8_t *slot_at(const MessageQueue *queue, int64_t slot) {
    return queue->slots + slot * queue->slot_bytes;
}

/* The next message of a direction, if there is one and its slot is free. */
static bool post(Exchange *exchange, int direction) {
    const MessageQueue *queue = &exchange->plan->schedule.queues[direction];
    int64_t index = exchange->posted[direction],
            slot = index < queue->count ? index % queue->slot_count : 0;
    MPI_Request *request = &exchange->requests[direction][slot];
    if (index == queue->count || *request != MPI_REQUEST_NULL)
        return false;
    const Message *message = &queue->messages[exchange->posted[direction]++];
    const Move *move = &queue->moves.items[message->first_move];
    uint8_t *data = message->is_direct
                        ? address_of(exchange, direction == SENDS ? move->from : move->to, NULL)
                        : slot_at(queue, slot);
    MPI_Comm communicator = exchange->plan->channel->communicator;
    if (direction == RECEIVES) {
        exchange->occupants[slot] = index;
        return mpi_check(
            MPI_Irecv(data, message->bytes, MPI_BYTE, message->peer, 0, communicator, request),
            "MPI_Irecv", exchange->error);
    }
    if (!message->is_direct)
        run_moves(exchange, &queue->moves, message->first_move, message->move_count, data);
    return mpi_check(
        MPI_Isend(data, message->bytes, MPI_BYTE, message->peer, 0, communicator, request),
        "MPI_Isend", exchange->error);
}

static void post_all(Exchange *exchange) {
    for (int direction = RECEIVES; direction >= SENDS; direction--)
        while (exchange->error->status == RST_OK && post(exchange, direction))
            continue;
}

/* False when nothing is in flight. */
static bool finish_one(Exchange *exchange) {
    int done;
    if (!mpi_check(MPI_Waitany(2 * MAX_IN_FLIGHT, (MPI_Request *)exchange->requests, &done,
                               MPI_STATUS_IGNORE),
                   "MPI_Waitany", exchange->error) ||
        done == MPI_UNDEFINED)
        return false;
    if (done / MAX_IN_FLIGHT == SENDS)
        return true;
    const MessageQueue *queue = &exchange->plan->schedule.queues[RECEIVES];
    int slot = done % MAX_IN_FLIGHT;
    const Message *message = &queue->messages[exchange->occupants[slot]];
    if (!message->is_direct)
        run_moves(exchange, &queue->moves, message->first_move, message->move_count,
                  slot_at(queue, slot));
    return true;
}

rst_status rst_mpi_plan_run(rst_mpi_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs,
                            rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!plan) {
        error_set(error, RST_ERROR_VALUE, "mpi: the plan is NULL");
        return error->status;
    }
    Exchange exchange = {.plan = plan, .tensors = {&plan->job, inputs, outputs}, .error = error};
    tensors_check(exchange.tensors, error);
    if (!agree(plan->channel->communicator, error))
        return error->status;

    for (int i = 0; i < MAX_IN_FLIGHT; i++)
        exchange.requests[SENDS][i] = exchange.requests[RECEIVES][i] = MPI_REQUEST_NULL;
    post_all(&exchange);
    run_moves(&exchange, &plan->schedule.local, 0, plan->schedule.local.count, NULL);
    while (error->status == RST_OK && finish_one(&exchange))
        post_all(&exchange);
    if (error->status == RST_OK)
        run_program(&exchange, plan->schedule.reads.rest, plan->schedule.boxes, outputs);
    return error->status;
}
