#pragma once

#include "mpi/schedule.h"

struct rst_mpi_plan {
    Arena arena; /* it lies in this */
    MPI_Comm communicator;
    MpiJob job; /* only its tensors */
    Schedule schedule;
};
