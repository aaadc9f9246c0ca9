/* The indices of a take, as a table of int64 in C order in which all are in range and none is
 * negative. Such a copy is made before the first write, so a caller that changes its indices
 * meanwhile cannot cause a read out of bounds. The CPU needs none: see kernels/indices.h. */
#pragma once

#include "graph/evaluate.h"
#include "graph/job.h"

/* Refuses an index that is out of range. */
bool index_check(int64_t index, int64_t position, const Take *take, int64_t extent,
                 rst_error *error);

/* Fills `table` from `count` integers of a native type that may lie at its start. */
bool indices_resolve(int64_t *table, const uint8_t *integers, rst_dtype dtype, int64_t count,
                     const Take *take, int64_t extent, rst_error *error);

/* Sets `operands->indices` for the job's takes, in `arena`. */
bool indices_read(Operands *operands, const Job *job, Arena *arena);
void indices_count_memory(const Job *job, int64_t *used);

/* Of a job with at least one take. */
static inline int job_slot_count(const Job *job) {
    return job->takes[job->take_count - 1]->take.slot + 1;
}

/* Writes resolved indices as 32 bits each, for an axis that is no longer than those can count. */
void indices_narrow(uint8_t *narrow, const int64_t *table, int64_t count);
