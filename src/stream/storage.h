/* How a tensor is stored, and what it costs to move a box of it. Costs count bytes: the time to
 * start a transfer is given as the bytes that could have been moved meanwhile. */
#pragma once

#include "base/layouts/layout.h"
#include "graph/graph.h"

/* Of starting a run in a file. A solid-state disk with a full queue takes about this long. */
#define RUN_COST 16384.0

/* Of planning a window, and of the calls around it. */
#define WINDOW_COST 262144.0

typedef struct {
    const Layout *layout;  /* with no gaps */
    const uint8_t *order;  /* of the axes, from the outermost */
    const int64_t *chunks; /* may be NULL */
} Storage;

/* Replaces `layout` with one that has the same order of axes, or else C order, and no gaps. */
bool storage_init(Storage *storage, Layout *layout, bool keeps_order, const int64_t *chunks,
                  Arena *arena);

/* In C order. */
bool storage_for_node(Storage *storage, Layout *layout, const Node *node, Arena *arena);

/* Sets the strides of a box without gaps, and returns its bytes. */
int64_t storage_pack(const Storage *storage, const int64_t *extent, int64_t *strides);

/* Closes those gaps between the runs of a box that are cheaper to read than to skip. */
void storage_widen(const Storage *storage, int64_t *start, int64_t *extent);

double storage_cost(const Storage *storage, const int64_t *start, const int64_t *extent,
                    bool is_write);
