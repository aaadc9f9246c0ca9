#include "cpu/copy.h"

#include <string.h>

#include "kernels/kernels.h"

enum {
    SHORT_ROW = 8,       /* fewer elements are not worth a call to a kernel */
    LONG_ROW = 16,       /* this many are worth one call for each channel */
    LARGEST_TILED = 256, /* larger elements use their cache lines well in any order */
};

/* The loops that lie inside the first long one at either end, if they are few. */
static uint64_t find_channels(const Dim *dims, int rank, int64_t size) {
    int row = 0;
    while (row < rank && (dims[row].count < LONG_ROW || dims[row].count * size < LONGEST_PATTERN))
        row++;
    if (row >= rank)
        return 0;
    uint64_t channels = 0;
    int64_t count = 1, pitch = abs64(dims[row].stride[SRC]);
    for (int i = 0; i < rank; i++) {
        if (i < row || (dims[i].stride[SRC] && abs64(dims[i].stride[SRC]) < pitch)) {
            channels |= UINT64_C(1) << i;
            count *= dims[i].count;
        }
    }
    bool pattern = max64(pitch, dims[row].stride[DST]) <= LONGEST_PATTERN;
    return count <= (pattern ? LONGEST_PATTERN / size : MAX_PLANES) ? channels : 0;
}

bool copies_add(CopyList *list, Nest *nest, Arena *arena) {
    nest_fold(nest);
    Copy model = copy_of(nest);
    Dim dims[MAX_DIMS];
    for (int i = 0; i < nest->rank; i++)
        dims[i] = nest->axes[i].dim;

    uint64_t mask = find_channels(dims, nest->rank, model.size);
    Dim channels[MAX_DIMS];
    channels[0] = (Dim){1, {0, 0}};
    int channel_rank = 1, kept = 0;
    for (int i = 0; i < nest->rank; i++)
        *(mask >> i & 1 ? &channels[channel_rank++] : &dims[kept++]) = dims[i];
    model.rank = kept;
    model.dims = arena_copy(arena, dims, kept, sizeof(Dim));
    if (!model.dims)
        return false;

    int64_t index[MAX_DIMS];
    index_seek(index, channels, channel_rank, 0);
    for (int64_t left = dims_items(channels, channel_rank); left--;) {
        if (!(list->items = arena_grow(arena, list->items, list->count, sizeof(Copy))))
            return false;
        Copy *copy = &list->items[list->count++];
        *copy = model;
        for (End end = DST; end <= SRC; end++)
            copy->offset[end] += index_offset(index, channels, channel_rank, end);
        index_advance(index, channels, channel_rank, 1);
    }
    return true;
}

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

bool copy_needs_tiles(const Copy *copy) {
    const Dim *row = copy->dims;
    if (copy->rank < 2 || copy->size > LARGEST_TILED)
        return false;
    return row->count < SHORT_ROW ||
           (row->stride[SRC] && nearest_in_source(copy->dims, copy->rank, 0) != 0);
}

bool copies_have_same_strides(const Copy *a, const Copy *b) {
    return a->rank == b->rank && memcmp(a->dims, b->dims, (size_t)a->rank * sizeof(Dim)) == 0;
}

bool copies_read_together(const Copy *a, const Copy *b) {
    bool together = a->buffer[SRC] == b->buffer[SRC] &&
                    abs64(a->offset[SRC] - b->offset[SRC]) < abs64(a->dims->stride[SRC]);
    for (int i = 0; together && i < a->rank; i++)
        together = a->dims[i].stride[SRC] == b->dims[i].stride[SRC];
    return together;
}
