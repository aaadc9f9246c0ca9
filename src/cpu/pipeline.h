/* Copies with steps. Ordinary tasks fetch a tile into the cache, in the destination's order but in
 * the source's type, so every shuffle serves here too. Each row of the tile then goes through the
 * steps a chunk at a time, and the last step writes the destination. */
#pragma once

#include "cpu/box.h"
#include "cpu/tasks.h"

enum { TILE_BYTES = 32 << 10 };

typedef struct {
    Copy copies[MAX_PLANES]; /* one, or one for each plane; without dims, and with the destination's
                                size */
    int copy_count;
    int64_t table_base[FORM_TABLES + MAX_TABLES];
    int64_t source_size;
    Walk tiles, rows, row;     /* from tile to tile, from row to row in one, and along a row */
    int64_t row_length, chunk; /* in elements */

    const Task *fetch; /* none if the rows are read where they lie */
    int64_t fetch_count;
    bool looks_up; /* the fetch depends on more than where it starts */

    Steps steps;
    bool streams;
    bool has_tables; /* some constant is more than one value */
    bool is_uniform; /* all elements come out the same, as those of a pad do */

    /* The source of a tile, for prefetching. */
    Runs runs;
} Pipeline;

void pipeline_run(const Task *task, const Buffers *buffers, int64_t first_tile, int64_t stop_tile);
