/* A task runs a group, tile by tile:
 *
 *     sources -> bodies -> [staging] -> epilogues -> [staging]
 *             -> bodies -> [staging] -> write buffer
 *
 * A group without steps starts at the second bodies. Any part may be missing, and the last that is
 * there writes the destination. */
#pragma once

#include "cpu/plan/bodies/body.h"
#include "cpu/plan/epilogue/epilogue.h"
#include "cpu/plan/loops/tiling.h"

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
    PREFETCH_SOURCE,  /* of a later micropanel */
    PREFETCH_BOTH,    /* and its destination */
    PREFETCH_IN_BODY, /* tiles are large, and their bodies look ahead within them */
    PREFETCH_MODES,
} PrefetchMode;

/* For the tiles of one shape. */
typedef struct {
    BodyList rare_loads, loads; /* stage the epilogues' sources; the first only when those move */
    const EpilogueRows *rows;   /* for each epilogue */
    BodyList bodies;        /* move the members without steps, and the results that are staged */
    const LoopNest *drains; /* if it is staged: from each area's copy to the destination */
} TilePlan;

/* A thread's workspace has this much memory, which each task divides in its own way. The staging
 * area comes first, after a line that is only read. */
enum { WORKSPACE_BYTES = 64 << 10 };

/* A tile without steps needs less of it for other things, so it may stage more than MAX_STAGED. */
enum { MAX_STAGED_COPY = 32 << 10 };

typedef struct {
    int scratch; /* for a two-stage transpose, and then for the chunks of an epilogue */
    int write_buffer, slots;
} WorkspaceLayout;

/* One of a tile's pointers: where an operand of a nest is at the tile's first item, but for the
 * nest's own offset. Nests that keep their distance in one buffer share it. */
typedef struct {
    const LoopNest *nest;
    size_t operand;
    int64_t step; /* from tile to tile in a micropanel */
} Anchor;

enum { MAX_ANCHORS = 2 + 2 * MAX_MEMBERS, MAX_RARE = 8 };

typedef struct {
    Group group;
    /* What it touches at each end: the hull of the group, or else its members; and with steps, the
     * sources that are worth prefetching. */
    const LoopNest *areas[2];
    int area_count[2];
    Anchor *anchors; /* the first stands for STAGING */
    int anchor_count;

    /* Members with the same loops have one between them. If they share their steps, it is for their
     * hull, and they fill its first source. */
    Epilogue *epilogues;
    int epilogue_count;
    bool shares_steps;
    uint16_t rare_anchors[MAX_RARE];
    int rare_count;

    bool is_bare; /* it is one tile, with plain stores and no steps */
    bool is_in_place;
    StoreMode store;
    bool streams_columns; /* directly, as a transpose with a slot for each */
    PrefetchMode prefetch;
    bool gathers_in_hardware;
    bool prefetches_near;      /* into the L1 cache */
    int64_t micropanels_ahead; /* from the one that runs to the one that is prefetched */
    Tiling tiling;
    const TilePlan *tiles; /* by shape */
    WorkspaceLayout workspace;

    int64_t bytes; /* that it writes */
    int64_t work;  /* the bytes that its kernels report to the prefetcher, for each item */
} Task;

bool task_plan(Task *task, Group group, const Planner *planner);

/* For a task whose areas are found: its store mode, its prefetching and its tiling. */
bool task_choose(Task *task, const Planner *planner);

/* Sets its anchors, its areas and the values of its epilogues. */
bool task_find_areas(Task *task, const Planner *planner);

/* Plans its epilogues, for its tiles if it has a tiling yet. */
bool task_plan_epilogues(Task *task, const Planner *planner);

/* The bytes of an item in its source areas, and those that its epilogues' ports stage. */
int64_t task_read_width(const Task *task);
int64_t task_staged_width(const Task *task, End end, bool with_rare);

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
