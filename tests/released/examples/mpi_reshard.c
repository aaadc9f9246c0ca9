/* A float32 weight that is sharded by rows becomes a bfloat16 one that is sharded by columns. The
 * cast comes before the exchange, so half the bytes travel. Run it with mpirun, on any number of
 * ranks. */
#include <restride_mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 1000, COLUMNS = 768 };

/* bfloat16 holds these exactly, as the upper half of their bits. */
static float weight(int64_t row, int64_t column) {
    return (float)((row * 7 + column) % 251) / 64;
}

static uint16_t upper_half(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)(bits >> 16);
}

static void *allocate(rst_tensor *tensor) {
    size_t count = (size_t)(tensor->shape[0] * tensor->shape[1]);
    if (!(tensor->data = calloc(count + 1, (size_t)rst_dtype_size(tensor->dtype))))
        exit(MPI_Abort(MPI_COMM_WORLD, 1));
    return tensor->data;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int64_t start[2][2], stop[2][2];
    for (int axis = 0; axis < 2; axis++)
        rst_mpi_slab(RST_DIMS(ROWS, COLUMNS), axis, ranks, rank, start[axis], stop[axis], NULL);
    rst_mpi_box rows = {start[0], stop[0], NULL}, columns = {start[1], stop[1], NULL};

    rst_error error;
    rst_graph *graph = rst_graph_new(NULL);
    rst_value half =
        rst_astype(rst_input(graph, "w", RST_FLOAT32, RST_DIMS(ROWS, COLUMNS)), RST_BFLOAT16);
    rst_mpi_plan *plan = rst_mpi_plan_new(MPI_COMM_WORLD, &half, 1, &rows, &columns, NULL, &error);
    rst_graph_free(graph);
    if (!plan) {
        fprintf(stderr, "%s\n", error.message);
        MPI_Finalize();
        return 1;
    }

    rst_tensor input = rst_mpi_plan_input(plan, 0), output = rst_mpi_plan_output(plan, 0);
    float *from = allocate(&input);
    uint16_t *to = allocate(&output);
    for (int64_t row = rows.start[0]; row < rows.stop[0]; row++)
        for (int64_t column = 0; column < COLUMNS; column++)
            *from++ = weight(row, column);

    int wrong = rst_mpi_plan_run(plan, &input, &output, &error) != RST_OK;
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t column = columns.start[1]; column < columns.stop[1]; column++)
            wrong |= *to++ != upper_half(weight(row, column));
    printf("rank %d sent %lld bytes; its columns are %s\n", rank,
           (long long)rst_mpi_plan_get(plan, RST_MPI_BYTES_SENT), wrong ? "wrong" : "right");

    free(input.data);
    free(output.data);
    rst_mpi_plan_free(plan);
    MPI_Finalize();
    return wrong;
}
