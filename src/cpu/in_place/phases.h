/* Moving a tensor's bytes about within its own memory, in phases. A phase is made of units, which
 * touch different bytes and so may run in any order. A unit is some ordinary copies, to and from a
 * small buffer. */
#pragma once

#include "cpu/in_place/byte_nest.h"
#include "cpu/sys/machine.h"

typedef enum {
    PHASE_SLABS,  /* each unit goes into the buffer, and comes back in another order */
    PHASE_SWAP,   /* the two ends of the nest, which lie apart, change places */
    PHASE_SQUARE, /* two loops of one count change places; a unit is a row of blocks */
    PHASE_ROLL,

    /* For these a unit is a dense matrix, and the nest only leads from one to the next. */
    PHASE_CYCLES, /* transposes long elements along the cycles of the permutation */
    PHASE_CUT,    /* takes the last columns out of the rows, and puts their transpose after them */
    PHASE_JOIN,   /* undoes that */
    PHASE_KINDS,
} PhaseKind;

typedef struct {
    PhaseKind kind;
    ByteNest nest;
    Partition units;
    int64_t buffer; /* the bytes that a unit needs */
    int loop;       /* that is rolled, or that changes places with the one that units cut */
    int64_t first;  /* the index that is rolled to 0, or the first of the last columns */
    int64_t rows, columns, size; /* of a matrix */
} Phase;

typedef struct {
    Arena *arena;
    int64_t budget; /* the most for one buffer */
    int64_t chunk;  /* the bytes that are best copied at a time, to stay in the cache */
    Phase *items;
    int count;
    int64_t buffer; /* the largest of any phase */
} PhaseList;

/* These take a closed nest. They fail with an error if the memory runs out, and without one if it
 * cannot be done in place. */

/* Adds the phases that copy the source to the destination. */
bool phases_add_copy(PhaseList *phases, ByteNest nest);

/* Adds the phase that rolls one loop of the source. */
bool phases_add_roll(PhaseList *phases, ByteNest nest, int loop, int64_t first);
