/* Running a plan. Each direction posts its messages in order, as their slots come free. That cannot
 * hang: of all unfinished messages, one of the earliest turn waits at neither end for another. */
#include "mpi/agree.h"
#include "mpi/plan.h"

/* ---- The caller's tensors ---- */

typedef struct {
    const MpiJob *job;
    const rst_tensor *inputs, *outputs;
} Tensors;

static const rst_tensor *tensor_at(Tensors tensors, int index) {
    int inputs = tensors.job->input_count;
    const rst_tensor *list = index < inputs ? tensors.inputs : tensors.outputs;
    return list ? &list[index < inputs ? index : index - inputs] : NULL;
}

static bool layouts_match(const Spread *planned, const rst_tensor *given) {
    const rst_tensor *local = &planned->local;
    if (given->dtype != local->dtype || given->rank != local->rank ||
        (given->rank && !given->shape))
        return false;
    bool is_empty = planned->low == planned->high;
    for (int64_t i = local->rank, packed = rst_dtype_size(local->dtype); i--;
         packed *= is_empty ? 1 : local->shape[i])
        if (given->shape[i] != local->shape[i] ||
            (!is_empty && local->shape[i] > 1 &&
             (given->strides ? given->strides[i] : packed) != local->strides[i]))
            return false;
    return true;
}

static bool tensor_check(Tensors tensors, int index, rst_error *error) {
    const Spread *planned = &tensors.job->tensors[index];
    const rst_tensor *given = tensor_at(tensors, index), *local = &planned->local;
    const char *fault = !given                             ? "is NULL"
                        : given->memory != RST_MEMORY_HOST ? "is not in the host's memory"
                        : !layouts_match(planned, given)   ? "has another layout"
                        : !given->data && planned->low != planned->high ? "has no data"
                                                                        : NULL;
    return !fault ||
           fail(error, RST_ERROR_VALUE, "mpi: %s %s; the plan is for %s %s with strides %s",
                job_tensor_text(tensors.job, index).text, fault, rst_dtype_name(local->dtype),
                tuple_text(local->shape, local->rank).text,
                tuple_text(local->strides, local->rank).text);
}

static bool spans_meet(Tensors tensors, int a, int b) {
    const Spread *first = &tensors.job->tensors[a], *second = &tensors.job->tensors[b];
    uintptr_t at[2] = {(uintptr_t)tensor_at(tensors, a)->data,
                       (uintptr_t)tensor_at(tensors, b)->data};
    return first->low < first->high && second->low < second->high &&
           at[0] + (uintptr_t)first->low < at[1] + (uintptr_t)second->high &&
           at[1] + (uintptr_t)second->low < at[0] + (uintptr_t)first->high;
}

static bool tensors_check(Tensors tensors, rst_error *error) {
    const MpiJob *job = tensors.job;
    for (int i = 0; i < job->tensor_count; i++) {
        if (!tensor_check(tensors, i, error))
            return false;
        for (int other = 0; i >= job->input_count && other < i; other++)
            if (spans_meet(tensors, i, other))
                return fail(error, RST_ERROR_VALUE, "mpi: %s overlaps %s",
                            job_tensor_text(job, i).text, job_tensor_text(job, other).text);
    }
    return true;
}

/* ---- The exchange ---- */

typedef struct {
    const rst_mpi_plan *plan;
    Tensors tensors;
    MPI_Request requests[2][MOST_IN_FLIGHT];
    int64_t occupants[MOST_IN_FLIGHT]; /* the message in each slot for receiving */
    int64_t posted[2];
    rst_error *error;
} Exchange;

static uint8_t *address_of(const Exchange *exchange, Place place, uint8_t *message) {
    uint8_t *base = place.tensor == IN_MESSAGE ? message
                    : place.tensor == IN_CONSTANT
                        ? (uint8_t *)place.constant
                        : tensor_at(exchange->tensors, place.tensor)->data;
    return base + place.offset;
}

/* The core has nothing left to refuse: its tensors are as planned and apart, and it allocates
 * nothing. */
static void run_moves(const Exchange *exchange, const MoveList *moves, int64_t first, int64_t count,
                      uint8_t *message) {
    for (int64_t i = first; i < first + count; i++) {
        const Move *move = &moves->items[i];
        rst_tensor from = rst_plan_input(move->plan, 0), to = rst_plan_output(move->plan, 0);
        from.data = address_of(exchange, move->from, message);
        to.data = address_of(exchange, move->to, message);
        rst_plan_run(move->plan, &from, &to, NULL);
    }
}

static uint8_t *slot_at(const Queue *queue, int64_t slot) {
    return queue->slots + slot * queue->slot_bytes;
}

/* The next message of a direction, if there is one and its slot is free. */
static bool post(Exchange *exchange, int direction) {
    const Queue *queue = &exchange->plan->schedule.queues[direction];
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
    if (!mpi_check(MPI_Waitany(2 * MOST_IN_FLIGHT, (MPI_Request *)exchange->requests, &done,
                               MPI_STATUS_IGNORE),
                   "MPI_Waitany", exchange->error) ||
        done == MPI_UNDEFINED)
        return false;
    if (done / MOST_IN_FLIGHT == SENDS)
        return true;
    const Queue *queue = &exchange->plan->schedule.queues[RECEIVES];
    int slot = done % MOST_IN_FLIGHT;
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

    for (int i = 0; i < MOST_IN_FLIGHT; i++)
        exchange.requests[SENDS][i] = exchange.requests[RECEIVES][i] = MPI_REQUEST_NULL;
    post_all(&exchange);
    run_moves(&exchange, &plan->schedule.local, 0, plan->schedule.local.count, NULL);
    while (error->status == RST_OK && finish_one(&exchange))
        post_all(&exchange);
    return error->status;
}
