/* A loop nest: a region with its loops in the destination's order, innermost first. */
#pragma once

#include <stddef.h>

#include "base/arith.h"
#include "lower/lower.h"

/* The operands of a nest are its two ends, and then the tables of its steps and takes. */
typedef enum { DST, SRC } End;
enum { FIRST_TABLE = 2, OPERANDS = FIRST_TABLE + MAX_TABLES };

static inline End other_end(End end) {
    return end == DST ? SRC : DST;
}

/* For a visit that has a form. */
static inline size_t visit_operand(const Visit *visit) {
    return (size_t)visit->form - FORM_TABLES + FIRST_TABLE;
}

typedef struct {
    int64_t count;
    int64_t stride[OPERANDS]; /* in bytes; in the table of a take, in indices */
} Dim;

/* Fewer than 63 loops can count 2 or more; a few that count 1 may join them. */
enum { MAX_DIMS = RST_MAX_RANK + 4 };

/* The anchor that is the workspace, and no tensor. */
enum { STAGING = 0 };

/* A nest has an anchor for each end, and then the first of one for each table of its takes. */
enum { TABLE_ANCHORS = FIRST_TABLE };

typedef struct {
    const Region *region; /* that it is part of */
    const Visit *steps;   /* that are yet to be applied */
    int64_t size;         /* of an element in the destination */
    int64_t offset[OPERANDS];
    Dim *dims;
    int rank;            /* at least 1 */
    uint16_t anchor[3];  /* which of a tile's pointers each offset is added to */
    uint8_t source_size; /* of an element, if it has steps */
} LoopNest;

/* If `absorbs`, steps that only move bytes become loops, or vanish. The nest is normalised. Of
 * several sources, it has the one that its tiles must suit the most, and loops that suit them all.
 */
bool nest_init(LoopNest *nest, const Region *region, bool absorbs, Arena *arena);

/* Splits its loops wherever those of `other` end. Both must be normalised from the same loops. */
bool nest_refine(LoopNest *nest, const LoopNest *other, Arena *arena);

/* A copy with loops of its own. Its last `rank` loops count `extents`. If `drops`, those after the
 * first are left out if they count 1. */
bool nest_crop(LoopNest *part, const LoopNest *nest, const int64_t *extents, int rank, bool drops,
               Arena *arena);

/* A copy with no tables and no takes, whose source is one of the nest's operands and lies in `src`.
 */
bool nest_simple_copy(LoopNest *copy, const LoopNest *nest, size_t operand, int src, Arena *arena);

/* Makes the destination's strides positive and rising, and merges loops where it can. */
void nest_normalize(LoopNest *nest);

/* For a nest without steps. Makes each element all the bytes that lie together at both ends, or
 * single bytes if those are more than `longest`. */
void nest_fold(LoopNest *nest, int64_t longest);

/* For a nest with one source. It then only moves the elements of that. */
void nest_drop_steps(LoopNest *nest);

/* The bytes from the first element on that follow each other in the destination. */
int64_t nest_destination_run(const LoopNest *nest);

bool nests_have_same_strides(const LoopNest *a, const LoopNest *b);

static inline int nest_buffer(const LoopNest *nest, End end) {
    return end == DST ? nest->region->route.dst : nest->region->route.src;
}

static inline int64_t nest_element_size(const LoopNest *nest, End end) {
    return end == SRC && nest->steps ? nest->source_size : nest->size;
}

/* Of its source, without those that a loop only repeats. */
int64_t nest_bytes_read(const LoopNest *nest);

/* The elements that it reads for each that it writes, and their bytes. */
int nest_reads(const LoopNest *nest, int64_t *bytes);

/* ---- Loops ---- */

static inline int64_t dims_items(const Dim *dims, int rank) {
    int64_t items = 1;
    for (int i = 0; i < rank; i++)
        items *= dims[i].count;
    return items;
}

static inline int64_t dims_offset(const Dim *dims, int rank, const int64_t *index, size_t operand) {
    int64_t offset = 0;
    for (int i = 0; i < rank; i++)
        offset += index[i] * dims[i].stride[operand];
    return offset;
}

/* A loop of `count` whose strides are `factor` times those of `dim`. */
Dim dim_scaled(const Dim *dim, int64_t count, int64_t factor);

/* Walks a loop backwards, from what was its last index. */
void dim_reverse(Dim *dim, int64_t offset[OPERANDS]);

/* A source that does not move is near enough in any order. */
static inline int64_t dim_least_stride(const Dim *dim) {
    return dim->stride[SRC] ? min64(dim->stride[DST], abs64(dim->stride[SRC])) : dim->stride[DST];
}

/* Whether the lines that a loop reads stay in the L1 cache until the next row wants them. */
bool dim_stays_near(const Dim *dim);

bool dim_moves_in_tables(const Dim *dim);

/* Moves a loop to an earlier place. */
void dims_promote(Dim *dims, int from, int to);

/* The loops by rising distance at one end. One that does not move there comes last. */
void dims_order(uint8_t *order, const Dim *dims, int rank, End end);

/* The first of them in the source that is outside the set `taken`, or -1. */
int nearest_in_source(const Dim *dims, int rank, uint64_t taken);

/* Where the first `count` items lie at one end. The last loop goes on for as long as that takes. */
void dims_offsets(ptrdiff_t *offsets, int64_t count, const Dim *dims, int rank, End end);

/* Visits each item of some loops, of which there may be none. */
typedef struct {
    int64_t offset[2], index[MAX_DIMS];
} LoopCursor;

static inline void cursor_start(LoopCursor *cursor, int rank) {
    cursor->offset[DST] = cursor->offset[SRC] = cursor->index[0] = 0;
    for (volatile int i = 1; i < rank; i++) /* a call to memset would cost more */
        cursor->index[i] = 0;
}

/* False after the last item. */
static inline bool cursor_step(LoopCursor *cursor, const Dim *dims, int rank) {
    for (int i = 0; i < rank; i++) {
        bool wraps = ++cursor->index[i] == dims[i].count;
        for (End end = DST; end <= SRC; end++)
            cursor->offset[end] += dims[i].stride[end] * (wraps ? 1 - dims[i].count : 1);
        if (!wraps)
            return true;
        cursor->index[i] = 0;
    }
    return false;
}
