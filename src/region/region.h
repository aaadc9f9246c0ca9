/* A region is a nest of loops, with some forms over it. A form is an affine function of the loop
 * indices, a base plus one stride for each loop: an address, or a coordinate in some node. */
#pragma once

#include "base/arena.h"

typedef struct {
    int64_t count;
    int64_t stride[]; /* for each form */
} Loop;

/* Form 0 is the byte offset in the destination. The coordinates follow while a region is lowered;
 * when it is done, the byte offset in the source takes their place. */
enum { FORM_DST, FORM_COORDINATES, FORM_SRC = FORM_COORDINATES };

/* Stands for the run's scratch memory, in place of the index of an output or an input. */
enum { SCRATCH = -1 };

/* What a region carries besides its loops, and hands on to its pieces. */
typedef struct {
    int pass;     /* that writes it */
    int dst, src; /* an output and an input, or SCRATCH */
    int swap;     /* reverse each run of this many bytes on the way; 0 for none */
    int64_t size; /* of an element, in bytes */
} Route;

typedef struct Region {
    struct Region *next;
    Route route;
    int loops, forms; /* loops go from the outermost, and count 2 or more once simplified */
    int size_class;
    int64_t cells[];
} Region;

static inline Loop *region_loop(const Region *region, int index) {
    return (Loop *)(region->cells + (ptrdiff_t)(index + 1) * (region->forms + 1));
}

/* The bases lie before loop 0, shaped like a loop, so that code can treat them as loop -1. */
static inline int64_t *region_base(const Region *region) {
    return region_loop(region, -1)->stride;
}

/* Recycles regions, so that lowering needs memory only for those alive at once. */
typedef struct {
    Arena *arena;
    Region *spare[16]; /* by size class */
} RegionPool;

/* Functions that return a region return NULL when out of memory. */

/* With all cells zero. */
Region *region_new(RegionPool *pool, Route route, int loops, int forms);

/* With the route, counts and destination of `model`, and `count` further forms that are zero. */
Region *region_like(RegionPool *pool, const Region *model, int count);

Region *region_clone(RegionPool *pool, const Region *region);
void region_release(RegionPool *pool, Region *region);

/* Keeps the first `count` indices of a loop, and returns the rest as a new region. */
Region *region_cut(RegionPool *pool, Region *region, int loop, int64_t count);

/* Replaces a loop by two, the inner of which counts `inner`, a divisor. Consumes `region`. */
Region *region_split(RegionPool *pool, Region *region, int loop, int64_t inner);

/* Drops loops that count 1, and merges neighbours where every form agrees. */
void region_simplify(Region *region);

/* The least and the greatest value of a form. */
void region_range(const Region *region, int form, int64_t *low, int64_t *high);

/* A stack of regions. */
typedef struct {
    Region *top;
    int64_t count;
} RegionList;

static inline void region_push(RegionList *list, Region *region) {
    region->next = list->top;
    list->top = region;
    list->count++;
}

static inline Region *region_pop(RegionList *list) {
    Region *region = list->top;
    if (region) {
        list->top = region->next;
        list->count--;
    }
    return region;
}

void region_release_all(RegionPool *pool, RegionList *list);
