/* What a rank reads of the inputs. Its boxes of the outputs are lowered as windows, and the regions
 * keep their coordinates in the inputs, so that they can be cut by the boxes of the other ranks.
 *
 * A region that has one source is computed on its way, straight into the output. But if any has
 * several sources, a take or a stage, the rank collects its input boxes, as a stream does, and
 * computes its outputs from those. */
#pragma once

#include "graph/backend.h"
#include "mpi/schedule/job.h"
#include "stream/input_boxes.h"

typedef struct {
    /* Each reads the input `route.src`. It writes the output `route.dst`, or if that is SCRATCH,
     * the memory of the input boxes. */
    RegionList regions;
    InputBoxes boxes;
    const Program *rest; /* writes what is left of the outputs, from constants and those boxes */
} RankReads;

/* Every rank finds the same regions in the same order. `rest` is planned only if `is_own`. */
bool reads_find(RankReads *reads, const MpiJob *job, World world, int rank, bool is_own,
                Arena *arena);

/* Sets `parts` to those of a region that read within a box of its input. */
bool reads_clip(RegionList *parts, const Region *region, const Node *input, const int64_t *box,
                RegionPool *pool);
