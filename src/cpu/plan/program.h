/* A job as tasks for the CPU. */
#pragma once

#include "cpu/plan/indices.h"
#include "cpu/plan/task.h"

/* Tasks that may run at once. Their panels, weighed in bytes, lie end to end on one line, from
 * which threads take chunks. */
typedef struct {
    const Task *tasks;
    const int64_t *starts; /* of each task on that line, then its length */
    int64_t task_count, region_count;
    int64_t read, written; /* bytes */
    bool streams;
    const Node *staged; /* NULL if the pass writes the outputs */
    const char *reason;
} CpuPass;

typedef struct {
    Program base;
    const Machine *machine;
    const CpuPass *passes;
    int pass_count;
    const IndexSource *index_sources; /* or NULL */
} CpuProgram;

const Program *program_plan(const Job *job, const Machine *machine, Arena *arena);

/* For a chain that has steps and keeps the size of its elements: only those steps, for elements
 * that have been moved to the output already. Its one input is that output. NULL without an error
 * if the job takes several passes. */
const Program *program_plan_steps(const Job *job, const Machine *machine, Arena *arena);
