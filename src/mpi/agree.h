/* Failing together. */
#pragma once

#include "base/error.h"
#include "restride_mpi.h"

/* Whether a call to MPI that gave `code` worked. */
bool mpi_check(int code, const char *call, rst_error *error);

/* Collective. If any rank has an error, all get that of the lowest, and false. It is said to be
 * that rank's unless every rank has one. */
bool agree(MPI_Comm communicator, rst_error *error);
