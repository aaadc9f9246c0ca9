/* Each of these makes a random graph, and puts it on trial. */
#pragma once

#include "support/trial.h"

void try_chain(int64_t length);
void try_short_chain(void);
void try_long_chain(void);

void try_matrix(void);
void try_cast_matrix(void);
void try_permutation(void);
void try_pixels(void);
void try_concat(void);
void try_split(void);
void try_pad(void);
void try_runs(void);
void try_planes(void);
void try_formula(void);
