/* Lowering turns a job into strided copies. */
#pragma once

#include "graph/job.h"
#include "region/region.h"

/* Regions that may run in any order. Together they write each element of their targets once. */
typedef struct {
    RegionList regions;
    const Node *staged; /* the node that this pass puts into scratch; NULL for the outputs */
    const char *reason; /* for that, in words */
} Pass;

typedef struct {
    Pass *passes; /* in the order to run them: the outputs come last */
    int pass_count;
    int64_t scratch_bytes;
} Schedule;

bool lower(Schedule *schedule, const Job *job, Arena *arena);
