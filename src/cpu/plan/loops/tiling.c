#include "cpu/plan/loops/tiling.h"

#include <assert.h>

#include "cpu/plan/loops/box.h"
#include "kernels/kernels.h"

/* The member with the most bytes, whose loops the boxes are made of. */
static const LoopNest *find_leader(Group group) {
    const LoopNest *leader = group.members;
    int64_t most = 0;
    for (const LoopNest *nest = group.members; nest < group.members + group.count; nest++) {
        int64_t bytes = nest->size * dims_items(nest->dims, nest->rank - group.rank);
        leader = bytes > most ? nest : leader;
        most = max64(most, bytes);
    }
    return leader;
}

/* The elements of the destination before the first loop along which a panel will grow. */
static int64_t column_length(const LoopBox *tile, int64_t source_run) {
    LoopBox panel = *tile;
    box_extend(&panel, SRC, source_run, INT64_MAX / 2, 1);
    int64_t length = 1;
    for (int place = 0; place < tile->rank; place++) {
        int i = tile->order[DST][place];
        if (place && panel.extents[i] > 1 && tile->extents[i] < tile->dims[i].count)
            break;
        if (tile->extents[i] > 1 && length > box_reach(tile, DST))
            break;
        length *= tile->dims[i].count;
    }
    return length;
}

/* `weight` is what the leader's own loops make an item count for, in elements. */
static void choose_tile(LoopBox *tile, const LoopNest *leader, int64_t weight,
                        const TileSizes *sizes) {
    int64_t size[2] = {leader->size, nest_element_size(leader, SRC)};
    int64_t wanted = max64(sizes->tile / sizes->item, 1) * weight,
            most = max64(sizes->max_tile / sizes->item, 1) * weight;
    int64_t line = CACHE_LINE / clamp64(size[SRC] & -size[SRC], 1, CACHE_LINE);
    int64_t grain[2] = {leader->steps ? CHAIN_ELEMENTS : line, line};

    if (sizes->is_bounded) {
        box_extend_within(tile, SRC, sizes->strip / size[SRC], line);
        box_extend_within(tile, DST, sizes->piece / size[DST], line);
        return;
    }
    int64_t strip = sizes->prefers_piece ? min64(sizes->strip, CACHE_LINE) : sizes->strip;
    box_extend(tile, SRC, strip / size[SRC], most, grain[SRC]);
    int64_t piece = ceil_div(sizes->piece, size[DST]);
    int64_t column = column_length(tile, sizes->source_run / size[SRC]);
    box_extend(tile, DST, column * size[DST] <= sizes->column ? max64(column, piece) : piece, most,
               grain[DST]);
    box_extend(tile, SRC, sizes->strip / size[SRC], most, grain[SRC]);
    for (int round = 0; round < 4; round++) {
        End end = round < 2 ? SRC : DST;
        if (box_elements(tile) <= wanted - wanted / 4)
            box_extend(tile, end, wanted / (box_elements(tile) / box_reach(tile, end)), most,
                       grain[end]);
    }
}

/* `panel` is a box of tiles, of which `along` leads to more of the same runs, or is -1. */
static int64_t count_runs(const LoopBox *panel, int along, int64_t tile_runs) {
    return tile_runs * box_elements(panel) / (along < 0 ? 1 : panel->extents[along]);
}

static void choose_panel(LoopBox *panel, const LoopBox *tile, int64_t source_size,
                         int64_t tile_bytes, int along, int64_t tile_runs, const TileSizes *sizes) {
    int64_t wanted = max64(ceil_div(sizes->source_run, box_reach(tile, SRC) * source_size),
                           sizes->panel / 4 / tile_bytes);
    int64_t most = max64(sizes->panel / tile_bytes, 1);
    box_extend(panel, SRC, wanted, most, 1);
    int64_t slots =
        write_buffer_slots(sizes->workspace - (sizes->is_staged ? tile_bytes * 9 / 8 : 0));
    if (sizes->workspace && count_runs(panel, along, tile_runs) > slots) {
        box_init(panel, panel->dims, panel->rank);
        box_extend(panel, SRC, wanted, clamp64(slots / tile_runs, 1, most), 1);
    }
}

/* Tiles are in the source's order. Panels first follow the destination's runs to their ends. */
static bool order_loops(Tiling *tiling, const LoopBox *tile, int own, Arena *arena) {
    uint8_t *tile_loops = ARENA_NEW(arena, uint8_t, 2 * (int64_t)tiling->rank);
    if (!tile_loops)
        return false;
    uint8_t *panel_loops = tile_loops + tiling->rank;
    tiling->tile_loops = tile_loops;
    tiling->panel_loops = panel_loops;
    int edge = box_edge(tile, DST);
    for (int place = 0; place < tile->rank; place++) {
        int i = tile->order[SRC][place] - own;
        if (i < 0 || tiling->cuts[i].tile == tiling->cuts[i].panel)
            continue;
        if (i + own == tile->order[DST][edge])
            tiling->run_level = tiling->tile_rank;
        tile_loops[tiling->tile_rank++] = (uint8_t)i;
    }
    uint64_t listed = 0;
    for (End end = DST; end <= SRC; end++) {
        for (int first = end == DST ? edge : 0, place = first; place < tile->rank; place++) {
            int i = tile->order[end][place] - own;
            if (i < 0 || listed >> i & 1)
                continue;
            const LoopTiling *cut = &tiling->cuts[i];
            if (end == DST && place > first && cut->panel > 1)
                break;
            listed |= UINT64_C(1) << i;
            if (cut->panel < cut->count)
                panel_loops[tiling->panel_rank++] = (uint8_t)i;
            tiling->panels *= ceil_div(cut->count, cut->panel);
        }
    }
    return true;
}

/* Cuts the panel's first loop in the source into equal micropanels of about `wanted` tiles, which
 * may shorten the panel. `micropanel` starts as the tile. */
static void choose_micropanel(LoopBox *micropanel, LoopBox *panel, int64_t wanted) {
    for (int place = 0; place < micropanel->rank; place++) {
        int i = micropanel->order[SRC][place];
        int64_t *tiles = &panel->extents[i];
        if (*tiles == 1)
            continue;
        int64_t micropanels = ceil_div(*tiles, wanted + wanted / 4),
                each = ceil_div(*tiles, micropanels);
        if (*tiles < panel->dims[i].count) {
            each = *tiles / micropanels;
            *tiles = each * micropanels;
        }
        micropanel->extents[i] = min64(micropanel->extents[i] * each, micropanel->dims[i].count);
        return;
    }
}

bool tiling_init(Tiling *tiling, Group group, const TileSizes *sizes, Arena *arena) {
    const Dim *loops = group_loops(group, group.members);
    LoopTiling *cuts = ARENA_NEW(arena, LoopTiling, group.rank);
    *tiling = (Tiling){
        .cuts = cuts, .rank = group.rank, .run_level = -1, .panels = 1, .runs = group.count};
    for (int i = 0; cuts && i < group.rank; i++)
        cuts[i] = (LoopTiling){loops[i].count, loops[i].count, loops[i].count, loops[i].count};
    if (!cuts || dims_items(loops, group.rank) * sizes->item <= sizes->tile)
        return cuts != NULL;

    const LoopNest *leader = find_leader(group);
    int own = leader->rank - group.rank;
    int64_t weight = dims_items(leader->dims, own);
    LoopBox tile;
    box_init(&tile, leader->dims, leader->rank);
    for (int i = 0; i < own; i++)
        tile.extents[i] = leader->dims[i].count;
    choose_tile(&tile, leader, weight, sizes);

    Dim grid[MAX_DIMS];
    for (int i = 0; i < leader->rank; i++)
        grid[i] = dim_scaled(&leader->dims[i], ceil_div(leader->dims[i].count, tile.extents[i]), 1);
    int edge = box_edge(&tile, DST), along = edge < tile.rank ? tile.order[DST][edge] : -1;
    int64_t tile_runs =
        box_elements(&tile) / box_reach(&tile, DST) * (group.shared == SRC ? group.count : 1);
    LoopBox panel;
    box_init(&panel, grid, leader->rank);
    choose_panel(&panel, &tile, nest_element_size(leader, SRC),
                 box_elements(&tile) / weight * sizes->item, along, tile_runs, sizes);
    LoopBox micropanel = tile;
    choose_micropanel(
        &micropanel, &panel,
        max64(sizes->micropanel / (box_elements(&tile) / weight * sizes->prefetched_item), 1));
    tiling->source_run = box_reach(&micropanel, SRC) * nest_element_size(leader, SRC);
    tiling->runs = count_runs(&panel, along, tile_runs);

    for (int i = 0; i < group.rank; i++) {
        cuts[i].tile = tile.extents[own + i];
        cuts[i].micropanel = micropanel.extents[own + i];
        cuts[i].panel = min64(cuts[i].tile * panel.extents[own + i], cuts[i].count);
        if (cuts[i].count % cuts[i].tile) {
            assert(tiling->ragged_count < MAX_RAGGED);
            tiling->ragged[tiling->ragged_count++] = i;
        }
    }
    assert(box_elements(&tile) / weight * sizes->item <= max64(sizes->max_tile, sizes->item));
    return order_loops(tiling, &tile, own, arena);
}

bool tiling_extents(const Tiling *tiling, int shape, int64_t *extents) {
    for (int i = 0; i < tiling->rank; i++)
        extents[i] = tiling->cuts[i].tile;
    for (int i = 0; i < tiling->ragged_count; i++) {
        const LoopTiling *cut = &tiling->cuts[tiling->ragged[i]];
        if (shape >> i & 1)
            extents[tiling->ragged[i]] = cut->count % cut->tile;
    }
    return shape < 1 << tiling->ragged_count;
}
