/* What the MPI tests share. Every rank draws the same random numbers, and runs the same tests. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "restride_mpi.h"
#include "support/support.h"

static int rank, ranks;

/* A rank that went on after a failure would leave the others waiting, so it aborts. */
static inline void start_mpi(int thread_level) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (provided != thread_level || (rank && !freopen("/dev/null", "w", stdout)))
        abort();
}

static inline void assert_all_were_told(const rst_error *error, rst_status status,
                                        const char *text) {
    rst_error first = *error;
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    assert_string_equal(error->message, first.message);
    assert_error(*error, status, text);
}
