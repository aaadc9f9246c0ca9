/* Whether strided views share a byte. The question is NP-complete, so the search is bounded: for
 * strides that defeat it, which slicing and transposing do not make, the answer is yes. */
#pragma once

#include "base/layouts/layout.h"

/* A layout at an address, in its simplest form: the byte `low` and every byte reached from it by
 * at most `last` steps of each term. */
typedef struct {
    uintptr_t low;
    int count;
    struct FootprintTerm {
        int64_t step, last;
    } terms[2 * (RST_MAX_RANK + 1)]; /* by falling step, each step once; room for two views */
} Footprint;

/* Of a layout that is not empty. */
void footprint_init(Footprint *footprint, const Layout *layout, const void *data);

bool footprints_overlap(const Footprint *a, const Footprint *b);

/* Widens the contiguous runs of `hull` to take in `next`, which starts no lower. Returns false, and
 * changes nothing, unless the runs of the two lie in the same pattern. */
bool footprint_absorb(Footprint *hull, const Footprint *next);

bool layout_overlaps_itself(const Layout *layout);
