/* What is in the temporary store: intermediates, and then the cells of two passes.
 *
 * Of two passes, the first has windows that suit the inputs, and the second windows that suit the
 * outputs. The edges of both cut each output into cells. A cell lies in one window of each pass, so
 * the temporary store holds each as one run, and the cells in C order. */
#include <string.h>

#include "base/arith.h"
#include "base/layouts/runs.h"
#include "base/numbers/dtype.h"
#include "stream/stream.h"

/* Gives the cell that begins at `start` its extents, and returns how many elements precede it. */
static int64_t find_cell(const Batch *batch, const int64_t *start, int64_t *extent) {
    int64_t before = 0, slab = 1;
    for (int i = 0; i < batch->rank; i++) {
        extent[i] = min64(min64(batch->window[i] - start[i] % batch->window[i],
                                batch->other_window[i] - start[i] % batch->other_window[i]),
                          batch->shape[i] - start[i]);
        before = before * batch->shape[i] + start[i] * slab;
        slab *= extent[i];
    }
    return before;
}

/* Moves a cell of output `index`, which is at `offset` in the store, by way of `room`. */
static bool move_cell(rst_stream *stream, int index, const int64_t *start, const int64_t *extent,
                      int64_t offset) {
    const rst_stream_options *options = &stream->options;
    const Storage *storage = &stream->batch->storages[index];
    int64_t strides[RST_MAX_RANK], bytes = storage_pack(storage, extent, strides);
    if (!buffer_reserve(&stream->room, bytes))
        return false;
    rst_tensor in_window = stream->tensors[index];
    in_window.shape = extent;
    rst_tensor packed = in_window;
    packed.data = stream->room.data;
    storage_pack(storage, stream->extent, strides);
    in_window.strides = strides;
    in_window.data = (uint8_t *)in_window.data + dot(start, strides, packed.rank) -
                     dot(stream->window.start, strides, packed.rank);

    const Resources *resources = &stream->plan->resources;
    rst_options copy = RST_OPTIONS_INIT;
    copy.threads = resources->threads;
    copy.pool = resources->pool.run ? &resources->pool : NULL;
    copy.allocator = &resources->allocator;
    rst_error *error = &stream->error;
    if (stream->batch->role == FIRST_PASS)
        return !rst_copy(&packed, &in_window, NULL, &copy, error) &&
               stream_heard(stream, options->spill(options->context, offset, packed.data,
                                                   (size_t)bytes, error));
    return stream_heard(stream, options->unspill(options->context, offset, packed.data,
                                                 (size_t)bytes, error)) &&
           !rst_copy(&in_window, &packed, NULL, &copy, error);
}

bool window_exchange(rst_stream *stream) {
    const Batch *batch = stream->batch;
    const WindowBox *window = &stream->window;
    int64_t start[RST_MAX_RANK], extent[RST_MAX_RANK];
    for (int i = 0; i < batch->rank; i++)
        start[i] = window->start[i];
    for (int axis = 0; axis >= 0;) {
        int64_t before = find_cell(batch, start, extent),
                base = stream->passes.stored_bytes + batch->spill_offset;
        for (int i = 0; i < batch->count; i++) {
            const Layout *layout = &batch->targets[i].layout;
            if (!move_cell(stream, i, start, extent, base + before * dtype_size(layout->dtype)))
                return false;
            base += layout->high;
        }
        for (axis = batch->rank - 1;
             axis >= 0 && (start[axis] += extent[axis]) == window->stop[axis]; axis--)
            start[axis] = window->start[axis];
    }
    return true;
}

bool intermediate_write(rst_stream *stream) {
    const rst_stream_options *options = &stream->options;
    const Intermediate *intermediate = stream->batch->intermediate;
    rst_tensor whole = rst_value_tensor(intermediate->target.node);
    const uint8_t *at = stream->tensors->data;
    for (Runs runs = runs_of(&whole, stream->window.start, stream->extent); runs.left;
         at += runs.bytes, runs_next(&runs))
        if (!stream_heard(stream,
                          options->spill(options->context, intermediate->offset + runs.offset, at,
                                         (size_t)runs.bytes, &stream->error)))
            return false;
    return true;
}

/* A box may be larger than what is needed of it, and so reach past what was stored. */
bool intermediate_read(rst_stream *stream, int input, const int64_t *start, const rst_tensor *box) {
    const rst_stream_options *options = &stream->options;
    const Intermediate *intermediate = stream->intermediates[input - stream->plan->job.input_count];
    rst_tensor whole = layout_tensor(&stream->job.inputs[input], NULL);
    uint8_t *at = box->data;
    for (Runs runs = runs_of(&whole, start, box->shape); runs.left;
         at += runs.bytes, runs_next(&runs)) {
        int64_t offset = runs.offset - intermediate->skipped,
                first = clamp64(-offset, 0, runs.bytes),
                stop = clamp64(intermediate->target.layout.high - offset, first, runs.bytes);
        if (stop - first < runs.bytes)
            memset(at, 0, (size_t)runs.bytes);
        if (first < stop &&
            !stream_heard(stream,
                          options->unspill(options->context, intermediate->offset + offset + first,
                                           at + first, (size_t)(stop - first), &stream->error)))
            return false;
    }
    return true;
}
