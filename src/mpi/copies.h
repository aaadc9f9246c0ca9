/* The core's plans for packing, unpacking and what stays on a rank. Among thousands of peers there
 * are few shapes, so each is planned once. */
#pragma once

#include "mpi/pieces.h"

/* A strided copy through some hops. */
typedef struct {
    int rank;
    rst_dtype dtype; /* of the source */
    const Hop *first_hop, *stop_hop;
    const int64_t *shape, *from, *to; /* the last two are strides */
} Shape;

typedef struct {
    struct Entry **buckets;
    int64_t threads;
    Arena *arena;
} Copies;

bool copies_init(Copies *copies, int64_t threads, Arena *arena);

/* NULL on failure. */
const rst_plan *copies_find(Copies *copies, const Shape *shape);

/* Before the arena. All zero is ignored. */
void copies_free(Copies *copies);
