/* Running a stack of matrices in tiles. */
#pragma once

#include "cpu/task.h"

enum {
    MOST_ROWS = 512, /* in a tile, without its halo */
    MOST_COLUMNS = 1536,
    WIDEST_STRIP = 256, /* that is buffered */
};

/* A side, cut into tiles. */
typedef struct {
    int64_t count, step;
    int64_t tile; /* elements in each */
    int loop;     /* the one of `loops` that counts them */
    bool shifts;  /* whether each run moves their edges onto cache lines */

    /* Element i + period lies `stride` beyond element i at the other end, so a table for a period
     * and a tile serves all tiles. It is NULL if the side is the group's members. */
    const ptrdiff_t *offsets;
    int64_t period, stride;
    int64_t neighbour; /* how many elements on the nearest is there */
} TiledSide;

typedef enum {
    UNTILED,  /* from registers to the destination, a whole small matrix at a time */
    DIRECT,   /* from registers to the destination */
    STREAMED, /* from registers, past the cache */
    BUFFERED, /* into a buffer, and from there past the cache, a long piece of a column at a time */
    JOINED,   /* long elements, straight from the source past the cache */
} Delivery;

typedef enum {
    NOT_AT_ALL,
    ALONG_ROWS, /* a few lines ahead, in the kernel */
    BY_SLABS,   /* the next one's source, and its destination if that is not streamed */
    BY_LOADS,   /* both ends of this slab, where there is no instruction for it */
} Prefetching;

typedef struct {
    TiledSide sides[2]; /* the rows, then the columns */
    int64_t origin[2];
    const Dim *loops; /* over the tiles */
    int rank;

    TransposeKernel *kernel;
    int64_t size;
    Delivery delivery;
    bool walks; /* the kernel goes down whole columns */
    bool diagonal;
    bool lined_up[2]; /* at each end, runs are long and all start equally far into a line */
    Prefetching prefetching;
    int64_t slab; /* the columns of a tile that are prefetched at a time */

    int64_t strip; /* columns done at a time */
    int64_t pitch; /* between columns in the buffer */
    bool packs;    /* and they are streamed together where they follow each other */
    int64_t halo;  /* rows read past a tile, so that each column can end on a cache line */
} Transpose;

void transpose_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);

/* Some columns of a tile. */
typedef struct {
    const Task *task;
    Matrix matrix;
    int64_t own_rows; /* without the halo */
    bool is_top;      /* it has the first row */
    Stepper *stepper; /* if the task has steps */
} Slab;

void transpose_deliver(const Slab *slab);
