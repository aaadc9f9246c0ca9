/* A tensor as a strided view of a storage. Its entry has the view's order of axes. One without
 * gaps or repeats is then read where it lies, and any other is gathered first. */
#include <stdlib.h>

#include "files/formats/checkpoints/torch.h"
#include "files/formats/format.h"

enum {
    BLOCK = 1 << 20,
    LONGEST_GAP = 16 << 10,  /* that is cheaper to read than to skip */
    MAX_EXPANSION = 1 << 30, /* bytes of a view that is larger than its storage */
};

/* An entry's detail. Its axes go from the outermost, without those of extent 1. */
typedef struct {
    bool is_dense;
    int rank;
    int64_t offset, *shape, *strides; /* in bytes */
} StridedView;

/* By their strides, from the largest. Axes of extent 1 have none that matter, and come last. */
static void sort_axes(uint8_t *order, const TorchView *view) {
    for (int axis = 0; axis < view->rank; axis++) {
        int i = axis;
        for (; i && view->shape[axis] > 1 &&
               (view->shape[order[i - 1]] < 2 || view->strides[order[i - 1]] < view->strides[axis]);
             i--)
            order[i] = order[i - 1];
        order[i] = (uint8_t)axis;
    }
}

static bool lies_within(const TorchView *view, int64_t elements) {
    int64_t last = view->offset, reach;
    for (int i = 0; i < view->rank; i++)
        if (!checked_mul(view->shape[i] - 1, view->strides[i], &reach) ||
            !checked_add(last, reach, &last))
            return false;
    return last < elements;
}

static StridedView *gather_new(Arena *arena, const TorchView *view, const uint8_t *order,
                               int64_t size) {
    StridedView gather = {true, 0, view->offset * size, ARENA_NEW(arena, int64_t, view->rank + 1),
                          ARENA_NEW(arena, int64_t, view->rank + 1)};
    if (!gather.shape || !gather.strides)
        return NULL;
    gather.shape[0] = 1; /* a single element has one axis too */
    gather.strides[0] = size;
    for (; gather.rank < view->rank && view->shape[order[gather.rank]] > 1; gather.rank++) {
        gather.shape[gather.rank] = view->shape[order[gather.rank]];
        gather.strides[gather.rank] = view->strides[order[gather.rank]] * size;
    }
    gather.rank += !gather.rank;
    for (int i = gather.rank; i--; size *= gather.shape[i])
        gather.is_dense &= gather.strides[i] == size;
    return arena_copy(arena, &gather, 1, sizeof gather);
}

bool torch_place(Entry *entry, rst_dtype dtype, const TorchView *view, const ZipMember *storage) {
    Files *files = entry->archive->files;
    uint8_t order[RST_MAX_RANK];
    sort_axes(order, view);
    int64_t size = rst_dtype_size(dtype);
    entry->turns_native = true;
    if (!entry_describe(entry, dtype, (rst_dims){view->shape, view->rank}, order) || !entry->bytes)
        return !files->error.status;
    if (!lies_within(view, storage->size / size))
        return file_fail(files, entry_text(entry),
                         "is damaged: its shape %s and strides %s from offset %" PRId64
                         " leave its storage of %" PRId64 " elements",
                         tuple_text(view->shape, view->rank).text,
                         tuple_text(view->strides, view->rank).text, view->offset,
                         storage->size / size);
    if (entry->bytes > max64(storage->size, MAX_EXPANSION))
        return (entry->foreign =
                    files_print(files, "is a view that expands %s to %s, above the limit of %s",
                                bytes_text(storage->size).text, bytes_text(entry->bytes).text,
                                bytes_text(MAX_EXPANSION).text));
    const StridedView *gather = entry->detail = gather_new(&files->arena, view, order, size);
    if (!gather)
        return false;
    entry->index = storage - ((Zip *)entry->archive->state)->members;
    entry->offset = storage->offset + gather->offset;
    entry->packing = gather->is_dense && !storage->is_deflated ? ENTRY_UNCHECKED : ENTRY_PACKED;
    return true;
}

/* What is gathered at a time: `count` steps along `axis`, and all of the axes inside it. */
typedef struct {
    int axis;
    int64_t count;
    int64_t span, bytes; /* of one step, in the storage and in the tensor */
} GatherBlock;

static GatherBlock choose_block(const StridedView *gather, int64_t size) {
    GatherBlock block = {gather->rank - 1, 1, size, size};
    for (;; block.axis--) {
        int64_t stride = gather->strides[block.axis], extent = gather->shape[block.axis];
        block.count = stride - block.span > LONGEST_GAP ? 1 : min64(extent, BLOCK / block.bytes);
        block.count = stride ? min64(block.count, (BLOCK - block.span) / stride + 1) : block.count;
        if (block.count < extent || !block.axis)
            return block;
        block.span += (extent - 1) * stride;
        block.bytes *= extent;
    }
}

/* By way of two blocks of memory. */
static bool gather_all(const Entry *entry, ZipMember *storage, TemporaryStore *store,
                       uint8_t *memory) {
    Files *files = entry->archive->files;
    const StridedView *gather = entry->detail;
    GatherBlock block = choose_block(gather, rst_dtype_size(entry->tensor.dtype));
    int axis = block.axis, rank = gather->rank - axis;
    int64_t shape[RST_MAX_RANK];
    for (int i = 0; i < rank; i++)
        shape[i] = gather->shape[axis + i];
    rst_tensor from = {memory, entry->tensor.dtype, rank, 0, shape, gather->strides + axis, 0},
               to = {memory + BLOCK, entry->tensor.dtype, rank, 0, shape, NULL, 0};
    for (int64_t step = 0; step < entry->bytes / block.bytes; step += shape[0]) {
        int64_t offset = gather->offset;
        for (int64_t i = axis, rest = step; i >= 0; rest /= gather->shape[i--])
            offset += rest % gather->shape[i] * gather->strides[i];
        shape[0] = min64(block.count, gather->shape[axis] - step % gather->shape[axis]);
        if (!member_read_at(entry->archive->state, storage, offset, from.data,
                            block.span + (shape[0] - 1) * gather->strides[axis]) ||
            rst_copy(&to, &from, NULL, NULL, &files->error) ||
            !store_write(files, store, step * block.bytes, to.data, shape[0] * block.bytes))
            return false;
    }
    return true;
}

bool torch_unpack(Entry *entry, TemporaryStore *store) {
    Zip *zip = entry->archive->state;
    ZipMember *storage = &zip->members[entry->index];
    const StridedView *gather = entry->detail;
    if (!store || (gather->is_dense && entry->bytes == storage->size && storage->has_checksum))
        return member_unpack(zip, storage, 0, store);
    if (gather->is_dense && store->memory)
        return member_read_at(zip, storage, gather->offset, store->memory, entry->bytes);
    uint8_t *memory = malloc((size_t)2 * BLOCK);
    bool done = memory ? gather_all(entry, storage, store, memory)
                       : files_out_of_memory(entry->archive->files);
    free(memory);
    return done;
}
