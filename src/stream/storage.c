#include "stream/storage.h"

#include "base/arith.h"
#include "base/numbers/dtype.h"

enum { SHORT_GAP = 4096 };

bool storage_init(Storage *storage, Layout *layout, bool keeps_order, const int64_t *chunks,
                  Arena *arena) {
    uint8_t *order = ARENA_NEW(arena, uint8_t, layout->rank);
    *storage = (Storage){layout, order, NULL};
    if (!order ||
        (chunks && !(storage->chunks = arena_copy(arena, chunks, layout->rank, sizeof *chunks))))
        return false;
    keeps_order &= !layout->c_order;
    for (int axis = 0; axis < layout->rank; axis++) {
        if (chunks && chunks[axis] < 1)
            return fail(arena->error, RST_ERROR_VALUE, "stream: chunks of shape %s hold nothing",
                        tuple_text(chunks, layout->rank).text);
        int i = axis;
        for (; i && keeps_order &&
               abs64(layout->strides[order[i - 1]]) < abs64(layout->strides[axis]);
             i--)
            order[i] = order[i - 1];
        order[i] = (uint8_t)axis;
    }
    int64_t strides[RST_MAX_RANK];
    storage_pack(storage, layout->shape, strides);
    rst_tensor packed = {NULL, layout->dtype, layout->rank, 0, layout->shape, strides, 0};
    return layout_init(layout, &packed, "stream", arena);
}

bool storage_for_node(Storage *storage, Layout *layout, const Node *node, Arena *arena) {
    rst_tensor tensor = rst_value_tensor(node);
    return layout_init(layout, &tensor, "stream", arena) &&
           storage_init(storage, layout, false, NULL, arena);
}

int64_t storage_pack(const Storage *storage, const int64_t *extent, int64_t *strides) {
    int64_t bytes = dtype_size(storage->layout->dtype);
    for (int i = storage->layout->rank; i--; bytes *= extent[storage->order[i]])
        strides[storage->order[i]] = bytes;
    return bytes;
}

void storage_widen(const Storage *storage, int64_t *start, int64_t *extent) {
    const Layout *layout = storage->layout;
    int outermost = 0;
    while (outermost < layout->rank && extent[storage->order[outermost]] == 1)
        outermost++;
    for (int i = layout->rank - 1; i > outermost && !storage->chunks; i--) {
        int axis = storage->order[i];
        if ((layout->shape[axis] - extent[axis]) * layout->strides[axis] > SHORT_GAP)
            break;
        start[axis] = 0;
        extent[axis] = layout->shape[axis];
    }
}

static double cost_in_runs(const Storage *storage, const int64_t *extent) {
    const Layout *layout = storage->layout;
    double bytes = (double)dtype_size(layout->dtype), runs = 1;
    bool has_gaps = false;
    for (int i = layout->rank; i--;) {
        int axis = storage->order[i];
        *(has_gaps ? &runs : &bytes) *= (double)extent[axis];
        has_gaps |= extent[axis] < layout->shape[axis];
    }
    return runs * (bytes + RUN_COST);
}

/* A box stands for all its neighbours of the same shape, so unless they all fit the chunks, it
 * touches as many as they do on average. A chunk that is written in part is read first. */
static double cost_in_chunks(const Storage *storage, const int64_t *start, const int64_t *extent,
                             bool is_write) {
    const Layout *layout = storage->layout;
    double bytes = (double)dtype_size(layout->dtype), touched = 1;
    bool are_whole = true;
    for (int axis = 0; axis < layout->rank; axis++) {
        int64_t chunk = min64(storage->chunks[axis], layout->shape[axis]), length = extent[axis];
        bool covers = start[axis] % chunk == 0 &&
                      (length % chunk == 0 || start[axis] + length == layout->shape[axis]);
        bool divides =
            chunk == layout->shape[axis] || (chunk % length == 0 && start[axis] % length == 0);
        touched *= covers || divides ? (double)ceil_div(length, chunk)
                                     : 1 + (double)(length - 1) / (double)chunk;
        if (chunk == layout->shape[axis]) /* a short last box reads as much as the others */
            touched *= (double)(ceil_div(chunk, length) * length) / (double)chunk;
        bytes *= (double)chunk;
        are_whole &= covers;
    }
    return touched * (bytes + RUN_COST) * (is_write && !are_whole ? 3 : 1);
}

double storage_cost(const Storage *storage, const int64_t *start, const int64_t *extent,
                    bool is_write) {
    return storage->chunks ? cost_in_chunks(storage, start, extent, is_write)
                           : cost_in_runs(storage, extent);
}
