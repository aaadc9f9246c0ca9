#include "cpu/plan/loops/box.h"

void box_init(LoopBox *box, const Dim *dims, int rank) {
    box->dims = dims;
    box->rank = rank;
    for (End end = DST; end <= SRC; end++)
        dims_order(box->order[end], dims, rank, end);
    for (int i = 0; i < rank; i++)
        box->extents[i] = 1;
}

int64_t box_elements(const LoopBox *box) {
    int64_t elements = 1;
    for (int i = 0; i < box->rank; i++)
        elements *= box->extents[i];
    return elements;
}

int box_edge(const LoopBox *box, End end) {
    const uint8_t *order = box->order[end];
    int place = 0;
    while (place < box->rank && box->extents[order[place]] == box->dims[order[place]].count)
        place++;
    return place;
}

int64_t box_reach(const LoopBox *box, End end) {
    int64_t reach = 1;
    for (int place = 0, edge = box_edge(box, end); place <= edge && place < box->rank; place++)
        reach *= box->extents[box->order[end][place]];
    return reach;
}

/* For `count` indices in blocks of about `wanted`, and of at most `room`. */
static int64_t block_of(int64_t count, int64_t wanted, int64_t room, int64_t grain) {
    wanted = min64(wanted, room);
    if (count <= min64(wanted + wanted / 2, room))
        return count;
    while (grain > min64(2 * wanted, room))
        grain /= 2;
    return min64(equal_block(count, wanted, grain), count);
}

void box_extend(LoopBox *box, End end, int64_t wanted, int64_t most, int64_t grain) {
    int64_t covered = 1;
    for (int place = 0; place < box->rank && covered < wanted; place++) {
        int i = box->order[end][place];
        int64_t *extent = &box->extents[i], count = box->dims[i].count;
        if (*extent < count) {
            int64_t room = max64(most / (box_elements(box) / *extent), 1);
            bool is_nearest = i == box->order[other_end(end)][0];
            int64_t own_grain = is_nearest             ? grain
                                : covered >= 4 * grain ? 1
                                                       : grain / gcd64(grain, covered);
            *extent = max64(*extent, block_of(count, ceil_div(wanted, covered), room, own_grain));
        }
        if (*extent < count)
            return;
        covered *= count;
    }
}

void box_extend_within(LoopBox *box, End end, int64_t most, int64_t grain) {
    for (int64_t place = 0, covered = 1; place < box->rank; place++) {
        int i = box->order[end][place];
        int64_t *extent = &box->extents[i], count = box->dims[i].count;
        int64_t room = max64(most / covered, 1);
        *extent = max64(*extent, block_of(count, room, room, grain / gcd64(grain, covered)));
        if (*extent < count)
            return;
        covered *= count;
    }
}
