/* Any copy as a stack of matrices, cut into tiles. The rows of a matrix are loops that step evenly
 * through the destination, and its columns are loops that step evenly through the source. At its
 * other end each side is a table of pointers, so it may be many loops, or the members of a group.
 */
#pragma once

#include "cpu/task.h"

enum { LONGEST_SIDE = 512 + CACHE_LINE }; /* of a tile, with its halo */

typedef struct {
    int64_t count, step;
    const Dim *dims; /* NULL if the side is the group's members */
    int rank;
    int64_t tile; /* elements in each */
    int loop;     /* the one of `loops` that counts this side's tiles */
    bool shifts;  /* whether each run moves the tiles' edges onto cache lines */
} Side;

typedef enum {
    DIRECT,   /* from registers to the destination */
    STREAMED, /* from registers, past the cache */
    BUFFERED, /* into a buffer, and from there past the cache, a long piece of a column at a time */
    UNTILED,  /* direct, a whole small matrix at a time */
} Delivery;

typedef struct {
    Side sides[2]; /* by the end through which they step evenly: the rows, then the columns */
    int64_t origin[2];
    const Dim *loops; /* over the tiles */
    int rank;

    TransposeKernel *kernel;
    int64_t size;
    Delivery delivery;
    bool walks; /* the kernel goes down whole columns */
    bool prefetches;
    bool lined_up; /* columns are long, and all start equally far into a line */
    int64_t strip; /* columns done at a time */
    int64_t pitch; /* between columns in the buffer */
    int64_t halo;  /* rows read past a tile, so that each column can end on a cache line */
} Transpose;

void transpose_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);
