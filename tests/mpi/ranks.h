/* What the MPI tests share. Every rank draws the same random numbers, and runs the same tests. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "restride_mpi.h"
#include "support.h"

static int rank, ranks;

/* A rank that went on after a failure would leave the others waiting, so it aborts. */
static inline void start_mpi(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank && !freopen("/dev/null", "w", stdout))
        abort();
}
