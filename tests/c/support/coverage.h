/* Counts what the CPU's plans were made of, so that a test can tell which paths it took. */
#pragma once

#include "cpu/plan/program.h"
#include "support/support.h"

enum { NO_BODY = BODY_KINDS };

typedef struct {
    /* Tiles, by body, by whether an epilogue follows, and by their task's modes. */
    int tiles[BODY_KINDS + 1][2][STORE_MODES][PREFETCH_MODES];

    int scratch_passes, threaded_passes;
    int shapes[MAX_SHAPES], panels_of_tiles, long_micropanels;
    int shared[2], own_loops[2], hulls_with_steps;  /* groups, the first two by their shared end */
    int walks, diagonals, strided, members_as_side; /* transposes */
    int streamed_rows[BODY_KINDS],
        streamed_columns[2];           /* the second by whether they are lined up */
    int joined_columns, touching_rows; /* of streamed transposes */
    int chains, picks, uniform_rows, repeats, rare_loads, tabulated;
    int several_epilogues, several_results, staged_results;
    int other_sources[2]; /* that are read where they lie, by whether they are uniform */
} Coverage;

extern Coverage coverage;

/* For a plan of the CPU's back end that is about to be run whole. */
void coverage_add(const rst_plan *plan);

/* The tiles that had a body, whatever else was chosen. */
int bodies_covered(BodyKind kind);

/* Makes these choices for the planner in the trials that follow. UNFORCED leaves one to chance. */
void force_choices(int body, int store, int prefetch);

/* Picks an instruction set, thresholds, tuning and forced choices at random. */
void pretend_anything(void);

/* Lowers the machine's thresholds, so that a small tensor is treated as a large one. */
void pretend_large(void);
void stop_pretending(void);
