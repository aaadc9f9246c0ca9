/* An epilogue applies a nest's steps to the rows of one tile. It reads them where the bodies staged
 * them, in the destination's order but in the source's type, so that every shuffle serves casts and
 * arithmetic too. Long rows that need no shuffle are read from the source itself. */
#pragma once

#include "cpu/plan/nest.h"
#include "cpu/plan/planner.h"

enum { CHUNK_BYTES = 4 << 10 }; /* of the widest type, between one step and the next */

typedef enum {
    SAME,     /* a step's constant is one value along a row */
    IN_ORDER, /* its values follow each other in its table */
    SPREAD,   /* they must be laid out for each chunk */
} Variation;

typedef struct {
    const Visit *visit; /* the last, if the kernel does several */
    StepKernel *kernel;
    Variation variation;
    uint8_t bounds[2 * sizeof(int64_t)]; /* of a clip, */
    bool is_clip;                        /* which is both its steps */
} Step;

typedef struct {
    LoopNest nest;
    int row_rank;   /* a row is the nest's first loops, and is cut into chunks along the last */
    int64_t period; /* the elements in the others */
    int64_t chunk;  /* the most indices of the last at a time */
    const Step *steps;
    int step_count;
    bool varies;     /* some constant does, along a row */
    bool is_uniform; /* all of a row comes out the same, as in a pad */
    bool is_chain;   /* one kernel does all the steps, in registers */
    Chain chain;     /* without its links */
    int first_link;  /* among the steps */
} Epilogue;

/* Whether the steps would make a chain. */
bool steps_are_chain(const Visit *steps, const Kernels *kernels);

/* Whether a nest's rows can be read from its source. */
bool epilogue_reads_source(const LoopNest *nest);

/* For a tile that is to be staged: the loop that should lie innermost there, or -1 for the usual.
 */
int epilogue_row_loop(const LoopNest *tile);

/* Uses up the nest. */
const Epilogue *epilogue_plan(LoopNest *nest, const Planner *planner);
