/* All that one thread needs to run tasks. It lives on that thread's stack. */
#pragma once

#include <string.h>

#include "cpu/exec/run.h"

/* The pointers of one run. */
typedef struct {
    const rst_tensor *tensors[2];
    uint8_t *scratch;
    const Job *job;
    const IndexArray *indices; /* by the slot of a take */
} Buffers;

enum { MAX_PREFETCHED = 704 }; /* the lines of a micropanel; any more are left to the hardware */
enum { MAX_KEPT_AREAS = 16 };

typedef struct {
    uintptr_t start; /* of the area, as an offset */
    int64_t stop;    /* of its lines, in the list */
} AreaLines;

/* The lines of a micropanel. Every micropanel has the same, somewhere else. */
typedef struct {
    ptrdiff_t offsets[MAX_PREFETCHED];
    AreaLines areas[MAX_KEPT_AREAS];
    int area_count; /* 0 until they are found */
    /* In all, and for a micropanel whose runs start where those of the last stopped. */
    int64_t counts[2], paces[2];
    uintptr_t last; /* where that one started */
    int64_t run;    /* the bytes in one */
} PrefetchLines;

typedef struct {
    _Alignas(CACHE_LINE) uint8_t memory[WORKSPACE_BYTES];
    const Kernels *kernels;
    const Buffers *buffers;
    const Task *task;

    /* Where the current tile lies: in each buffer, and in each table. An anchor is a number, since
     * it may be outside its buffer until a nest's offset is added. */
    uintptr_t anchors[MAX_ANCHORS];

    /* What the task's rare loads last staged: for which shape of tile, and from where. */
    const TilePlan *rare_tile;
    uintptr_t rare_anchors[MAX_RARE];

    Prefetcher prefetcher;
    union {
        PrefetchLines footprint;
        ptrdiff_t band_rows[MAX_STREAMED_ROWS + MAX_LATER_ROWS];
    };
    uintptr_t next_source; /* the anchor of the next tile there, if the bodies prefetch */
    WriteBuffer write_buffer;
} Workspace;

static inline uint8_t *anchored(const Workspace *workspace, int anchor, int64_t offset) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (uint8_t *)(workspace->anchors[anchor] + (uintptr_t)offset);
}

/* Of a nest of the current tile. */
static inline uint8_t *nest_start(const Workspace *workspace, const LoopNest *nest, End end) {
    return anchored(workspace, nest->anchor[end], nest->offset[end]);
}

static inline uintptr_t buffer_address(const Buffers *buffers, const LoopNest *nest, End end) {
    int buffer = nest_buffer(nest, end);
    return buffer >= 0 ? (uintptr_t)buffers->tensors[end][buffer].data
           : buffer == SCRATCH
               ? (uintptr_t)buffers->scratch
               : (uintptr_t)buffers->job->nodes[constant_node_id(buffer)]->table.data;
}

/* For the tile at `index`. */
static inline uintptr_t area_anchor(const Workspace *workspace, const LoopNest *area, End end,
                                    const int64_t *index) {
    Group group = workspace->task->group;
    return buffer_address(workspace->buffers, area, end) +
           (uintptr_t)dims_offset(group_loops(group, area), group.rank, index, end);
}

/* Of the first loop, or of the first two. */
static inline Block dims_block(const Dim *dims, int rank, Prefetcher *prefetcher) {
    return rank > 1 ? (Block){dims->count, dims[1].count, dims[1].stride[DST], dims[1].stride[SRC],
                              prefetcher}
                    : (Block){dims->count, 1, 0, 0, prefetcher};
}

/* Streams some pieces. If the first follows the last that was streamed, it takes the same slot. */
static inline void stream_pieces(Workspace *workspace, const Pieces *pieces) {
    write_buffer_aim(&workspace->write_buffer, pieces->dst, 1);
    workspace->kernels->write(&workspace->write_buffer, pieces, &workspace->prefetcher);
}

/* Repeats the first `done` bytes, until there are `bytes`. */
static inline void repeat_bytes(uint8_t *data, int64_t done, int64_t bytes) {
    for (; done < bytes; done *= 2)
        memcpy(data + done, data, (size_t)min64(done, bytes - done));
}

/* Runs the panels [first, stop). */
void task_run(Workspace *workspace, const Task *task, int64_t first, int64_t stop);

/* Sets the prefetcher on the micropanel that starts at `index`, or loads its lines at once. */
void prefetch_micropanel(Workspace *workspace, const int64_t *index);

/* How far the takes of a nest move its source, at one index of all its loops. */
int64_t gather_offset(const Workspace *workspace, const LoopNest *nest, const int64_t *index);

/* dst[i] = table[bytes[i]], for a table of MAX_BYTE_TABLE elements. */
void gather_by_bytes(Workspace *workspace, uint8_t *dst, const uint8_t *table, int64_t size,
                     const uint8_t *bytes, int64_t count);

/* These run on the current tile. */
void rows_run(Workspace *workspace, const Body *body);
void transpose_run(Workspace *workspace, const Body *body);
void streamed_transpose_run(Workspace *workspace, const Body *body);
void two_stage_run(Workspace *workspace, const Body *body);
void gather_run(Workspace *workspace, const Body *body);
void epilogue_run(Workspace *workspace, const Epilogue *epilogue, const EpilogueRows *rows);
