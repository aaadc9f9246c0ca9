/* What must be equal on all ranks, in a form that they can compare. */
#pragma once

#include "mpi/schedule/job.h"

/* For each aspect of a job: a hash, and some words for people. */
enum { ASPECTS = 4 };
typedef struct {
    uint64_t hashes[ASPECTS];
    char texts[ASPECTS][160];
} Fingerprint;

void fingerprint_init(Fingerprint *print, const MpiJob *job);

/* `first` is that of rank 0. */
bool fingerprints_match(const Fingerprint *ours, const Fingerprint *first, rst_error *error);
