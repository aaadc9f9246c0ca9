/* Transposes of float64 slabs, beside FFTW's and MPI_Alltoallw with subarray types. Each job is
 * (A, B, T) to (B, A, T) with the first axis divided; T may be 1. */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "restride_mpi.h"

enum { MAX_RANKS = 64, ROUNDS = 15, HUGE_PAGE = 2 << 20 };

typedef struct {
    int64_t shape[2][3]; /* of the input, then of the output */
    int64_t start[2][3], stop[2][3];
    double *data[2], *spare;
    int64_t counts[2];

    rst_mpi_plan *plan;
    fftw_plan fftw;
    MPI_Datatype blocks[2][MAX_RANKS], columns[MAX_RANKS], rows[MAX_RANKS];
} Race;

static int rank, ranks;

static double *allocate(int64_t count) {
    size_t bytes = ((size_t)count * sizeof(double) / HUGE_PAGE + 1) * HUGE_PAGE;
    double *data = aligned_alloc(HUGE_PAGE, bytes);
    if (!data)
        MPI_Abort(MPI_COMM_WORLD, 1);
    else
        madvise(data, bytes, MADV_HUGEPAGE);
    return data;
}

/* ---- The contenders ---- */

static void run_ours(const Race *race) {
    rst_tensor input = rst_mpi_plan_input(race->plan, 0),
               output = rst_mpi_plan_output(race->plan, 0);
    input.data = race->data[0];
    output.data = race->data[1];
    rst_mpi_plan_run(race->plan, &input, &output, NULL);
}

static void run_fftw(const Race *race) {
    fftw_execute(race->fftw);
}

static void alltoallw(const Race *race, const MPI_Datatype *sent, double *to,
                      const MPI_Datatype *received) {
    int ones[MAX_RANKS], zeros[MAX_RANKS] = {0};
    for (int r = 0; r < ranks; r++)
        ones[r] = 1;
    MPI_Alltoallw(race->data[0], ones, zeros, sent, to, ones, zeros, received, MPI_COMM_WORLD);
}

/* The types do the transposing. */
static void run_types(const Race *race) {
    alltoallw(race, race->columns, race->data[1], race->rows);
}

/* Subarrays alone divide the other axis, and leave the axes in their order. That is less than the
 * job, but some solvers make do with it. */
static void run_subarrays(const Race *race) {
    alltoallw(race, race->blocks[0], race->spare, race->blocks[1]);
}

/* ---- Setting them up ---- */

static MPI_Datatype subarray(int64_t rows, int64_t columns, int64_t depth, int axis, int peer) {
    int sizes[] = {(int)rows, (int)columns, (int)depth}, parts[3], starts[3] = {0};
    memcpy(parts, sizes, sizeof parts);
    parts[axis] /= ranks;
    starts[axis] = peer * parts[axis];
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, parts, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

/* A peer's part of the input, column by column. */
static MPI_Datatype by_columns(int64_t rows, int64_t columns, int64_t depth, int peer) {
    MPI_Datatype column, narrow, type;
    MPI_Aint width = depth * (MPI_Aint)sizeof(double), start = peer * (columns / ranks) * width;
    MPI_Type_vector((int)rows, (int)depth, (int)(columns * depth), MPI_DOUBLE, &column);
    MPI_Type_create_resized(column, 0, width, &narrow);
    MPI_Type_create_hindexed_block(1, (int)(columns / ranks), &start, narrow, &type);
    MPI_Type_commit(&type);
    return type;
}

static void race_init(Race *race, int64_t a, int64_t b, int64_t depth) {
    *race = (Race){.shape = {{a, b, depth}, {b, a, depth}}};
    rst_mpi_box boxes[2];
    for (int i = 0; i < 2; i++) {
        rst_mpi_slab((rst_dims){race->shape[i], 3}, 0, ranks, rank, race->start[i], race->stop[i],
                     NULL);
        boxes[i] = (rst_mpi_box){race->start[i], race->stop[i], NULL};
        race->data[i] = allocate(race->counts[i] = a * b * depth / ranks);
    }
    race->spare = allocate(*race->counts);
    rst_graph *graph = rst_graph_new(NULL);
    rst_value y =
        rst_transpose(rst_input(graph, "x", RST_FLOAT64, RST_DIMS(a, b, depth)), RST_DIMS(1, 0, 2));
    race->plan = rst_mpi_plan_new(MPI_COMM_WORLD, &y, 1, boxes, boxes + 1, NULL, NULL);
    rst_graph_free(graph);
    race->fftw = fftw_mpi_plan_many_transpose(a, b, depth, FFTW_MPI_DEFAULT_BLOCK,
                                              FFTW_MPI_DEFAULT_BLOCK, race->data[0], race->data[1],
                                              MPI_COMM_WORLD, FFTW_MEASURE | FFTW_DESTROY_INPUT);
    for (int peer = 0; peer < ranks; peer++) {
        race->blocks[0][peer] = subarray(a / ranks, b, depth, 1, peer);
        race->blocks[1][peer] = subarray(a, b / ranks, depth, 0, peer);
        race->columns[peer] = by_columns(a / ranks, b, depth, peer);
        race->rows[peer] = subarray(b / ranks, a, depth, 1, peer);
    }
}

/* ---- Racing ---- */

/* Each element of the input is its own place in the global one. */
static bool is_right(const Race *race, void run(const Race *)) {
    const int64_t *shape = race->shape[0];
    for (int64_t i = 0; i < *race->counts; i++) {
        race->data[0][i] = (double)(rank * *race->counts + i);
        race->data[1][i] = -1;
    }
    run(race);
    int right = 1;
    const double *next = race->data[1];
    for (int64_t b = race->start[1][0]; b < race->stop[1][0]; b++)
        for (int64_t a = 0; a < shape[0]; a++)
            for (int64_t t = 0; t < shape[2]; t++)
                right &= *next++ == (double)((a * shape[1] + b) * shape[2] + t);
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    return right;
}

/* Of the slowest rank. */
static double seconds_for(const Race *race, void run(const Race *)) {
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    run(race);
    seconds += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static bool measure(int64_t a, int64_t b, int64_t depth) {
    static void (*const contenders[])(const Race *) = {run_ours, run_fftw, run_types,
                                                       run_subarrays};
    double best[] = {INFINITY, INFINITY, INFINITY, INFINITY};
    Race race;
    race_init(&race, a, b, depth);
    bool right =
        is_right(&race, run_ours) && is_right(&race, run_fftw) && is_right(&race, run_types);
    for (int i = 0; right && i < ROUNDS * 4; i++)
        best[i % 4] = fmin(best[i % 4], 1000 * seconds_for(&race, contenders[i % 4]));
    if (!rank)
        printf("%5d x %5d x %4d %5d %9.1f %9.1f %9.1f %6.2fx %12.1f%s\n", (int)a, (int)b,
               (int)depth, (int)(a * b * depth >> 17), best[0], best[1], best[2],
               fmin(best[1], best[2]) / best[0], best[3], right ? "" : " WRONG");
    rst_mpi_plan_free(race.plan);
    fftw_destroy_plan(race.fftw);
    free(race.data[0]);
    free(race.data[1]);
    free(race.spare);
    return right;
}

int main(int argc, char **argv) {
    static const int64_t jobs[][3] = {{4096, 2048, 1},  {3000, 3000, 1}, {8192, 8192, 1},
                                      {2400, 12000, 1}, {2048, 2048, 2}, {256, 256, 128},
                                      {360, 240, 258},  {512, 512, 256}, {1200, 1200, 12}};
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    fftw_set_timelimit(10);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool right = 8 % ranks == 0;
    if (!rank)
        printf(right ? "%20s   MiB  ours, ms      FFTW Alltoallw    lead untransposed\n"
                     : "%sThe ranks must divide 8.\n",
               "");
    for (size_t i = 0; right && i < sizeof jobs / sizeof *jobs; i++)
        right = measure(jobs[i][0], jobs[i][1], jobs[i][2]);
    MPI_Finalize();
    return !right;
}
