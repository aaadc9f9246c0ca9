/* A body moves the elements of one tile, as if they were in the cache. */
#pragma once

#include "cpu/plan/loops/group.h"
#include "cpu/plan/loops/planner.h"

typedef enum {
    /* These go along the rows of a flat group. */
    BODY_FILL,
    BODY_REVERSE,
    BODY_INTERLEAVE,
    BODY_DEINTERLEAVE,
    BODY_SHUFFLE,
    BODY_MOVE,
    BODY_JOIN, /* long elements, into the write buffer */

    BODY_TRANSPOSE,
    BODY_STREAMED_TRANSPOSE,
    BODY_TWO_STAGE,
    BODY_GATHER,
    BODY_OUTER_GATHER, /* runs the next bodies on each block that the indices pick */
    BODY_KINDS,
} BodyKind;

enum { MAX_JOINED = 32 }; /* members */

/* A gather goes over its tile once for each of so few elements in a row. */
enum { SHORT_GATHER = 4 };

typedef struct {
    BodyKind kind;
    Group group;
    union {
        const struct Shuffle *shuffle;
        const struct Transpose *transpose;
        const struct StreamedTranspose *streamed;
        const struct TwoStage *two_stage;
        int inner_count;              /* the bodies that belong to an outer gather */
        struct {                      /* for rows, but for a shuffle */
            int block_rank;           /* 2 if the kernel takes many rows at once */
            bool is_dense;            /* as group_has_dense_rows() tells */
            StreamRowsKernel *stream; /* or NULL */
        };
    };
} Body;

typedef struct {
    Body *items;
    int count;
} BodyList;

/* What bodies may write through the write buffer. One that has no such kernel stores plainly. */
typedef enum { NO_STREAMING, STREAMING_ROWS, STREAMING_COLUMNS } Streaming;

/* Uses up some nests that have no steps. */
bool bodies_plan(BodyList *bodies, LoopNest *nests, int count, Streaming streaming,
                 const Planner *planner);

/* Whether a group's tiles would be reversals or planes whose kernels can stream. */
bool rows_can_stream(Group group, const Kernels *kernels);

/* Whether a flat group's items follow each other in the destination. */
static inline bool group_has_dense_rows(Group group) {
    return group.shared == DST && group_width(group, DST) == group.members->dims->stride[DST];
}

/* ---- Shuffle: any short pattern, such as swapped channels or a concat of narrow parts. Each 16
 * bytes of the result are picked from a few loads, by masks that the plan computes. ---- */

enum { LONGEST_PATTERN = 64 };

typedef struct {
    int member;     /* the load is relative to this one's element */
    int64_t offset; /* from that element in a round's first item */
    uint8_t mask[SHUFFLE_BYTES];
} ShuffleLoad;

typedef struct {
    int64_t offset; /* in the round */
    int load_count;
    ShuffleLoad loads[MAX_PICKS];
} ShuffleStore;

/* A round is several narrow items in one store, or one wide item in several. */
typedef struct Shuffle {
    int64_t items; /* in a round */
    int store_count;
    ShuffleStore stores[LONGEST_PATTERN / SHUFFLE_BYTES];
    int64_t head, tail; /* items at the ends of a row, where a load could leave the row */
} Shuffle;

/* False if the group has no such pattern, or if moving each element would do as well. */
bool shuffle_plan(Shuffle *shuffle, Group group);

/* ---- Transpose: a stack of matrices, each moved in blocks. ---- */

enum { MAX_BLOCK = 256 }; /* the elements along a side of a block, before its edges shift */

typedef struct {
    int64_t count, step, block;
    bool is_lined_up; /* its runs are long, and all start equally far into a cache line */
    /* Element i + period lies `stride` beyond element i at the other end, so a table for a period
     * and a block serves all blocks. It is NULL if the side is the group's members. */
    const ptrdiff_t *offsets;
    int64_t period, stride;
} BlockedSide;

typedef struct Transpose {
    BlockedSide sides[2]; /* the rows, which step evenly through the destination, and the columns */
    int64_t origin[2];
    const Dim *loops; /* from matrix to matrix */
    int rank;
    TransposeKernel *kernel;
    int64_t strip_columns; /* of a block, that are done at a time */
    bool is_small;         /* a matrix needs nothing but one call of the kernel */
    bool diagonal;         /* as in a Matrix */
} Transpose;

/* A transpose that streams has no blocks, and makes its tables as it runs. */
enum { MAX_STREAMED_ROWS = 768, MAX_STREAMED_COLUMNS = 896, MAX_BANDS = 8 };
enum { MAX_LATER_ROWS = 384 }; /* of the next matrix, that are in the table for prefetching */

typedef struct StreamedTranspose {
    const Dim *sides[2], *loops;
    int side_ranks[2], rank;
    int64_t origin[2], rows, columns, later_rows;
    int64_t bands, rows_ahead, ahead, neighbour; /* these and the next are as in a StreamedMatrix */
    bool rows_touch, is_lined_up;
} StreamedTranspose;

/* The bytes in a column of a whole nest's matrices, or 0 if they do not suit the kernel. */
int64_t streamed_column(LoopNest *nest, const Kernels *kernels);

/* Whether those of one tile do, and are within the limits above. */
bool streamed_transpose_fits(LoopNest *tile, const Kernels *kernels);
const StreamedTranspose *streamed_transpose_plan(LoopNest *nest, const Planner *planner);

const Transpose *transpose_plan(Group group, const Planner *planner);

/* ---- Two-stage transpose, for loops too short or too entangled to make one.
 *
 * A cell is a small box with a run of a vector or more at each end. The first stage transposes many
 * cells into a buffer that has a row for each element of a cell, and a column for each cell. There,
 * any order of the elements is only another table of rows, so the second stage can read them in the
 * destination's order. ---- */

enum { TWO_STAGE_BYTES = 16 << 10, MAX_CELLS = 128 }; /* in that buffer */

/* A cell at one end. */
typedef struct {
    int64_t length, count;  /* of its runs; the first in elements */
    const ptrdiff_t *start; /* of each */
    const ptrdiff_t *row;   /* in the buffer, of each element of each */
} CellRuns;

/* A loop from cell to cell. If the cells do not divide it, the last moves back to fit. */
typedef struct {
    int64_t count, stride[2], back[2];
} CellLoop;

typedef struct TwoStage {
    CellRuns runs[2];
    const CellLoop *loops;
    int rank;
    int64_t size, cells, batch; /* the last is the cells in the buffer at a time */
} TwoStage;

/* As in cost.h. */
int64_t two_stage_cost(const LoopNest *nest, const Planner *planner);
const TwoStage *two_stage_plan(const LoopNest *nest, const Planner *planner);
