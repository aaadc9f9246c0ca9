/* Running a job whose output has the very bytes of its input, without a copy of either. Phases move
 * the elements, and a last pass applies the steps where they then lie. */
#pragma once

#include "cpu/in_place/copier.h"

typedef struct {
    int input;
    int64_t origin; /* of the output's data pointer, from that input's */
    PhaseList phases;
    const Program *steps; /* from the output to itself; or NULL */
    int threads;          /* for the phases; each takes a copier and a buffer */
    const char *obstacle; /* in words, if there is no plan */
} InPlacePlan;

/* False if the memory runs out, which sets an error, or else if there is an obstacle. */
bool in_place_plan(InPlacePlan *plan, const CpuProgram *program, const Resources *resources,
                   Arena *arena);

/* For the nodes of a chain, from its result to its input. The program's one input is the output.
 * NULL without an error if the steps would take several passes. */
const Program *in_place_steps(const CpuProgram *program, const Node *const *chain, int length,
                              Arena *arena);

static inline int64_t in_place_scratch(const InPlacePlan *plan) {
    return plan->phases.count ? plan->threads * ((int64_t)sizeof(UnitCopier) + plan->phases.buffer)
                              : 0;
}

/* For a job that is no such chain: an input that the output may be, since each of its elements is
 * read only where it is written; or -1. */
int update_input(const CpuProgram *program, Arena *arena);

/* False without an error, and before any write, unless only such inputs overlap the output. */
bool update_run(const CpuProgram *program, const Resources *resources, const Operands *operands,
                Arena *arena);

/* As Backend.run_in_place. */
bool cpu_run_in_place(const Program *program, const Resources *resources, const Operands *operands,
                      Arena *arena);

void in_place_explain(const CpuProgram *program, const Resources *resources, Text *text);
