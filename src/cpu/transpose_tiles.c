/* Fitting a transpose to the memory system. docs/architecture.md has the facts behind this. */
#include "cpu/transpose_tiles.h"

enum {
    CACHE_WAY = 4096, /* the usual first cache: lines this far apart compete for a few places */
    CACHE_WAYS = 8,
    INTERLEAVE = 512, /* the last cache and memory share the lines of this much among their parts */
    MOST_STREAMS = 16,  /* rows that the hardware prefetches side by side */
    LONG_STREAM = 2048, /* and the bytes of each that it needs to get going */
    FEW_ROWS = 32,      /* that are better walked, also from memory */
    LONGEST_WALK = 256, /* rows: a line of each takes half of the first cache */
    NEAR_SIDE = 1024,   /* the bytes of a tile's side within the caches */
    SMALL_MATRIX = 512, /* bytes: less is moved before a prefetch could be aimed */
};

/* ---- Delivery ---- */

/* Wide elements need no tile to fill a vector. But the rows' lines must not crowd the cache. */
static bool can_walk(const Sides *sides, const Kernels *kernels) {
    int64_t rows = sides->sides[DST].count;
    int64_t sets = CACHE_WAY / clamp64(side_crowding(sides, DST), CACHE_LINE, CACHE_WAY);
    return sides_are_dense(sides) && kernels->walk[size_slot(sides->size)] &&
           min64(rows, LONGEST_WALK) <= sets * CACHE_WAYS &&
           (rows <= LONGEST_WALK || sides->size == MAX_SIZED);
}

/* Whether rows are best read as streams of their own: those that touch make one long stream. */
static bool has_long_rows(const Sides *sides) {
    const Side *rows = &sides->sides[DST];
    int64_t bytes = sides->sides[SRC].count * sides->size;
    bool touch = rows->rank && abs64(rows->dims->stride[SRC]) < bytes + CACHE_LINE;
    return bytes >= (touch || sides->size > MAX_SIZED ? LONG_STREAM : PREFETCH_STEP);
}

/* Whether a line of each column can be streamed as it comes, from rows that the hardware follows.
 * That is as fast as a copy, so it pays even if the data may be in the cache. */
static bool streams_line_by_line(const Transpose *plan, const Sides *sides) {
    return plan->lined_up[DST] && sides_are_dense(sides) &&
           plan->size * MOST_STREAMS >= CACHE_LINE && side_crowding(sides, SRC) < INTERLEAVE &&
           has_long_rows(sides);
}

static bool has_long_runs(const Sides *sides, End end) {
    const Side *side = &sides->sides[end];
    return side->step == (end == DST ? sides->dst_size : sides->size) &&
           side->count * side->step >= SHORTEST_STREAMED;
}

static Delivery delivery_for(const Transpose *plan, const Sides *sides, const Task *task) {
    int64_t size = plan->size;
    if (task->steps)
        return BUFFERED;
    if (task->distance < PERHAPS_IN_MEMORY || !kernels_can_stream(task->kernels) ||
        !has_long_runs(sides, DST))
        return DIRECT;
    if (streams_line_by_line(plan, sides))
        return STREAMED;
    if (task->distance != IN_MEMORY ||
        (sides->sides[DST].count <= FEW_ROWS && can_walk(sides, task->kernels)))
        return DIRECT;
    /* The seams between elements cost little if they are few, or lie between vector lanes. */
    if (size / CACHE_LINE >= 3 || (size >= CACHE_LINE && size % MAX_SIZED == 0))
        return JOINED;
    bool is_crowded = side_crowding(sides, SRC) > INTERLEAVE;
    return plan->lined_up[DST] && sides_are_dense(sides) && !is_crowded ? STREAMED : BUFFERED;
}

/* ---- Tiles ---- */

/* The elements that a kernel likes to take at a time: whole lines, or whole tiles of pixels. */
static int64_t granule(int64_t size) {
    return size > MAX_SIZED ? 1 : max64(CACHE_LINE / (size & -size) / (size % 3 ? 1 : 4), 4);
}

/* For equal blocks of about `wanted` of `count` elements. */
static int64_t block_of(int64_t count, int64_t size, int64_t wanted, int64_t most) {
    int64_t grain = granule(size), grains = ceil_div(count, grain);
    int64_t blocks = ceil_div(grains, clamp64(wanted / grain, 1, most / grain));
    return ceil_div(grains, blocks) * grain;
}

static void choose_walking_tiles(Transpose *plan) {
    TiledSide *rows = &plan->sides[DST];
    rows->tile = rows->count <= LONGEST_WALK * 3 / 2 ? rows->count : LONGEST_WALK;
    plan->sides[SRC].tile = plan->strip = MOST_ROWS;
    plan->lined_up[DST] = false;
}

/* Square, unless one side is short. */
static void choose_near_tiles(Transpose *plan) {
    for (End end = DST; end <= SRC; end++) {
        int64_t bytes = NEAR_SIDE * max64(16 / plan->sides[other_end(end)].count, 1);
        plan->sides[end].tile =
            block_of(plan->sides[end].count, plan->size, max64(bytes / plan->size, 32), MOST_ROWS);
    }
    /* Unless columns are lined up, a line of each must stay until the next rows finish it. */
    plan->strip = plan->lined_up[DST] ? plan->sides[SRC].tile : max64(2 * granule(plan->size), 8);
}

/* Where nothing can be prefetched, plain loads bring in both ends of a tile before it is moved:
 * they wait for memory together, and not one register tile at a time. The hardware follows short
 * sides, and long elements, by itself. */
static void choose_loaded_tiles(Transpose *plan, const Sides *sides) {
    TiledSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    int64_t size = plan->size;
    if (!sides_are_dense(sides) || size >= CACHE_LINE ||
        min64(rows->count, columns->count) * size < CACHE_LINE) {
        choose_near_tiles(plan);
        return;
    }
    plan->prefetching = BY_LOADS;
    rows->tile = block_of(rows->count, size, NEAR_SIDE / size, MOST_ROWS);
    columns->tile = block_of(columns->count, size, MOST_ROWS, MOST_ROWS);
    plan->slab = plan->strip = block_of(columns->tile, size, NEAR_SIDE / 2 / size, MOST_ROWS);
}

/* The fewest rows that write a long enough piece of each column. */
static int64_t fewest_rows(const Transpose *plan, const Sides *sides) {
    int64_t size = plan->size;
    if (plan->delivery == JOINED)
        return clamp64(LONG_STREAM / size, MOST_STREAMS / 4, MOST_STREAMS / 2);
    if (plan->delivery == STREAMED && side_crowding(sides, SRC) < INTERLEAVE)
        return streams_line_by_line(plan, sides) ? MOST_STREAMS : CACHE_LINE / size;
    bool is_narrow = plan->delivery == BUFFERED && sides->dst_size <= 2;
    return ceil_div(is_narrow ? INTERLEAVE / 2 : INTERLEAVE, sides->dst_size);
}

/* Memory takes short writes anywhere, but gives reads fast only in long runs. So a tile has few
 * rows, and as many columns as have pages that the CPU remembers. It is run in slabs, and each
 * prefetches the next. The hardware follows a few long rows by itself, which leaves only the last
 * step to hide. Otherwise slabs are as large as the core's own cache allows. */
static void choose_far_tiles(Transpose *plan, const Sides *sides, const Task *task) {
    TiledSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    int64_t size = plan->size, fewest = min64(fewest_rows(plan, sides), rows->count);
    if (plan->delivery == BUFFERED && rows->count < 2 * fewest) /* which saves a halo */
        fewest = rows->count;
    columns->tile = block_of(columns->count, size, MOST_COLUMNS,
                             task->group.count > 1 ? MOST_ROWS : MOST_COLUMNS);
    if (columns->step <= max64(size, CACHE_LINE) &&
        rows->count * columns->count * size >= SMALL_MATRIX)
        plan->prefetching = BY_SLABS;

    if (fewest > MOST_STREAMS || !has_long_rows(sides)) {
        bool needs_more_room = plan->delivery == DIRECT || plan->delivery == BUFFERED;
        int64_t elements = task->tile_bytes / (1 + needs_more_room) / size;
        plan->slab = block_of(columns->tile, size, elements / fewest, MOST_COLUMNS);
        fewest = max64(fewest, elements / plan->slab);
    } else if (plan->delivery == STREAMED) {
        plan->prefetching = ALONG_ROWS;
    } else {
        plan->slab = block_of(columns->tile, size,
                              (plan->delivery == JOINED ? LONG_STREAM / 2 : PREFETCH_STEP) / size,
                              MOST_COLUMNS);
    }
    int64_t most =
        plan->delivery == BUFFERED ? min64(STAGING_BYTES / 16 / size, MOST_ROWS) : MOST_ROWS;
    int64_t unit = task->steps ? 1 : size; /* chains and lines of any type take 64 elements */
    rows->tile = block_of(rows->count, unit, fewest + granule(unit) - 1, most);

    /* Where columns crowd one part of memory, a few at a time go down the tile. */
    if (plan->delivery == STREAMED && side_crowding(sides, SRC) >= INTERLEAVE)
        plan->strip = size == 4 ? granule(size) / 2 : granule(size);
    else
        plan->strip = plan->lined_up[DST] ? plan->slab : 2 * granule(size);
    if (plan->delivery > STREAMED && rows->count > rows->tile && !plan->lined_up[DST])
        plan->halo = ceil_div(CACHE_LINE, sides->dst_size);
}

/* Whole columns that follow each other are packed, so that they can be streamed as one. Otherwise
 * an odd number of lines spreads the buffer's columns over the cache's sets. Rows that crowd one
 * set are read in longer pieces, since they will not stay. */
static void choose_buffer(Transpose *plan, const Sides *sides, const Task *task) {
    int64_t longest = (plan->sides[DST].tile + ceil_div(CACHE_LINE, sides->dst_size)) * plan->size;
    int64_t height = plan->sides[DST].count * plan->size;
    const Side *columns = &sides->sides[SRC];
    plan->packs = !task->steps && plan->sides[DST].tile >= plan->sides[DST].count &&
                  height % (INTERLEAVE / 2) && columns->rank &&
                  columns->dims->stride[DST] == height;
    plan->pitch = plan->packs ? height : (ceil_div(longest, CACHE_LINE) | 1) * CACHE_LINE;
    plan->strip = max64(granule(plan->size), 4) * (side_crowding(sides, DST) >= CACHE_WAY ? 4 : 1);
    while (plan->strip * plan->pitch > STAGING_BYTES || plan->strip > WIDEST_STRIP)
        plan->strip /= 2;
}

void transpose_choose_tiles(Transpose *plan, const Sides *sides, const Task *task) {
    TiledSide *rows = &plan->sides[DST], *columns = &plan->sides[SRC];
    bool is_far = task->distance >= PERHAPS_IN_MEMORY;
    for (End end = DST; end <= SRC; end++)
        plan->lined_up[end] = has_long_runs(sides, end) && MAX_SIZED % plan->size == 0 &&
                              side_alignment(sides, other_end(end)) >= CACHE_LINE;
    plan->delivery = delivery_for(plan, sides, task);
    plan->walks = plan->delivery == DIRECT && can_walk(sides, task->kernels) &&
                  (is_far ? rows->count <= FEW_ROWS : !plan->lined_up[DST]);

    plan->slab = MOST_COLUMNS;
    if (plan->walks)
        choose_walking_tiles(plan);
    else if (!STEERS_CACHE && task->distance == IN_MEMORY)
        choose_loaded_tiles(plan, sides);
    else if (STEERS_CACHE && is_far)
        choose_far_tiles(plan, sides, task);
    else
        choose_near_tiles(plan);
    if (STEERS_CACHE && plan->delivery == BUFFERED)
        choose_buffer(plan, sides, task);

    plan->lined_up[SRC] &= plan->lined_up[DST];
    rows->shifts = plan->lined_up[DST] && rows->count > rows->tile;
    columns->shifts = plan->lined_up[SRC] && columns->count > min64(columns->tile, plan->slab);
    plan->diagonal = STEERS_CACHE && plan->delivery == DIRECT && plan->lined_up[SRC] &&
                     task->distance != IN_NEAR_CACHE &&
                     max64(side_crowding(sides, DST), side_crowding(sides, SRC)) >= INTERLEAVE;
    if (plan->delivery == DIRECT && !plan->lined_up[DST] && !plan->prefetching &&
        task->group.count == 1 && rows->count <= rows->tile && columns->count <= columns->tile)
        plan->delivery = UNTILED;
}
