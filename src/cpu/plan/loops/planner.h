/* What planning has to go by. It sees no data, starts no thread and makes no system call. */
#pragma once

#include "base/arena.h"
#include "cpu/sys/machine.h"

/* The last-level cache and memory share out lines among their parts by low bits of the address. At
 * a stride that is a multiple of this, all lines go to the same part. */
enum { CRITICAL_STRIDE = 512 };

/* Where the data of a pass is expected to lie, given how much there is. */
typedef enum { IN_NEAR_CACHE, IN_LAST_CACHE, IN_MEMORY } CacheLevel;

typedef struct {
    const Machine *machine;
    Arena *arena;
    int64_t traffic; /* the bytes that the pass reads and writes */
    CacheLevel distance;
    bool is_in_place; /* a source may be the destination, so it must be staged */
    bool is_frugal;   /* tables must be few and short, or the arena would outgrow its seed */
} Planner;
