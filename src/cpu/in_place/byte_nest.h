/* A nest of single bytes, with loops of its own. Its offsets count from the input's data pointer.
 */
#pragma once

#include "cpu/plan/loops/nest.h"

/* With more loops, planning a copy could outgrow a copier's memory. */
enum { MAX_BYTE_NEST_RANK = 28 };

typedef struct {
    int64_t offset[2];
    int rank;
    Dim dims[MAX_BYTE_NEST_RANK + 2]; /* a phase may split a loop, and add one that counts 1 */
} ByteNest;

/* A nest in parts: each has all of the first `whole` loops, and `extent` indices of the next. */
typedef struct {
    int whole;
    int64_t extent;
} Partition;

static inline int64_t byte_nest_bytes(const ByteNest *nest) {
    return dims_items(nest->dims, nest->rank);
}

/* Makes the destination's strides positive and rising, and merges loops where it can. */
void byte_nest_normalize(ByteNest *nest);

/* With the layout of one end at both. */
ByteNest byte_nest_end(const ByteNest *nest, End end);

/* With its ends exchanged. */
ByteNest byte_nest_inverse(const ByteNest *nest);

/* Whether the destinations of two normalised nests differ at most in their offsets. */
bool byte_nests_are_congruent(const ByteNest *a, const ByteNest *b);

/* Whether the two ends have the same bytes, given that the destination has none twice. */
bool byte_nest_is_closed(const ByteNest *nest);

/* Keeps `count` indices of a loop, from `first` on. */
void byte_nest_crop(ByteNest *nest, int loop, int64_t first, int64_t count);

/* Into the largest parts of at most `bytes`, or else those of the first `whole` loops. The nest may
 * gain a loop that counts 1. */
Partition partition_nest(ByteNest *nest, int whole, int64_t bytes);

int64_t partition_count(Partition partition, const ByteNest *nest);
ByteNest partition_part(Partition partition, const ByteNest *nest, int64_t index);
