#include "cpu/in_place/byte_nest.h"

void byte_nest_normalize(ByteNest *nest) {
    LoopNest loops = {.size = 1,
                      .offset = {nest->offset[DST], nest->offset[SRC]},
                      .dims = nest->dims,
                      .rank = nest->rank};
    nest_normalize(&loops);
    nest->rank = loops.rank;
    for (End end = DST; end <= SRC; end++)
        nest->offset[end] = loops.offset[end];
}

ByteNest byte_nest_end(const ByteNest *nest, End end) {
    ByteNest same = *nest;
    same.offset[other_end(end)] = nest->offset[end];
    for (int i = 0; i < nest->rank; i++)
        same.dims[i].stride[other_end(end)] = nest->dims[i].stride[end];
    return same;
}

ByteNest byte_nest_inverse(const ByteNest *nest) {
    ByteNest inverse = byte_nest_end(nest, SRC);
    inverse.offset[SRC] = nest->offset[DST];
    for (int i = 0; i < nest->rank; i++)
        inverse.dims[i].stride[SRC] = nest->dims[i].stride[DST];
    return inverse;
}

bool byte_nests_are_congruent(const ByteNest *a, const ByteNest *b) {
    bool is_same = a->rank == b->rank;
    for (int i = 0; is_same && i < a->rank; i++)
        is_same = a->dims[i].count == b->dims[i].count &&
                  a->dims[i].stride[DST] == b->dims[i].stride[DST];
    return is_same;
}

bool byte_nest_is_closed(const ByteNest *nest) {
    ByteNest to = byte_nest_end(nest, DST), from = byte_nest_end(nest, SRC);
    byte_nest_normalize(&to);
    byte_nest_normalize(&from);
    return to.offset[DST] == from.offset[DST] && byte_nests_are_congruent(&to, &from);
}

void byte_nest_crop(ByteNest *nest, int loop, int64_t first, int64_t count) {
    for (End end = DST; end <= SRC; end++)
        nest->offset[end] += first * nest->dims[loop].stride[end];
    nest->dims[loop].count = count;
}

Partition partition_nest(ByteNest *nest, int whole, int64_t bytes) {
    int64_t inside = dims_items(nest->dims, whole);
    for (; whole + 1 < nest->rank && nest->dims[whole].count <= bytes / inside; whole++)
        inside *= nest->dims[whole].count;
    if (whole == nest->rank)
        nest->dims[nest->rank++] = (Dim){.count = 1};
    return (Partition){whole, clamp64(bytes / inside, 1, nest->dims[whole].count)};
}

int64_t partition_count(Partition partition, const ByteNest *nest) {
    const Dim *cut = nest->dims + partition.whole;
    return ceil_div(cut->count, partition.extent) *
           dims_items(cut + 1, nest->rank - partition.whole - 1);
}

ByteNest partition_part(Partition partition, const ByteNest *nest, int64_t index) {
    ByteNest part = *nest;
    for (int i = partition.whole; i < nest->rank; i++) {
        int64_t extent = i == partition.whole ? partition.extent : 1, count = nest->dims[i].count;
        int64_t parts = ceil_div(count, extent), first = index % parts * extent;
        byte_nest_crop(&part, i, first, min64(extent, count - first));
        index /= parts;
    }
    part.rank = partition.whole + 1;
    return part;
}
