/* Lowering turns a job into strided copies. */
#pragma once

#include "base/numbers/dtype.h"
#include "graph/job.h"
#include "region/region.h"

enum { NO_TERM = -1 };

/* Either a step, or a read: a region with one source and no steps, whose loops and destination are
 * those of the whole, and whose `size` is the source's. */
typedef struct {
    Region *read;
    const Node *step;
    /* Earlier terms. A step with a table, but with no second term, takes the table's first value.
     */
    int operands[MAX_STEP_OPERANDS];
} Term;

/* What a region with several sources writes: its last term. */
typedef struct Formula {
    const Term *terms;
    int count;
} Formula;

/* Regions that may run in any order. Together they write each element of their targets once. */
typedef struct {
    RegionList regions;
    const Node *staged;    /* the node that this pass puts into scratch; NULL for the outputs */
    const char *reason;    /* for that, in words */
    int64_t offset, bytes; /* of what it writes in scratch */
} Pass;

typedef struct {
    Pass *passes; /* in the order to run them: the outputs come last */
    int pass_count;
    int64_t scratch_bytes;
} Schedule;

/* Finishes the regions that wait for an input. They have a coordinate for each of its axes. */
struct Lowering;
typedef struct InputReader {
    bool (*read)(struct InputReader *reader, struct Lowering *lowering, const Node *input);
    const int64_t *const *indices; /* as in Operands */
    int64_t max_regions; /* that a node may make before it is staged; 0 for the usual limits */
} InputReader;

typedef struct {
    int64_t low, high;
} Span;

/* As region_range. But with a reader, a take's loop runs over only the indices that it meets. */
Span form_span(const Region *region, int form, const InputReader *reader);

/* A node that takes work, and whose elements are each read several times, is staged if it has at
 * most `max_reused` bytes. */
bool lower(Schedule *schedule, const Job *job, int64_t max_reused, Arena *arena);

/* The bytes in an element of the one source. */
static inline int64_t route_source_size(const Route *route) {
    return route->steps ? dtype_size(step_operand_type(route->steps->node)) : route->size;
}

/* For people: the name of a region's source or destination. */
Phrase buffer_text(const Job *job, int buffer, bool is_source);

/* Ends the line about a pass. */
void explain_staging(const Node *staged, const char *reason, Text *text);
