/* The duplicate of a caller's communicator through which plans talk. MPICH has only some 2,000
 * communicators, so the plans of one share a channel, unless threads could run them at once. */
#pragma once

#include "base/error.h"
#include "restride_mpi.h"

typedef struct Channel {
    MPI_Comm communicator; /* its calls return their errors */
    int64_t users;
    uintptr_t number;     /* from 1 if it is shared, and otherwise 0 */
    struct Channel *next; /* among the shared ones */
} Channel;

/* Collective. Gives NULL on all ranks or on none. The channel may outlive `communicator`. */
Channel *channel_open(MPI_Comm communicator, rst_error *error);

/* Once for each channel_open. NULL is ignored. */
void channel_close(Channel *channel);
