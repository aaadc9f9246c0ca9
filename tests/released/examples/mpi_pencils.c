/* A spectral solver's step: a 3-D grid goes from pencils along z to pencils along y, and y becomes
 * the last axis, so that the next FFTs read it in order. Run it with mpirun, on any number of
 * ranks. */
#include <restride_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { NX = 48, NY = 50, NZ = 33 };

static double field(int64_t x, int64_t y, int64_t z) {
    return (double)((x * NY + y) * NZ + z);
}

static double *allocate(rst_tensor *tensor) {
    size_t count = (size_t)(tensor->shape[0] * tensor->shape[1] * tensor->shape[2]);
    if (!(tensor->data = calloc(count + 1, sizeof(double))))
        exit(MPI_Abort(MPI_COMM_WORLD, 1));
    return tensor->data;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* Before, (x, y) is divided among the ranks. After, (x, z) is. */
    int64_t start[2][3], stop[2][3];
    rst_mpi_pencil(RST_DIMS(NX, NY, NZ), 0, 1, ranks, rank, start[0], stop[0], NULL);
    rst_mpi_pencil(RST_DIMS(NX, NZ, NY), 0, 1, ranks, rank, start[1], stop[1], NULL);
    rst_mpi_box held = {start[0], stop[0], NULL}, wanted = {start[1], stop[1], NULL};

    rst_error error;
    rst_graph *graph = rst_graph_new(NULL);
    rst_value grid = rst_input(graph, "grid", RST_FLOAT64, RST_DIMS(NX, NY, NZ));
    rst_value turned = rst_transpose(grid, RST_DIMS(0, 2, 1));
    rst_mpi_plan *plan = rst_mpi_plan_new(MPI_COMM_WORLD, &turned, 1, &held, &wanted, NULL, &error);
    rst_graph_free(graph);
    if (!plan) { /* on every rank, so all can leave in good order */
        fprintf(stderr, "%s\n", error.message);
        MPI_Finalize();
        return 1;
    }

    rst_tensor input = rst_mpi_plan_input(plan, 0), output = rst_mpi_plan_output(plan, 0);
    double *from = allocate(&input), *to = allocate(&output);
    for (int64_t x = start[0][0]; x < stop[0][0]; x++)
        for (int64_t y = start[0][1]; y < stop[0][1]; y++)
            for (int64_t z = 0; z < NZ; z++)
                *from++ = field(x, y, z);

    int wrong = rst_mpi_plan_run(plan, &input, &output, &error) != RST_OK;
    for (int64_t x = start[1][0]; x < stop[1][0]; x++)
        for (int64_t z = start[1][1]; z < stop[1][1]; z++)
            for (int64_t y = 0; y < NY; y++)
                wrong |= *to++ != field(x, y, z);
    printf("rank %d sent %lld bytes; its pencils are %s\n", rank,
           (long long)rst_mpi_plan_get(plan, RST_MPI_BYTES_SENT), wrong ? "wrong" : "right");

    free(input.data);
    free(output.data);
    rst_mpi_plan_free(plan);
    MPI_Finalize();
    return wrong;
}
