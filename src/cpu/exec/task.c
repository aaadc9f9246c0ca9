/* Walking the panels and tiles of a task. */
#include "base/numbers/floats.h"
#include "cpu/exec/workspace.h"

/* ---- One tile ---- */

INLINE void find_tile(Workspace *workspace, const int64_t *index) {
    const Task *task = workspace->task;
    for (int a = STAGING + 1; a < task->anchor_count; a++) {
        const Anchor *anchor = &task->anchors[a];
        workspace->anchors[a] =
            anchor->operand < FIRST_TABLE
                ? area_anchor(workspace, anchor->nest, (End)anchor->operand, index)
                : (uintptr_t)dims_offset(group_loops(task->group, anchor->nest), task->group.rank,
                                         index, anchor->operand);
    }
}

static void drain(Workspace *workspace, const LoopNest *runs) {
    const Dim *first = runs->dims;
    uint8_t *dst = nest_start(workspace, runs, DST), *src = nest_start(workspace, runs, SRC);
    Pieces pieces = {dst, src, first->stride[DST], first->stride[SRC], first->count, runs->size};
    LoopCursor cursor;
    cursor_start(&cursor, runs->rank - 1);
    do {
        pieces.dst = dst + cursor.offset[DST];
        pieces.src = src + cursor.offset[SRC];
        if (STEERS_CACHE && workspace->task->store == STORE_STAGED)
            stream_pieces(workspace, &pieces);
        else
            workspace->kernels->move(pieces.dst, pieces.dst_step, pieces.src, pieces.src_step,
                                     pieces.count, pieces.bytes);
    } while (cursor_step(&cursor, first + 1, runs->rank - 1));
}

INLINE void run_body(Workspace *workspace, const Body *body) {
    (STEERS_CACHE && body->kind == BODY_STREAMED_TRANSPOSE ? streamed_transpose_run
     : body->kind == BODY_TRANSPOSE                        ? transpose_run
     : body->kind == BODY_TWO_STAGE                        ? two_stage_run
     : body->kind == BODY_GATHER                           ? gather_run
                                                           : rows_run)(workspace, body);
}

/* Moves the tile's anchors to each block in turn. */
static NOINLINE void run_outer_gather(Workspace *workspace, const Body *outer) {
    const LoopNest *nest = outer->group.members;
    uintptr_t *dst = &workspace->anchors[nest->anchor[DST]], dst_start = *dst;
    uintptr_t *src = &workspace->anchors[nest->anchor[SRC]], src_start = *src;
    LoopCursor cursor;
    cursor_start(&cursor, nest->rank);
    do {
        *dst = dst_start + (uintptr_t)cursor.offset[DST];
        *src = src_start +
               (uintptr_t)(cursor.offset[SRC] + gather_offset(workspace, nest, cursor.index));
        for (int i = 1; i <= outer->inner_count; i++)
            run_body(workspace, outer + i);
    } while (cursor_step(&cursor, nest->dims, nest->rank));
    *dst = dst_start;
    *src = src_start;
}

INLINE void run_bodies(Workspace *workspace, const BodyList *bodies) {
    for (int i = 0; i < bodies->count; i++) {
        const Body *body = &bodies->items[i];
        if (body->kind == BODY_OUTER_GATHER) {
            run_outer_gather(workspace, body);
            i += body->inner_count;
        } else {
            run_body(workspace, body);
        }
    }
}

static bool rare_sources_moved(Workspace *workspace, const TilePlan *tile) {
    const Task *task = workspace->task;
    bool moved = workspace->rare_tile != tile;
    for (int i = 0; i < task->rare_count; i++) {
        moved = moved || workspace->rare_anchors[i] != workspace->anchors[task->rare_anchors[i]];
        workspace->rare_anchors[i] = workspace->anchors[task->rare_anchors[i]];
    }
    workspace->rare_tile = tile;
    return moved;
}

static NOINLINE void run_epilogues(Workspace *workspace, const TilePlan *tile) {
    if (rare_sources_moved(workspace, tile))
        run_bodies(workspace, &tile->rare_loads);
    run_bodies(workspace, &tile->loads);
    for (int e = 0; e < workspace->task->epilogue_count; e++)
        epilogue_run(workspace, &workspace->task->epilogues[e], &tile->rows[e]);
}

INLINE void run_tile(Workspace *workspace, const TilePlan *tile) {
    if (tile->rows)
        run_epilogues(workspace, tile);
    run_bodies(workspace, &tile->bodies);
    for (int a = 0; tile->drains && a < workspace->task->area_count[DST]; a++)
        drain(workspace, &tile->drains[a]);
}

/* ---- One micropanel ---- */

INLINE void step_tile(Workspace *workspace) {
    const Task *task = workspace->task;
    for (int a = STAGING + 1; a < task->anchor_count; a++)
        workspace->anchors[a] += (uintptr_t)task->anchors[a].step;
}

static void run_micropanel(Workspace *workspace, int64_t *index) {
    const Task *task = workspace->task;
    const Tiling *tiling = &task->tiling;
    find_tile(workspace, index);
    int loop = tiling->tile_rank ? *tiling->tile_loops : 0;
    const LoopTiling cut = tiling->cuts[loop];
    int64_t first = index[loop], last = first + min64(cut.micropanel, cut.count - first) - cut.tile;
    for (ptrdiff_t slot = workspace->write_buffer.slot;; index[loop] += cut.tile) {
        run_tile(workspace, &task->tiles[tiling_shape(tiling, index)]);
        if (index[loop] >= last)
            break;
        step_tile(workspace);
        if (tiling->run_level == 0)
            workspace->write_buffer.slot = slot;
    }
    index[loop] = first;
}

/* ---- From micropanel to micropanel ---- */

typedef struct {
    int64_t index[MAX_DIMS], panel[MAX_DIMS]; /* where it starts, and where its panel does */
    int64_t panels_left;                      /* with that one */
} MicropanelCursor;

static void seek_panel(MicropanelCursor *cursor, const Tiling *tiling, int64_t first,
                       int64_t stop) {
    cursor->panels_left = stop - first;
    for (int i = 0; i < tiling->rank; i++)
        cursor->index[i] = cursor->panel[i] = 0;
    for (int level = 0; level < tiling->panel_rank; level++) {
        int i = tiling->panel_loops[level];
        int64_t count = ceil_div(tiling->cuts[i].count, tiling->cuts[i].panel);
        cursor->index[i] = cursor->panel[i] = first % count * tiling->cuts[i].panel;
        first /= count;
    }
}

/* Returns which of the tile loops moved on, or -1 for a new panel. */
INLINE int next_micropanel(MicropanelCursor *cursor, const Tiling *tiling) {
    int64_t *index = cursor->index, *panel = cursor->panel;
    for (int level = 0; level < tiling->tile_rank; level++) {
        int i = tiling->tile_loops[level];
        const LoopTiling *cut = &tiling->cuts[i];
        if (cut->micropanel < min64(cut->panel - (index[i] - panel[i]), cut->count - index[i])) {
            index[i] += cut->micropanel;
            return level;
        }
        index[i] = panel[i];
    }
    cursor->panels_left--;
    for (int level = 0; level < tiling->panel_rank; level++) {
        int i = tiling->panel_loops[level];
        bool wraps = tiling->cuts[i].panel >= tiling->cuts[i].count - panel[i];
        index[i] = panel[i] = wraps ? 0 : panel[i] + tiling->cuts[i].panel;
        if (!wraps)
            break;
    }
    return -1;
}

/* The next panel along the destination's runs gives each of them the slot that it had in this. */
static void run_panels(Workspace *workspace, int64_t first, int64_t stop) {
    const Task *task = workspace->task;
    const Tiling *tiling = &task->tiling;
    MicropanelCursor cursor, ahead;
    seek_panel(&cursor, tiling, first, stop);
    seek_panel(&ahead, tiling, first, task->prefetch ? stop : first);
    for (int64_t i = 0; i < task->micropanels_ahead && ahead.panels_left; i++)
        next_micropanel(&ahead, tiling);
    workspace->footprint.area_count = 0;

    ptrdiff_t first_slot = 0;
    for (int level = -1; cursor.panels_left; level = next_micropanel(&cursor, tiling)) {
        if (level < 0)
            first_slot = 0;
        else if (level > tiling->run_level)
            first_slot = workspace->write_buffer.slot;
        if (level < 0 || level == tiling->run_level)
            workspace->write_buffer.slot = first_slot;
        workspace->prefetcher = IDLE_PREFETCHER;
        if (ahead.panels_left) {
            prefetch_micropanel(workspace, ahead.index);
            next_micropanel(&ahead, tiling);
        }
        run_micropanel(workspace, cursor.index);
        prefetcher_finish(&workspace->prefetcher);
    }
}

/* ---- The task ---- */

/* With all that a task may need set up. */
static NOINLINE void run_fully(Workspace *workspace, int64_t first, int64_t stop) {
    const Task *task = workspace->task;
    bool has_steps = task->epilogue_count;
    bool streams = STEERS_CACHE && task_streams(task);
    workspace->anchors[STAGING] = (uintptr_t)workspace->memory;
    workspace->next_source = 0;
    write_buffer_init(&workspace->write_buffer, workspace->memory + task->workspace.write_buffer,
                      streams ? task->workspace.slots : 0);
    workspace->rare_tile = NULL;
    FloatMode mode = has_steps ? float_mode_standard() : (FloatMode){0};
    run_panels(workspace, first, stop);
    if (has_steps)
        float_mode_restore(mode);
    if (streams)
        workspace->kernels->flush(&workspace->write_buffer);
}

void task_run(Workspace *workspace, const Task *task, int64_t first, int64_t stop) {
    workspace->task = task;
    if (!task->is_bare) {
        run_fully(workspace, first, stop);
        return;
    }
    /* Small copies must not pay for more. */
    workspace->prefetcher = IDLE_PREFETCHER;
    const LoopNest *nest = task->group.members;
    if (task->group.count == 1 && !nest->region->route.tables) {
        for (End end = DST; end <= SRC; end++)
            workspace->anchors[STAGING + 1 + end] = buffer_address(workspace->buffers, nest, end);
    } else {
        static const int64_t origin[MAX_DIMS];
        find_tile(workspace, origin);
    }
    run_bodies(workspace, &task->tiles->bodies);
}
