/* Where a run finds the indices of its takes. */
#pragma once

#include "cpu/sys/machine.h"
#include "graph/backend.h"

/* The indices lie in C order, in an input or else in a temporary that a program of their own fills.
 */
typedef struct {
    const Node *take;
    const Node *integers;   /* with the same values as its indices, perhaps in a narrower type */
    int input;              /* or -1 */
    const Program *program; /* or NULL */
} IndexSource;

/* Sets `sources` to one for each of the job's takes. It is NULL if there is none, or if so many are
 * computed that planning them would be slow; a run then evaluates them one by one. */
bool index_sources_plan(const IndexSource **sources, const Job *job, const Machine *machine,
                        Arena *arena);
