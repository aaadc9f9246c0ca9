/* An epilogue computes some values for the rows of a tile. Along a row, each source either has its
 * elements one after another or has just one. Bodies stage a source that is not like that, in the
 * destination's order but in its own type, so every shuffle serves casts and arithmetic too. They
 * likewise deal out results that do not follow each other in the destination. */
#pragma once

#include "cpu/plan/epilogue/values.h"
#include "cpu/plan/loops/group.h"

enum {
    CHUNK_BYTES = 4 << 10,      /* the most that one value takes, between one step and the next */
    EPILOGUE_BYTES = 16 << 10,  /* for all of them */
    MAX_LOOKED_UP_SIZE = 8,     /* of a result */
    MAX_SLOTS = 2 * MAX_VALUES, /* any value may be repeated */
};

/* Computes one value. Its numbers are those of values, for each of which a run has a pointer. */
typedef struct {
    union {
        StepKernel *step;
        SelectKernel *select;
    };
    int kind, size; /* of its value */
    int result, operands[MAX_STEP_OPERANDS];
    int place; /* of its result in the scratch, unless that goes straight to a port */

    /* If not NULL, this does the work of `chained` instructions from here on, in registers. */
    const Chain *chain;
    int chained;
    int spacing; /* of its first operand, if that is picked from pixels; otherwise 0 */
} Instruction;

typedef struct {
    ValueList list;
    int row_rank;    /* the loops that make a row, at the least */
    int64_t spacing; /* of the bytes that chains pick from the pixels of some sources, or 0 */

    /* Those for values that are the same all along a row come first. */
    const Instruction *instructions;
    int uniform_count, count;
    const Instruction *last_chain; /* that ends them, or NULL */
    int64_t chunk;                 /* the most elements at a time */
    int64_t work;     /* the bytes that it reports to the prefetcher, for each element */
    bool is_one_call; /* of a kernel, from the sources to its one result */
    bool is_slow;     /* it divides */
    bool is_slowest;  /* in float64, which takes longer than a lookup */
} Epilogue;

/* A port in one tile. */
typedef struct {
    int anchor, value;
    int64_t offset, step;   /* the second is along a row */
    const int64_t *pitches; /* for each of the other loops */
    bool is_computed_there; /* for a result: its instruction writes it, and no copy is needed */
} RowPort;

typedef struct {
    const RowPort *ports; /* the results, then the sources */
    int64_t length;       /* of a row */
    const int64_t *counts;
    int rank;
    /* If not NULL, the results depend on just this port's byte within a row. They are computed for
     * each value of it, and then looked up. */
    const RowPort *looked_up;
} EpilogueRows;

/* What an epilogue's rows depend on. */
typedef struct {
    const int64_t *extents; /* of a tile, in the last `rank` loops; NULL if that is not known yet */
    int rank;
    int walked;          /* which of those loops leads from tile to tile, or -1 */
    bool stages_first;   /* its first source, in any case */
    bool stages_results; /* in any case */
    bool is_drained;     /* its one result goes to the workspace anyway, and lies packed there */
} RowSetting;

/* Chooses its rows and what to stage, and then its instructions. It may be planned again. */
bool epilogue_plan(Epilogue *epilogue, const RowSetting *setting, const Planner *planner);

/* The elements that it computes for one index of its last `rank` loops. */
int64_t epilogue_items(const Epilogue *epilogue, int rank);

/* For rows that are chosen. */
bool instructions_plan(Epilogue *epilogue, const Planner *planner);

/* From the nests of a tile's ports, in their order, as they are once they have been staged. */
bool epilogue_rows_plan(EpilogueRows *rows, const Epilogue *epilogue, const LoopNest *nests,
                        Arena *arena);
