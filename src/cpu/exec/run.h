/* Running a program. */
#pragma once

#include "cpu/plan/program.h"

/* The checked indices of one take, in C order. */
typedef struct {
    const uint8_t *data;
    int width;
    bool is_signed, has_negatives;
} IndexArray;

/* For a table as graph/indices.h makes it. */
static inline IndexArray resolved_indices(const int64_t *table) {
    return (IndexArray){(const uint8_t *)table, sizeof *table, true, false};
}

/* By the slot of each of the job's takes, of which there is at least one; or NULL. */
const IndexArray *index_arrays_find(const CpuProgram *program, const Resources *resources,
                                    Operands operands, Arena *arena);
void index_arrays_count_memory(const CpuProgram *program, int64_t *used);

bool program_run(const CpuProgram *program, const Resources *resources, const rst_tensor *inputs,
                 const rst_tensor *outputs, const IndexArray *indices, rst_error *error);

bool cpu_run(const Program *program, const Resources *resources, const Operands *operands,
             rst_error *error);
void cpu_count_memory(const Program *program, int64_t *used);

/* The threads that a pass uses when it is run from this one. */
int pass_threads(const CpuPass *pass, const Machine *machine, const Resources *resources);

/* Calls `work` up to `threads` times at once, in the caller's pool if there is one. */
void run_on_threads(const Resources *resources, int threads, void (*work)(void *), void *argument);
