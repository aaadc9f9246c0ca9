#include "support/streamed.h"

#include <stdlib.h>

#include "support/trial.h"

typedef struct {
    const rst_tensor *inputs;
    uint8_t *store;
    int64_t store_size;
} MemoryFiles;

static int in_windows, spilled;

int streams_in_windows(void) {
    return in_windows;
}

int streams_spilled(void) {
    return spilled;
}

/* Sets `strides` too, and returns the place of the box in C order, in bytes. */
static int64_t find_box(rst_tensor *part, const rst_tensor *whole, const int64_t *start,
                        const int64_t *extent, int64_t *strides) {
    int64_t packed = rst_dtype_size(whole->dtype), place = 0;
    for (int i = whole->rank; i--; packed *= whole->shape[i]) {
        assert_true(start[i] >= 0 && extent[i] > 0 && start[i] + extent[i] <= whole->shape[i]);
        strides[i] = whole->strides ? whole->strides[i] : packed;
        place += start[i] * packed;
    }
    *part = *whole;
    part->data = (uint8_t *)whole->data + dot(start, strides, whole->rank);
    part->shape = extent;
    part->strides = strides;
    return place;
}

static rst_status read_box(void *context, int64_t input, const int64_t *start,
                           const rst_tensor *box, rst_error *error) {
    rst_tensor part;
    int64_t strides[RST_MAX_RANK];
    find_box(&part, &((MemoryFiles *)context)->inputs[input], start, box->shape, strides);
    return rst_copy(box, &part, NULL, NULL, error);
}

static uint8_t *stored(const MemoryFiles *files, int64_t offset, size_t size) {
    assert_true(offset >= 0 && offset + (int64_t)size <= files->store_size);
    return files->store + offset;
}

static rst_status spill(void *context, int64_t offset, const void *bytes, size_t size,
                        rst_error *error) {
    memcpy(stored(context, offset, size), bytes, size);
    return error->status;
}

static rst_status unspill(void *context, int64_t offset, void *bytes, size_t size,
                          rst_error *error) {
    memcpy(bytes, stored(context, offset, size), size);
    return error->status;
}

static int64_t bytes_of(const rst_tensor *tensor) {
    int64_t bytes = rst_dtype_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++)
        bytes *= tensor->shape[i];
    return bytes;
}

static const int64_t *const *random_chunks(const rst_tensor *tensors, int64_t count, int side) {
    static int64_t shapes[2][MAX_TENSORS][RST_MAX_RANK];
    static const int64_t *lists[2][MAX_TENSORS];
    for (int i = 0; i < count; i++) {
        lists[side][i] = one_in(4) ? NULL : shapes[side][i];
        for (int axis = 0; axis < tensors[i].rank; axis++)
            shapes[side][i][axis] = random_in(1, tensors[i].shape[axis] + 1);
    }
    return one_in(4) ? lists[side] : NULL;
}

void run_streamed(const rst_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs) {
    int64_t count = rst_plan_output_count(plan), total = 0, given[MAX_TENSORS] = {0};
    for (int i = 0; i < count; i++)
        total += bytes_of(&outputs[i]);
    MemoryFiles files = {.inputs = inputs};
    rst_stream_options options = RST_STREAM_OPTIONS_INIT;
    options.memory = total / PICK(1, 2, 5, 20, 60) + 64 * count + PICK(150, 1000);
    options.read = read_box;
    options.spill = one_in(4) ? NULL : spill;
    options.unspill = options.spill ? unspill : NULL;
    options.context = &files;
    options.input_chunks = random_chunks(inputs, rst_plan_input_count(plan), 0);
    options.output_chunks = random_chunks(outputs, count, 1);
    options.in_order = one_in(3);

    rst_error error;
    rst_stream *stream = rst_stream_new(plan, &options, &error);
    files.store_size = rst_stream_get(stream, RST_STREAM_SPILL_BYTES);
    files.store = malloc((size_t)max64(files.store_size, 1));
    int64_t pieces = 0, last = 0;
    for (rst_piece piece; stream && rst_stream_next(stream, &piece, &error);) {
        if (piece.output < 0)
            continue;
        rst_tensor part;
        int64_t strides[RST_MAX_RANK];
        int64_t place =
            find_box(&part, &outputs[piece.output], piece.start, piece.tensor.shape, strides);
        assert_true(!options.in_order || (piece.output >= last && place == given[piece.output]));
        assert_int_equal(rst_copy(&part, &piece.tensor, NULL, NULL, NULL), RST_OK);
        given[last = piece.output] += bytes_of(&part);
        pieces++;
    }
    if (error.status)
        fail_msg("seed %ld: %s", current_seed(), error.message);
    for (int i = 0; i < count; i++)
        assert_int_equal(given[i], bytes_of(&outputs[i]));
    assert_int_equal(rst_stream_get(stream, RST_STREAM_WORK_DONE),
                     rst_stream_get(stream, RST_STREAM_WORK));
    in_windows += pieces > count;
    spilled += files.store_size > 0;
    free(files.store);
    rst_stream_free(stream);
}
