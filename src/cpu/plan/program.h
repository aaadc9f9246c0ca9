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

/* The most scratch that is spent on not repeating work. Larger jobs wait for memory instead. */
enum { MAX_REUSED = 8 << 20 };

const Program *program_plan(const Job *job, const Machine *machine, Arena *arena);

/* For one finished region, which may be of any job that has these nodes. */
const Program *program_plan_region(Region *region, const Job *job, Arena *arena);

/* For another schedule of a program's job, whose regions read the output only where they write it.
 */
const Program *program_plan_in_place(const Schedule *schedule, const CpuProgram *usual,
                                     Arena *arena);
