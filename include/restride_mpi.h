/* restride on tensors that are spread over the ranks of an MPI communicator. Link restride_mpi.
 *
 * A graph describes the job on the global tensors. Each rank says which box of each input it holds,
 * and which box of each output it wants:
 *
 *     rst_value x = rst_input(graph, "x", RST_FLOAT32, RST_DIMS(4096, 8192));
 *     rst_value y = rst_transpose(x, RST_DIMS(1, 0));
 *     int64_t start[2][2], stop[2][2];
 *     rst_mpi_slab(RST_DIMS(4096, 8192), 0, ranks, rank, start[0], stop[0], NULL);
 *     rst_mpi_slab(RST_DIMS(8192, 4096), 0, ranks, rank, start[1], stop[1], NULL);
 *     rst_mpi_box held = {start[0], stop[0]}, wanted = {start[1], stop[1]};
 *     rst_mpi_plan *plan = rst_mpi_plan_new(MPI_COMM_WORLD, &y, 1, &held, &wanted, NULL, &error);
 *     rst_mpi_plan_run(plan, &input, &output, &error);
 *     rst_mpi_plan_free(plan);
 *
 * These three calls are collective. If one fails on any rank, it fails on all with the same error.
 * The exceptions are a failure of MPI itself, and a NULL plan or unusable communicator, which leave
 * no way to tell the others. Only the calling thread calls MPI. docs/mpi.md has the rest. */
#ifndef RESTRIDE_MPI_H
#define RESTRIDE_MPI_H

#include <mpi.h>

#include "restride.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Boxes ---------------------------------------------------------------------------------- */

/* The elements start[i] <= index[i] < stop[i] of a global tensor, as a tensor on one rank. A box
 * may be empty, and NULL for both bounds means so; a tensor of rank 0 is in every box. The boxes of
 * all ranks must cover the global tensor. They may overlap: inputs must then be equal where they
 * do. */
typedef struct rst_mpi_box {
    const int64_t *start, *stop;
    const int64_t *strides; /* of the rank's own tensor, as in rst_tensor; NULL means C order */
} rst_mpi_box;

/* These three fill `start` and `stop` with the box of `rank`, and need no MPI. An axis is divided
 * as by rst_array_split: the first parts may be longer by one, and the last may be empty. */

/* Axis i in grid[i] parts, which go to the ranks in C order. Any further ranks get nothing. */
RST_API rst_status rst_mpi_block(rst_dims shape, rst_dims grid, int rank, int64_t *start,
                                 int64_t *stop, rst_error *error);

/* One axis in `ranks` parts. */
RST_API rst_status rst_mpi_slab(rst_dims shape, int64_t axis, int ranks, int rank, int64_t *start,
                                int64_t *stop, rst_error *error);

/* Two axes in p and q parts, where p * q = ranks and p >= q are as near as can be. Rank r has part
 * r / q of the first and part r % q of the second. */
RST_API rst_status rst_mpi_pencil(rst_dims shape, int64_t first_axis, int64_t second_axis,
                                  int ranks, int rank, int64_t *start, int64_t *stop,
                                  rst_error *error);

/* ---- Plans ---------------------------------------------------------------------------------- */

/* Start from `rst_mpi_options options = RST_MPI_OPTIONS_INIT;`. NULL options mean the same. */
typedef struct rst_mpi_options {
    size_t size; /* of this struct, so that it can grow */

    /* The most that a rank holds for messages, the same on all ranks. 0 means 64 MiB. */
    int64_t buffer_bytes;

    /* The most threads that a rank uses. 0 means one, since ranks usually fill the machine. */
    int64_t threads;

    const rst_allocator *allocator; /* NULL means malloc */
} rst_mpi_options;

#define RST_MPI_OPTIONS_INIT                                                                       \
    { sizeof(rst_mpi_options), 0, 0, NULL }

/* It has its own buffers, so one thread at a time may run it. Its messages go through a duplicate
 * of the communicator, which the plans of that communicator share. If any rank has
 * MPI_THREAD_MULTIPLE, each plan has its own duplicate, so that threads may run two at once. */
typedef struct rst_mpi_plan rst_mpi_plan;

/* Plans `count` values of a graph that is the same on every rank. `held` has a box for each input
 * of the graph, and `wanted` one for each value. Returns NULL on failure. The plan does not need
 * the graph or the communicator afterwards. If MPI has no communicator left for a duplicate, that
 * is an RST_ERROR_SYSTEM. To learn of that, the call sets MPI_ERRORS_RETURN on `communicator` for a
 * moment, and then restores its error handler.
 *
 * A take whose indices come from an input is an RST_ERROR_UNSUPPORTED. For any other take, a step
 * between two tensors, or a view as a type of another size, a rank holds a copy of the boxes of the
 * inputs that it reads, besides `buffer_bytes`. */
RST_API rst_mpi_plan *rst_mpi_plan_new(MPI_Comm communicator, const rst_value *outputs,
                                       int64_t count, const rst_mpi_box *held,
                                       const rst_mpi_box *wanted, const rst_mpi_options *options,
                                       rst_error *error);

/* Before MPI_Finalize. NULL is ignored. */
RST_API void rst_mpi_plan_free(rst_mpi_plan *plan);

/* The tensor that a run expects on this rank, lacking only `data`. Its shape and strides belong to
 * the plan. All zero if there is no such index. */
RST_API rst_tensor rst_mpi_plan_input(const rst_mpi_plan *plan, int64_t index);
RST_API rst_tensor rst_mpi_plan_output(const rst_mpi_plan *plan, int64_t index);

/* Writes this rank's box of every output. The memory that an output spans must be apart from that
 * of every other tensor. */
RST_API rst_status rst_mpi_plan_run(rst_mpi_plan *plan, const rst_tensor *inputs,
                                    const rst_tensor *outputs, rst_error *error);

/* For this rank, in each run. What stays on the rank is no message. */
typedef enum rst_mpi_count {
    RST_MPI_BYTES_SENT = 0,
    RST_MPI_BYTES_RECEIVED = 1,
    RST_MPI_MESSAGES_SENT = 2,
    RST_MPI_MESSAGES_RECEIVED = 3,
    RST_MPI_BUFFER_BYTES = 4,
} rst_mpi_count;

/* -1 for a NULL plan, or for a count that this version does not know. */
RST_API int64_t rst_mpi_plan_get(const rst_mpi_plan *plan, rst_mpi_count count);

#ifdef __cplusplus
}
#endif

#endif
