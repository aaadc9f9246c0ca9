#include "cpu/dims.h"

int nearest_in_source(const Dim *dims, int rank, uint64_t taken) {
    int nearest = -1;
    uint64_t least = 0;
    for (int i = 0; i < rank; i++) {
        uint64_t distance = (uint64_t)abs64(dims[i].stride[SRC]) - 1; /* a broadcast comes last */
        if (!(taken >> i & 1) && (nearest < 0 || distance < least)) {
            nearest = i;
            least = distance;
        }
    }
    return nearest;
}

void dims_source_order(int *order, const Dim *dims, int rank) {
    uint64_t taken = 0;
    for (int i = 0; i < rank; taken |= UINT64_C(1) << order[i++])
        order[i] = nearest_in_source(dims, rank, taken);
}

void dims_offsets(ptrdiff_t *offsets, int64_t count, const Dim *dims, int rank, End end) {
    int64_t done = 1;
    offsets[0] = 0;
    for (int i = 0; i < rank; i++) {
        int64_t stop = i + 1 < rank ? min64(done * dims[i].count, count) : count;
        ptrdiff_t stride = dims[i].stride[end];
        for (int64_t at = done; at < stop; at++)
            offsets[at] = done == 1 ? at * stride : offsets[at - done] + stride;
        done = stop;
    }
}
