/* A leaf moves a block of items for some members of a group. */
#pragma once

#include "cpu/outlet.h"

typedef struct Part {
    const struct Leaf *leaf;
    Group group;   /* shares its destination, unless the leaf deinterleaves */
    int64_t width; /* of an item, if items follow each other in the destination; otherwise 0 */
    const struct Pattern *pattern;
} Part;

/* Some consecutive items of the innermost loop. */
typedef struct {
    const Kernels *kernels;
    const Buffers *buffers;
    const int64_t *index; /* of the first */
    const int64_t *later; /* of the same in the row that is prefetched, if one is */
    int64_t count;
    int64_t rows; /* 1; or if the leaf takes rows, whole ones that follow each other in the
                     destination */
    bool stream;
    Outlet *outlets;  /* one for each destination of the part; NULL to write in place */
    Lookahead *ahead; /* for whatever streams to work on */
} Block;

typedef struct Leaf {
    const char *name;
    bool (*fits)(const Part *part, const Kernels *kernels);
    bool (*prepare)(Part *part, Arena *arena); /* may be NULL */
    void (*run)(const Part *part, const Block *block);
    bool takes_rows;
} Leaf;

extern const Leaf run_leaf, fill_leaf, reverse_leaf, interleave_leaf, deinterleave_leaf,
    shuffle_leaf, move_leaf;

static inline uint8_t *block_start(const Block *block, const Copy *copy, End end) {
    return copy_at(copy, block->buffers, block->index, end);
}

/* Where to write what belongs at `dst`, the start of the block in destination `which`. */
static inline uint8_t *block_target(const Block *block, int which, uint8_t *dst, int64_t width) {
    if (!STEERS_CACHE || !block->outlets)
        return dst;
    return outlet_reserve(&block->outlets[which], block->kernels, block->ahead, dst,
                          block->rows * block->count * width);
}

/* Moves the items [first, stop) of a block one element at a time. `target` stands for item 0. */
void move_items(const Part *part, const Block *block, uint8_t *target, int64_t first, int64_t stop);
