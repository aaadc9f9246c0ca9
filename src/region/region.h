/* A region is a nest of loops, with some forms over it. A form is an affine function of the loop
 * indices, a base plus one stride for each loop: an address, or a coordinate in some node. */
#pragma once

#include "base/arena.h"

typedef struct {
    int64_t count;
    int64_t stride[]; /* for each form */
} Loop;

/* Form 0 is the byte offset in the destination. Then come the offsets in some tables. The
 * coordinates follow while a region is lowered; when it is done, the byte offset in the source
 * takes their place. lower/branches.h has what a region with several sources adds. */
enum { FORM_DST, FORM_TABLES };

/* For a region with one source, and the first two also for each source of a region with several. */
enum { MAX_TABLES = 4, MAX_LOOKUPS = 3, MAX_STEPS = 32 };

/* For a region with several sources, as a whole. Its tables count among its reads. */
enum { MAX_FORMULA_READS = 32, MAX_FORMULA_LOOKUPS = 16, MAX_FORMULA_STEPS = 128 };

/* Stands for the run's scratch memory, in place of the index of an output or an input. Numbers
 * below it stand for constant nodes. */
enum { SCRATCH = -1 };

static inline int constant_buffer(int node_id) {
    return SCRATCH - 1 - node_id;
}

static inline int constant_node_id(int buffer) {
    return SCRATCH - 1 - buffer;
}

/* A step or a take that a region went through. Pieces of a region share their lists. */
typedef struct Visit {
    const struct Visit *next;
    const struct rst_node *node;
    int form; /* that holds the offset in the node's table; 0 if that is always 0 */
    int term,
        first_operand; /* of a step: the numbers of its result, and of its operands in a row */
} Visit;

/* What a region carries besides its loops, and hands on to its pieces. */
typedef struct {
    int pass;     /* that writes it */
    int producer; /* if it reads scratch: the place in the schedule of the pass that wrote that */
    int dst, src; /* an output and an input, or as above */
    int64_t size; /* of an element in the destination, in bytes */
    int tables, step_count;
    const Visit *steps; /* in the order to apply them */

    /* The first loops are not run: a take's indices set them, so they cannot be divided. Only the
     * source moves along them. */
    int lookups;
    const Visit *takes; /* for each of those loops, from the last */

    int term, term_count; /* the first is the number of the value that it is looking for */
    int parked;           /* the forms that hold the coordinates of its branches */
    const struct Branch *branches;
    const struct Read *reads;
    const struct Formula *formula; /* once it is done, if it has several sources */
} Route;

typedef struct Region {
    struct Region *next;
    Route route;
    int loops, forms; /* loops go from the outermost; once simplified, those run count 2 or more */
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

static inline size_t region_cell_bytes(int loops, int forms) {
    return (size_t)(loops + 1) * (size_t)(forms + 1) * sizeof(int64_t);
}

/* The first coordinate, or the source of a finished region. */
static inline int region_source_form(const Region *region) {
    return FORM_TABLES + region->route.tables + region->route.parked;
}

/* The elements that it writes. */
int64_t region_elements(const Region *region);

/* Recycles regions, so that lowering needs memory only for those alive at once. */
typedef struct {
    Arena *arena;
    Region *spare[16]; /* by size class */
} RegionPool;

/* Functions that return a region return NULL when out of memory. */

/* With all cells zero. */
Region *region_new(RegionPool *pool, Route route, int loops, int forms);

/* With the route and counts of `model`, its forms before the source, and `count` further forms that
 * are zero. */
Region *region_like(RegionPool *pool, const Region *model, int count);

/* Inserts a loop that counts `count` and moves nothing, or a form that is zero. Consume `region`.
 */
Region *region_add_loop(RegionPool *pool, Region *region, int loop, int64_t count);
Region *region_add_form(RegionPool *pool, Region *region, int form);

/* These two work in place, on the last `count` forms. The first moves them to `form`. */
void region_move_forms(Region *region, int count, int form);
void region_drop_forms(Region *region, int count);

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
