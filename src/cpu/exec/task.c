/* Walking the panels and tiles of a task. */
#include "base/floats.h"
#include "cpu/exec/workspace.h"

/* ---- One tile ---- */

/* Anchors are numbered in the order of the areas that first use them. */
INLINE void find_tile(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    int rank = task->group.rank, found = STAGING;
    for (End end = DST; end <= SRC; end++) {
        for (int a = 0; a < task->area_count[end]; a++) {
            const LoopNest *area = &task->areas[end][a];
            if (area->anchor[end] > found)
                workspace->anchors[++found] =
                    buffer_address(workspace->buffers, area, end) +
                    (uintptr_t)dims_offset(group_loops(task->group, area), rank, index, end);
        }
    }
    const LoopNest *area = task->areas[DST];
    for (int t = FIRST_TABLE; t < FIRST_TABLE + area->region->route.tables; t++)
        workspace->table_offsets[t] = dims_offset(group_loops(task->group, area), rank, index, t);
}

static void drain(Workspace *workspace, const LoopNest *runs) {
    const Dim *first = runs->dims;
    uint8_t *dst = nest_start(workspace, runs, DST), *src = nest_start(workspace, runs, SRC);
    Pieces pieces = {dst,        src, first->stride[DST], first->stride[SRC], first->count,
                     runs->size, true};
    Cursor cursor;
    cursor_start(&cursor, runs->rank - 1);
    do {
        pieces.dst = dst + cursor.offset[DST];
        pieces.src = src + cursor.offset[SRC];
        stream_pieces(workspace, &pieces);
    } while (cursor_step(&cursor, first + 1, runs->rank - 1));
}

INLINE void run_tile(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    const TilePlan *tile = &task->tiles[tiling_shape(&task->tiling, index)];
    find_tile(workspace, index);
    for (int i = 0; i < tile->bodies.count; i++) {
        const Body *body = &tile->bodies.items[i];
        (body->kind == BODY_TRANSPOSE   ? transpose_run
         : body->kind == BODY_TWO_STAGE ? two_stage_run
         : body->kind == BODY_GATHER    ? gather_run
                                        : rows_run)(workspace, body);
    }
    if (tile->epilogue)
        epilogue_run(workspace, tile->epilogue);
    for (int i = 0; STEERS_CACHE && i < tile->drain_count; i++)
        drain(workspace, &tile->drains[i]);
}

/* ---- One panel ---- */

/* Returns which of the tile loops moved on. After the last tile that is none, and `index` is back
 * at the first. */
static int next_tile(const Tiling *tiling, int64_t *index, const int64_t *start) {
    for (int level = 0; level < tiling->tile_rank; level++) {
        int i = tiling->tile_loops[level];
        const Cut *cut = &tiling->cuts[i];
        if (cut->tile < min64(cut->panel - (index[i] - start[i]), cut->count - index[i])) {
            index[i] += cut->tile;
            return level;
        }
        index[i] = start[i];
    }
    return tiling->tile_rank;
}

/* The next panel along the destination's runs gives each of them the slot that it has here. */
static void run_panel(Workspace *workspace, int64_t *index, const int64_t *start) {
    const Tiling *tiling = &workspace->task->tiling;
    ptrdiff_t first_slot = 0;
    for (int level = -1; level < tiling->tile_rank; level = next_tile(tiling, index, start)) {
        if (level >= tiling->tiles_continue)
            first_slot = workspace->write_buffer.slot;
        workspace->write_buffer.slot = first_slot;
        run_tile(workspace, index);
    }
}

static void next_panel(const Tiling *tiling, int64_t *index) {
    for (int level = 0; level < tiling->panel_rank; level++) {
        int i = tiling->panel_loops[level];
        bool wraps = tiling->cuts[i].panel >= tiling->cuts[i].count - index[i];
        index[i] = wraps ? 0 : index[i] + tiling->cuts[i].panel;
        if (!wraps)
            return;
    }
}

static NOINLINE void run_panels(Workspace *workspace, int64_t first, int64_t stop) {
    const Task *task = workspace->task;
    const Tiling *tiling = &task->tiling;
    int64_t start[MAX_DIMS] = {0}, index[MAX_DIMS], next[MAX_DIMS];
    for (int64_t level = 0, rest = first; level < tiling->panel_rank; level++) {
        const Cut *cut = &tiling->cuts[tiling->panel_loops[level]];
        int64_t count = ceil_div(cut->count, cut->panel);
        start[tiling->panel_loops[level]] = rest % count * cut->panel;
        rest /= count;
    }
    for (int64_t panel = first; panel < stop; panel++) {
        for (int i = 0; i < tiling->rank; i++)
            next[i] = index[i] = start[i];
        next_panel(tiling, next);
        workspace->prefetcher = IDLE_PREFETCHER;
        if (task->prefetch && (!STEERS_CACHE || panel + 1 < stop))
            prefetch_panel(workspace, STEERS_CACHE ? next : start);
        run_panel(workspace, index, start);
        next_panel(tiling, start);
    }
}

/* ---- The task ---- */

void task_run(Workspace *workspace, const Task *task, int64_t first, int64_t stop) {
    static const int64_t origin[MAX_DIMS];
    bool has_steps = task->group.members->steps != NULL;
    bool streams = STEERS_CACHE && task->store != STORE_PLAIN;
    workspace->task = task;
    workspace->anchors[STAGING] = (uintptr_t)workspace->memory;
    workspace->prefetcher = IDLE_PREFETCHER;
    write_buffer_init(&workspace->write_buffer, workspace->memory + task->workspace.write_buffer,
                      streams ? task->workspace.slots : 0);
    FloatMode mode = {0};
    if (has_steps) {
        mode = float_mode_standard();
        for (int t = 0; t < MAX_TABLES; t++)
            workspace->spread[t].epilogue = NULL;
    }

    if (task->tiling.tile_rank || task->tiling.panel_rank)
        run_panels(workspace, first, stop);
    else
        run_tile(workspace, origin);

    if (has_steps)
        float_mode_restore(mode);
    if (streams)
        workspace->kernels->flush(&workspace->write_buffer);
}
