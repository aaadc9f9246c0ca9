/* A task runs a group, tile by tile:
 *
 *     source -> bodies -> [staging] -> epilogue -> [staging] -> write buffer -> destination
 *
 * Each of the three may be missing, and the last that is there writes the destination. */
#pragma once

#include "cpu/plan/body.h"
#include "cpu/plan/epilogue.h"
#include "cpu/plan/tiling.h"

typedef enum {
    STORE_PLAIN,
    STORE_STAGED, /* a tile is finished in the workspace, then streamed through the write buffer */
    STORE_DIRECT, /* the bodies or the epilogue stream from their registers */
    /* A tile is finished in the workspace, then dealt out to a destination that has gaps between
     * its elements. The bodies then have dense rows, and so all their kernels. */
    STORE_SCATTERED,
    STORE_MODES,
} StoreMode;

/* Where there is no instruction for it, a tile's lines are loaded just before it is run, so that
 * they wait for memory together. */
typedef enum {
    PREFETCH_NONE,
    PREFETCH_SOURCE,  /* of a later sweep */
    PREFETCH_BOTH,    /* and its destination */
    PREFETCH_IN_BODY, /* tiles are large, and their bodies look ahead within them */
    PREFETCH_MODES,
} PrefetchMode;

/* For the tiles of one shape. */
typedef struct {
    BodyList bodies;
    const Epilogue *epilogue; /* or NULL */
    const LoopNest *drains;   /* if it is staged: from each area's copy to the destination */
} TilePlan;

/* A thread's workspace has this much memory, which each task divides in its own way. The staging
 * area comes first, after a line that is only read. */
enum { WORKSPACE_BYTES = 64 << 10 };

/* A tile without steps needs less of it for other things, so it may stage more than MAX_STAGED. */
enum { MAX_STAGED_COPY = 32 << 10 };

typedef struct {
    int scratch; /* for a two-stage transpose, and then for the chunks of an epilogue */
    int spreads; /* a chunk for each table */
    int write_buffer, slots;
} WorkspaceLayout;

typedef struct {
    Group group;
    /* What it touches at each end: the hull of the group, or else its members. */
    const LoopNest *areas[2];
    int area_count[2];
    int anchor_count;
    const int64_t *anchor_steps; /* from tile to tile in a sweep, if it has several */

    bool is_bare; /* it is one tile, with plain stores and no steps */
    bool is_in_place;
    StoreMode store;
    bool streams_columns; /* directly, as a transpose with a slot for each */
    PrefetchMode prefetch;
    bool gathers_in_hardware;
    bool prefetches_near; /* into the first cache */
    int64_t sweeps_ahead; /* from the one that runs to the one that is prefetched */
    Tiling tiling;
    const TilePlan *tiles; /* by shape */
    WorkspaceLayout workspace;

    int64_t bytes; /* that it writes */
    int64_t work;  /* the bytes that its kernels report to the prefetcher, for each item */
} Task;

bool task_plan(Task *task, Group group, const Planner *planner);

/* For a task whose areas are found: its store mode, its prefetching and its tiling. */
bool task_choose(Task *task, const Planner *planner);

/* For a task whose choices are made. Raises `staged` to the end of the tile's staging area. */
bool tile_plan(TilePlan *plan, const Task *task, const int64_t *extents, int64_t *staged,
               const Planner *planner);

static inline bool task_streams(const Task *task) {
    return task->store == STORE_STAGED || task->store == STORE_DIRECT;
}

/* Whether tiles are finished in the workspace. */
static inline bool task_drains(const Task *task) {
    return task->store == STORE_STAGED || task->store == STORE_SCATTERED;
}

/* Whether a task that has steps needs no bodies. */
static inline bool task_is_only_epilogue(const Task *task) {
    const LoopNest *first = task->group.members;
    return first->steps && task->group.count == 1 && !task->is_in_place &&
           epilogue_reads_source(first);
}
