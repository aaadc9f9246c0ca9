/* Running a program. */
#pragma once

#include "cpu/plan/program.h"

bool cpu_run(const Program *program, const Resources *resources, const Operands *operands,
             rst_error *error);

/* The threads that a pass uses when it is run from this one. */
int pass_threads(const CpuPass *pass, const Machine *machine, const Resources *resources);
