/* Running a program on tensors that may overlap. */
#pragma once

#include "graph/backend.h"

/* What a call that plans for itself takes from the stack before it allocates. A copy must not
 * allocate. Together with the CPU's workspace, each must fit the stack that restride.h promises. */
typedef int64_t WindowSeed[2 << 10], CopySeed[7 << 9];

/* The tensors have the layouts of the program's job. */
bool execute(const Program *program, const Resources *resources, const rst_tensor *inputs,
             const rst_tensor *outputs, rst_error *error);

/* The most that this takes from a bump allocator, or -1 on failure. The back end has
 * `count_memory`. */
int64_t execute_memory(const Program *program, const Resources *resources, bool may_overlap,
                       rst_error *error);

/* A program that copies between two layouts of one shape and type, or NULL. */
const Program *prepare_copy(const Backend *backend, const Resources *resources, const Layout *dst,
                            const Layout *src, Arena *arena);
