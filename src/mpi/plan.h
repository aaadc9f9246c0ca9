#pragma once

#include "mpi/channel.h"
#include "mpi/schedule/schedule.h"

struct rst_mpi_plan {
    Arena arena; /* it lies in this */
    Channel *channel;
    MpiJob job;
    ExchangePlan schedule;
};
