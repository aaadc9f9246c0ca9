/* Making a plan. Work on one rank alternates with agreeing, so none waits for one that gave up. */
#include "mpi/plan.h"

#include <string.h>

#include "base/sized.h"
#include "cpu/sys/machine.h"
#include "mpi/agree.h"
#include "mpi/schedule/fingerprint.h"

typedef struct {
    const rst_value *outputs;
    int64_t count;
    const rst_mpi_box *held, *wanted;
    const rst_mpi_options *options;
} PlanRequest;

/* What cannot be agreed on, for lack of a communicator. */
static bool communicator_check(MPI_Comm communicator, rst_error *error) {
    int started, finished, is_inter = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (!started || finished)
        return fail(error, RST_ERROR_SYSTEM, "mpi: MPI %s",
                    finished ? "is finalized" : "is not initialized");
    if (communicator != MPI_COMM_NULL)
        MPI_Comm_test_inter(communicator, &is_inter);
    if (communicator == MPI_COMM_NULL || is_inter)
        return fail(error, RST_ERROR_VALUE, "mpi: the communicator is %s",
                    is_inter ? "an intercommunicator" : "MPI_COMM_NULL");
    return true;
}

/* This library reads the graph's nodes, so the core must be of its own version. */
static bool outputs_check(const rst_value *outputs, int64_t count, rst_error *error) {
    if (strcmp(rst_version(), RST_VERSION) != 0)
        return fail(error, RST_ERROR_SYSTEM, "mpi: restride_mpi is version %s, but restride is %s",
                    RST_VERSION, rst_version());
    if (!outputs || count < 1 || count > RST_MAX_TENSORS)
        return fail(error, count > RST_MAX_TENSORS ? RST_ERROR_LIMIT : RST_ERROR_VALUE,
                    "mpi: there must be from 1 to %d outputs, not %" PRId64, RST_MAX_TENSORS,
                    outputs ? count : 0);
    for (int64_t i = 0; i < count; i++) {
        if (!outputs[i])
            return fail(error, RST_ERROR_VALUE, "mpi: output %" PRId64 " is NULL", i);
        if (rst_graph_status(outputs[i]->graph, error) != RST_OK)
            return false;
        if (outputs[i]->graph != outputs[0]->graph)
            return fail(error, RST_ERROR_VALUE,
                        "mpi: outputs 0 and %" PRId64 " are of different graphs", i);
    }
    return true;
}

/* On one rank. `arena` is for what only planning needs. */
static rst_mpi_plan *describe(const PlanRequest *request, Arena *arena) {
    rst_mpi_options options = RST_MPI_OPTIONS_INIT;
    if (!outputs_check(request->outputs, request->count, arena->error) ||
        !sized_read(&options, request->options, sizeof options, "RST_MPI_OPTIONS_INIT",
                    arena->error) ||
        !allocator_check(options.allocator, arena->error))
        return NULL;
    *arena = arena_new(options.allocator, arena->error);
    Arena kept = *arena;
    rst_mpi_plan *plan = ARENA_NEW(&kept, rst_mpi_plan, 1);
    if (!plan)
        return NULL;
    plan->arena = kept;
    machine_add_steps();
    mpi_job_init(&plan->job, request->outputs, request->count, request->held, request->wanted,
                 &options, &plan->arena);
    return plan;
}

static bool compare_jobs(const MpiJob *job, MPI_Comm communicator, rst_error *error) {
    Fingerprint ours, first;
    fingerprint_init(&ours, job);
    first = ours;
    return mpi_check(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, communicator), "MPI_Bcast",
                     error) &&
           fingerprints_match(&ours, &first, error);
}

static bool complete(rst_mpi_plan *plan, MPI_Comm communicator, Arena *arena) {
    const MpiJob *job = &plan->job;
    rst_error *error = arena->error;
    int rank, ranks, words = (int)job->box_words;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &ranks);
    int64_t *boxes = compare_jobs(job, communicator, error)
                         ? ARENA_NEW(arena, int64_t, ranks * job->box_words)
                         : NULL;
    if (!agree(communicator, error))
        return false;
    if (mpi_check(
            MPI_Allgather(job->boxes, words, MPI_INT64_T, boxes, words, MPI_INT64_T, communicator),
            "MPI_Allgather", error) &&
        schedule_init(&plan->schedule, job, (World){boxes, ranks}, rank, &plan->arena, arena))
        schedule_allocate(&plan->schedule, &plan->arena);
    return agree(communicator, error);
}

rst_mpi_plan *rst_mpi_plan_new(MPI_Comm communicator, const rst_value *outputs, int64_t count,
                               const rst_mpi_box *held, const rst_mpi_box *wanted,
                               const rst_mpi_options *options, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    Channel *channel =
        communicator_check(communicator, error) ? channel_open(communicator, error) : NULL;
    if (!channel)
        return NULL;

    Arena arena = arena_new(NULL, error);
    rst_mpi_plan *plan = describe(&(PlanRequest){outputs, count, held, wanted, options}, &arena);
    MPI_Comm own = channel->communicator;
    bool done = agree(own, error) && plan && complete(plan, own, &arena);
    arena_free(&arena);
    if (done) {
        plan->channel = channel;
        return plan;
    }
    rst_mpi_plan_free(plan);
    channel_close(channel);
    return NULL;
}

void rst_mpi_plan_free(rst_mpi_plan *plan) {
    if (!plan)
        return;
    channel_close(plan->channel);
    Arena arena = plan->arena;
    arena_free(&arena);
}

rst_tensor rst_mpi_plan_input(const rst_mpi_plan *plan, int64_t index) {
    return plan && index >= 0 && index < plan->job.input_count
               ? layout_tensor(&plan->job.tensors[index].local, NULL)
               : (rst_tensor){0};
}

rst_tensor rst_mpi_plan_output(const rst_mpi_plan *plan, int64_t index) {
    return plan && index >= 0 && index < plan->job.tensor_count - plan->job.input_count
               ? layout_tensor(&plan->job.tensors[plan->job.input_count + index].local, NULL)
               : (rst_tensor){0};
}

int64_t rst_mpi_plan_get(const rst_mpi_plan *plan, rst_mpi_count count) {
    if (!plan || (unsigned)count > RST_MPI_BUFFER_BYTES)
        return -1;
    const MessageQueue *sends = &plan->schedule.queues[SENDS],
                       *receives = &plan->schedule.queues[RECEIVES];
    const int64_t counts[] = {[RST_MPI_BYTES_SENT] = sends->bytes,
                              [RST_MPI_BYTES_RECEIVED] = receives->bytes,
                              [RST_MPI_MESSAGES_SENT] = sends->count,
                              [RST_MPI_MESSAGES_RECEIVED] = receives->count,
                              [RST_MPI_BUFFER_BYTES] = sends->slot_count * sends->slot_bytes +
                                                       receives->slot_count * receives->slot_bytes};
    return counts[count];
}
