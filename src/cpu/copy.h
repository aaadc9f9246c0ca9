/* A region in its smallest form: bytes in place of types, and loops in the destination's order. */
#pragma once

#include "cpu/nest.h"

enum { LONGEST_PATTERN = 64 }; /* the bytes in which a shuffle may repeat */

typedef enum {
    BY_ROWS,  /* along its innermost loop, perhaps in a group */
    BY_TILES, /* as a transpose */
    BY_RELAY, /* as two */
} Way;

typedef struct {
    int buffer[2]; /* as in a Route */
    int64_t offset[2];
    int64_t size;    /* of an element: all the bytes that lie together at both ends */
    const Dim *dims; /* one or more, by rising stride in the destination, which is positive */
    int rank;
    Way way;
} Copy;

typedef struct {
    Copy *items;
    int64_t count;
} CopyList;

/* Without dims. */
static inline Copy copy_of(const Nest *nest) {
    return (Copy){.buffer = {nest->route.dst, nest->route.src},
                  .offset = {nest->base.dim.stride[DST], nest->base.dim.stride[SRC]},
                  .size = nest->route.size};
}

/* The bytes that follow each other in the destination, if each item has `width` of them. */
int64_t copy_destination_run(const Copy *copy, int64_t width);

bool copies_have_same_strides(const Copy *a, const Copy *b);

/* Whether two copies with the same counts read less than an item apart, and keep that distance. */
bool copies_read_together(const Copy *a, const Copy *b);

/* The pointers of one run. */
typedef struct {
    const rst_tensor *tensors[2];
    uint8_t *scratch;
    const Node *const *nodes;      /* by id, for constants */
    const int64_t *const *indices; /* by the slot of a take */
    const int64_t *table_shift;    /* added to a take's offset, by its form */
    Lookahead *ahead;              /* for a task that runs inside another; or NULL */
} Buffers;

static inline uint8_t *copy_start(const Copy *copy, const Buffers *buffers, End end) {
    int buffer = copy->buffer[end];
    uint8_t *data = buffer >= 0 ? buffers->tensors[end][buffer].data
                    : buffer == SCRATCH
                        ? buffers->scratch
                        : (uint8_t *)buffers->nodes[constant_node_id(buffer)]->table.data;
    return data + copy->offset[end];
}

static inline uint8_t *copy_at(const Copy *copy, const Buffers *buffers, const int64_t *index,
                               End end) {
    return copy_start(copy, buffers, end) + index_offset(index, copy->dims, copy->rank, end);
}
