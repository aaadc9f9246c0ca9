/* Which rank answers for each element of a tensor. Every rank works out the same. */
#pragma once

#include "mpi/schedule/job.h"

/* The ranks that have one box, and the parts of it that no earlier box has. */
typedef struct {
    const int64_t *ranks; /* rising */
    int64_t rank_count;
    int64_t first_part, part_count;
} Holding;

typedef struct {
    const Holding **holdings; /* by rank; NULL for an empty box */
    const int64_t *parts;     /* boxes */
} Cover;

/* Fails if the boxes leave a hole. */
bool cover_init(Cover *cover, const MpiJob *job, int tensor, World world, Arena *arena);

/* The one of a holding's ranks from which `receiver` gets it: itself if it can. */
int holding_sender(const Holding *holding, int receiver);
