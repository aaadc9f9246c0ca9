/* An attribute of the caller's communicator has the number of its channel. A pointer would have to
 * be deleted with the last plan, which MPI does not allow for if that plan is itself freed by the
 * callback of another attribute. A number may stay behind, and needs no callback of ours. */
#include "mpi/channel.h"

#include <stdlib.h>

#include "mpi/agree.h"

/* Unused under MPI_THREAD_MULTIPLE. At the other levels, one thread at a time calls the library. */
static struct {
    Channel *first;
    uintptr_t last_number;
    int key;
} shared = {.key = MPI_KEYVAL_INVALID};

static Channel *find_shared(MPI_Comm communicator) {
    void *number;
    int has_number = 0;
    if (shared.first)
        MPI_Comm_get_attr(communicator, shared.key, &number, &has_number);
    Channel *channel = has_number ? shared.first : NULL;
    while (channel && channel->number != (uintptr_t)number)
        channel = channel->next;
    return channel;
}

static bool share(Channel *channel, MPI_Comm communicator, rst_error *error) {
    if (shared.key == MPI_KEYVAL_INVALID &&
        !mpi_check(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN,
                                          &shared.key, NULL),
                   "MPI_Comm_create_keyval", error))
        return false;
    channel->number = ++shared.last_number;
    channel->next = shared.first;
    shared.first = channel;
    void *number = (void *)channel->number; /* NOLINT(performance-no-int-to-ptr) */
    return mpi_check(MPI_Comm_set_attr(communicator, shared.key, number), "MPI_Comm_set_attr",
                     error);
}

static void unshare(const Channel *channel) {
    Channel **link = &shared.first;
    while (*link != channel)
        link = &(*link)->next;
    *link = channel->next;
}

/* The duplicate inherits the error handler. Open MPI reports the lack of one as an internal error,
 * so the message has to name the cause. */
static Channel *duplicate(MPI_Comm communicator, rst_error *error) {
    MPI_Comm own;
    if (!mpi_check(MPI_Comm_dup(communicator, &own), "MPI_Comm_dup", error)) {
        rst_error cause = *error;
        error_set(error, cause.status,
                  "%s; MPI seems to have no communicator left, so free some, or the plans that "
                  "hold them",
                  cause.message);
        return NULL;
    }
    Channel *channel = malloc(sizeof *channel);
    if (channel) {
        *channel = (Channel){.communicator = own, .users = 1};
    } else {
        error_set(error, RST_ERROR_MEMORY, "out of memory: could not allocate %zu bytes",
                  sizeof *channel);
        MPI_Comm_free(&own);
    }
    return channel;
}

/* Ranks may differ in their level of threads, and one may have freed its last plan before another
 * has. A new channel replaces the old one on all, so if all find one, it is the same. */
static Channel *find_or_make(MPI_Comm communicator, rst_error *error) {
    enum { IS_FOUND, MAY_SHARE };
    int level;
    MPI_Query_thread(&level);
    Channel *channel = find_shared(communicator);
    int on_all[] = {[IS_FOUND] = channel != NULL, [MAY_SHARE] = level != MPI_THREAD_MULTIPLE};
    if (!mpi_check(MPI_Allreduce(MPI_IN_PLACE, on_all, 2, MPI_INT, MPI_MIN, communicator),
                   "MPI_Allreduce", error))
        return NULL;
    if (channel && on_all[IS_FOUND]) {
        channel->users++;
        return channel;
    }
    channel = duplicate(communicator, error);
    if (channel && on_all[MAY_SHARE])
        share(channel, communicator, error);
    if (agree(communicator, error))
        return channel;
    channel_close(channel);
    return NULL;
}

/* A failure to duplicate goes to the handler of the caller's communicator, which aborts. */
Channel *channel_open(MPI_Comm communicator, rst_error *error) {
    MPI_Errhandler theirs;
    if (!mpi_check(MPI_Comm_get_errhandler(communicator, &theirs), "MPI_Comm_get_errhandler",
                   error))
        return NULL;
    MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN);
    Channel *channel = find_or_make(communicator, error);
    MPI_Comm_set_errhandler(communicator, theirs);
    MPI_Errhandler_free(&theirs);
    return channel;
}

void channel_close(Channel *channel) {
    if (!channel || --channel->users)
        return;
    if (channel->number)
        unshare(channel);
    int finished;
    MPI_Finalized(&finished);
    if (!finished)
        MPI_Comm_free(&channel->communicator);
    free(channel);
}
