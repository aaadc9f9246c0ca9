#include "mpi/agree.h"

#include <limits.h>
#include <string.h>

bool mpi_check(int code, const char *call, rst_error *error) {
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    const char *last_line = strrchr(text, '\n'); /* MPICH lists its calls, and then the cause */
    return fail(error, RST_ERROR_SYSTEM, "mpi: %s failed: %s", call,
                last_line && last_line[1] ? last_line + 1 : text);
}

bool agree(MPI_Comm communicator, rst_error *error) {
    int rank;
    MPI_Comm_rank(communicator, &rank);
    bool failed = error->status != RST_OK;
    int lowest[2] = {failed ? rank : INT_MAX, failed}; /* the second: whether all did */
    if (!mpi_check(MPI_Allreduce(MPI_IN_PLACE, lowest, 2, MPI_INT, MPI_MIN, communicator),
                   "MPI_Allreduce", error))
        return false;
    if (lowest[0] == INT_MAX)
        return true;
    rst_error first = *error;
    if (!mpi_check(MPI_Bcast(&first, sizeof first, MPI_BYTE, lowest[0], communicator), "MPI_Bcast",
                   error))
        return false;
    *error = first;
    if (!lowest[1])
        error_set(error, first.status, "rank %d: %s", lowest[0], first.message);
    return false;
}
