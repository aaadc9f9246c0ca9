/* A job as tasks for the CPU. */
#pragma once

#include "cpu/machine.h"
#include "cpu/task.h"
#include "graph/backend.h"

/* Tasks that may run at once. Their tiles, weighed in bytes, lie end to end on one line, from which
 * threads take chunks. */
typedef struct {
    const Task *tasks;
    const int64_t *starts; /* of each task on that line, then its length */
    int64_t task_count, region_count;
    int64_t read, written; /* bytes, counting an element as often as it is read */
    bool streams;
    const Node *staged; /* NULL if the pass writes the outputs */
    const char *reason;
} CpuPass;

typedef struct {
    Program base;
    const Machine *machine;
    const CpuPass *passes;
    int pass_count;
} CpuProgram;

const Program *cpu_prepare(const Job *job, const Resources *resources, Arena *arena);
bool cpu_run(const Program *program, const Resources *resources, const Operands *operands,
             rst_error *error);

/* The threads that a pass uses when it is run from this one. */
int pass_threads(const CpuPass *pass, const Machine *machine, const Resources *resources);
