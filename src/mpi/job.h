/* What one rank was asked for, checked, and in a form that all ranks can compare. */
#pragma once

#include "base/text.h"
#include "mpi/pieces.h"
#include "restride_mpi.h"

/* An input or an output. */
typedef struct {
    const Node *global; /* only while planning */
    int64_t place;      /* of its box among those of a rank */
    rst_tensor local;   /* with strides, without data */
    int64_t low, high;  /* the bytes that it spans, from its data; equal if it is empty */
} Spread;

typedef struct {
    Spread *tensors; /* the inputs, then the outputs */
    int input_count, tensor_count;
    PieceList pieces;
    int64_t *boxes; /* this rank's, end to end */
    int64_t box_words;
    int64_t buffer_bytes, threads;
} MpiJob;

/* What the runs need goes into `kept`. */
bool job_init(MpiJob *job, const rst_value *outputs, int64_t count, const rst_mpi_box *held,
              const rst_mpi_box *wanted, const rst_mpi_options *options, Arena *kept, Arena *arena);

/* "input 0", for a message. */
Phrase job_tensor_text(const MpiJob *job, int tensor);

/* What must be equal on all ranks, by aspect: a hash, and some words for people. */
enum { ASPECTS = 4 };
typedef struct {
    uint64_t hashes[ASPECTS];
    char texts[ASPECTS][160];
} Fingerprint;

void job_fingerprint(Fingerprint *print, const MpiJob *job);
bool fingerprints_match(const Fingerprint *ours, const Fingerprint *first, rst_error *error);
