/* The programs that pack, unpack and move what stays on a rank. Among thousands of peers there are
 * few shapes, so each is planned once. */
#pragma once

#include "graph/backend.h"
#include "region/region.h"

typedef struct {
    struct CachedCopy **buckets;
    const Job *job;
    Arena *arena;
} CopyCache;

bool copies_init(CopyCache *copies, const Job *job, Arena *arena);

/* For a finished region from input 0 to output 0, of which only the first `route.step_count` steps
 * count. NULL on failure. */
const Program *copies_find(CopyCache *copies, const Region *region);
