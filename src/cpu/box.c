#include "cpu/box.h"

void box_init(Box *box, const Dim *dims, int rank) {
    box->dims = dims;
    box->rank = rank;
    dims_source_order(box->source_order, dims, rank);
    for (int i = 0; i < rank; i++)
        box->extents[i] = 1;
}

static int loop_at(const Box *box, End end, int place) {
    return end == DST ? place : box->source_order[place];
}

void box_cover(Box *box, End end, int64_t elements) {
    for (int place = 0; place < box->rank && elements > 1; place++) {
        int i = loop_at(box, end, place);
        int64_t count = box->dims[i].count;
        box->extents[i] = max64(box->extents[i], ceil_div(count, max64(count / elements, 1)));
        elements = ceil_div(elements, count);
    }
}

/* How many of the nearest elements at one end it covers. */
static int64_t box_reach(const Box *box, End end) {
    int64_t reach = 1;
    for (int place = 0; place < box->rank; place++) {
        int i = loop_at(box, end, place);
        reach *= box->extents[i];
        if (box->extents[i] < box->dims[i].count)
            break;
    }
    return reach;
}

int64_t box_elements(const Box *box) {
    int64_t elements = 1;
    for (int i = 0; i < box->rank; i++)
        elements *= box->extents[i];
    return elements;
}

/* For equal blocks of at most `most`, in whole lines if they are long, or 0. The last block
 * overlaps the one before, which must waste little. */
static int64_t block_within(int64_t count, int64_t most) {
    for (int64_t grain = CACHE_LINE; grain && most < count; grain /= 4) {
        int64_t grains = ceil_div(count, grain), parts = ceil_div(grains, max64(most / grain, 1));
        int64_t block = ceil_div(grains, parts) * grain;
        if ((grain == 1 || most >= 2 * grain) && parts * block - count <= count / 8)
            return block;
    }
    return most < count ? 0 : count;
}

/* About doubles the first loop that is cut at one end, if `most` elements allow. */
static bool lengthen(Box *box, End end, int64_t most) {
    int place = 0;
    while (place < box->rank &&
           box->extents[loop_at(box, end, place)] == box->dims[loop_at(box, end, place)].count)
        place++;
    if (place == box->rank)
        return false;
    int64_t *extent = &box->extents[loop_at(box, end, place)],
            count = box->dims[loop_at(box, end, place)].count;
    int64_t room = most / (box_elements(box) / *extent);
    for (int64_t wanted = *extent; wanted < room;) {
        wanted = min64(2 * wanted, room);
        int64_t block = block_within(count, wanted);
        if (block > *extent) {
            *extent = block;
            return true;
        }
    }
    return false;
}

void box_grow(Box *box, int64_t most, int64_t enough, int64_t far) {
    for (bool grew = true; grew;) {
        int64_t reach[2] = {box_reach(box, DST), box_reach(box, SRC)};
        if (box_elements(box) >= enough && min64(reach[DST], reach[SRC]) >= far)
            return;
        End shorter = reach[SRC] < min64(reach[DST], far) ? SRC : DST;
        grew = lengthen(box, shorter, most) || lengthen(box, other_end(shorter), most);
    }
}

bool runs_init(Runs *runs, const Box *box, End end, int64_t size, int64_t gap, Arena *arena) {
    enum { MOST_RUNS = 256 };
    Dim apart[MAX_DIMS];
    apart[0] = (Dim){1, {0, 0}};
    int rank = 1;
    int64_t low = 0, bytes = size;
    for (int place = 0; place < box->rank; place++) {
        int i = loop_at(box, end, place);
        int64_t stride = box->dims[i].stride[end], reach = (box->extents[i] - 1) * stride;
        if (reach && abs64(stride) >= bytes + gap) {
            apart[rank++] = (Dim){box->extents[i], {stride, stride}};
        } else {
            low += min64(reach, 0);
            bytes += abs64(reach);
        }
    }
    int64_t count = dims_items(apart, rank);
    *runs = (Runs){NULL, 0};
    if (count > MOST_RUNS)
        return true;
    Span *spans = ARENA_NEW(arena, Span, count);
    Cursor cursor;
    cursor_seek(&cursor, apart, rank, 0);
    for (int64_t i = 0; spans && i < count; i++, cursor_step(&cursor, apart, rank))
        spans[i] = (Span){low + cursor.offset[end], low + cursor.offset[end] + bytes};
    *runs = (Runs){spans, count};
    return spans != NULL;
}

/* By the smaller stride, so that neighbouring boxes follow each other. */
bool grid_init(Grid *grid, const Box *box, Arena *arena) {
    grid->dims = ARENA_NEW(arena, Dim, box->rank + 1);
    grid->back = grid->dims ? arena_array(arena, box->rank + 1, sizeof *grid->back) : NULL;
    if (!grid->back)
        return false;
    grid->rank = 0;
    for (int i = 0; i < box->rank; i++) {
        Dim dim = box->dims[i];
        int64_t extent = box->extents[i], count = ceil_div(dim.count, extent);
        if (count == 1)
            continue;
        Dim outer = {count, {dim.stride[DST] * extent, dim.stride[SRC] * extent}};
        int at = dims_insert_by_least_stride(grid->dims, grid->rank, outer);
        for (End end = DST; end <= SRC; end++) {
            for (int j = grid->rank; j > at; j--)
                grid->back[j][end] = grid->back[j - 1][end];
            grid->back[at][end] = (count * extent - dim.count) * dim.stride[end];
        }
        grid->rank++;
    }
    if (!grid->rank)
        grid->dims[grid->rank++].count = 1;
    return true;
}
