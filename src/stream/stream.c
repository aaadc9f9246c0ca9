/* The public functions: making a stream, and stepping through its batches, passes and windows. */
#include "stream/stream.h"

#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "base/sized.h"
#include "graph/indices.h"
#include "os/system.h"

bool stream_heard(rst_stream *stream, rst_status status) {
    rst_error *error = &stream->error;
    if (status && !error->message[0])
        error_set(error, status, "stream: a function of the caller's failed");
    error->message[status ? sizeof error->message - 1 : 0] = '\0';
    error->status = status;
    return !status;
}

void buffer_clear(ReusedBuffer *buffer) {
    arena_free(&buffer->arena);
    *buffer = (ReusedBuffer){.arena = arena_new(&buffer->arena.allocator, buffer->arena.error)};
}

bool buffer_reserve(ReusedBuffer *buffer, int64_t size) {
    if (buffer->data && size <= buffer->size)
        return true;
    buffer_clear(buffer);
    buffer->data = arena_buffer(&buffer->arena, size);
    buffer->size = buffer->data ? size : 0;
    return buffer->data != NULL;
}

int64_t rst_stream_default_memory(void) {
    return system_memory() / 4;
}

static bool read_options(rst_stream_options *options, const rst_stream_options *given,
                         const rst_plan *plan, rst_error *error) {
    *options = (rst_stream_options)RST_STREAM_OPTIONS_INIT;
    if (!plan)
        return fail(error, RST_ERROR_VALUE, "the plan is NULL");
    if (!sized_read(options, given, sizeof *options, "RST_STREAM_OPTIONS_INIT", error))
        return false;
    if (options->memory < 0)
        return fail(error, RST_ERROR_VALUE, "stream: memory is %" PRId64 ", which is negative",
                    options->memory);
    if (!options->read || !options->spill != !options->unspill)
        return fail(error, RST_ERROR_VALUE,
                    "stream: the options need `read`, and both `spill` and `unspill` or neither");
    options->memory = options->memory ? options->memory : rst_stream_default_memory();
    return true;
}

static bool describe_tensors(rst_stream *stream) {
    const rst_stream_options *options = &stream->options;
    Arena *arena = &stream->arena;
    Job *job = &stream->job;
    Layout *inputs = arena_copy(arena, job->inputs, job->input_count, sizeof(Layout));
    Target *outputs = arena_copy(arena, job->outputs, job->output_count, sizeof(Target));
    stream->inputs = ARENA_NEW(arena, Storage, job->input_count);
    stream->outputs = ARENA_NEW(arena, Storage, job->output_count);
    stream->tensors = ARENA_NEW(arena, rst_tensor, job->output_count);
    if (!inputs || !outputs || !stream->inputs || !stream->outputs || !stream->tensors)
        return false;
    job->inputs = inputs;
    job->outputs = outputs;
    for (int i = 0; i < job->input_count; i++)
        if (!storage_init(&stream->inputs[i], &inputs[i], true,
                          options->input_chunks ? options->input_chunks[i] : NULL, arena))
            return false;
    int64_t total = 0;
    for (int i = 0; i < job->output_count; i++) {
        if (!storage_init(&stream->outputs[i], &outputs[i].layout, false,
                          options->output_chunks ? options->output_chunks[i] : NULL, arena))
            return false;
        if (!checked_add(total, outputs[i].layout.high, &total) || total > INT64_MAX / 4)
            return fail(&stream->error, RST_ERROR_LIMIT,
                        "stream: the outputs overflow the limit of 2^61 bytes");
    }
    return true;
}

/* What a window reads depends on the indices, so they come first. */
static bool read_indices(rst_stream *stream, Arena *arena) {
    const Job *job = &stream->job;
    bool *needed = ARENA_NEW(arena, bool, job->node_count);
    bool *wanted = needed ? ARENA_NEW(arena, bool, job->input_count) : NULL;
    if (!wanted)
        return false;
    for (int i = 0; i < job->take_count; i++)
        needed[job->takes[i]->operands[1]->id] = true;
    for (int id = job->node_count; id--;) {
        for (int i = 0; needed[id] && i < job->nodes[id]->operand_count; i++)
            needed[job->nodes[id]->operands[i]->id] = true;
        if (needed[id] && job->nodes[id]->kind == NODE_INPUT)
            wanted[job->nodes[id]->input.index] = true;
    }
    Operands operands = {.inputs = inputs_read_whole(stream, wanted, arena)};
    bool done = operands.inputs && indices_read(&operands, job, &stream->arena);
    stream->indices = operands.indices;
    return done;
}

rst_stream *rst_stream_new(const rst_plan *plan, const rst_stream_options *given,
                           rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    rst_stream_options options;
    if (!read_options(&options, given, plan, error))
        return NULL;
    Arena arena = arena_new(&plan->resources.allocator, error);
    rst_stream *stream = ARENA_NEW(&arena, rst_stream, 1);
    if (!stream)
        return NULL;
    arena.error = &stream->error;
    stream->arena = arena;
    stream->options = options;
    stream->plan = plan;
    stream->job = plan->job;
    arena = arena_new(&plan->resources.allocator, &stream->error);
    stream->batch_arena = stream->results.arena = stream->room.arena = arena;

    bool done = describe_tensors(stream) && (!plan->job.take_count || read_indices(stream, &arena));
    arena_free(&arena);
    if (done && batches_choose(stream))
        return stream;
    *error = stream->error;
    rst_stream_free(stream);
    return NULL;
}

void rst_stream_free(rst_stream *stream) {
    if (stream) {
        arena_free(&stream->results.arena);
        arena_free(&stream->room.arena);
        arena_free(&stream->batch_arena);
        arena_free(&stream->arena);
    }
}

static bool begin_batch(rst_stream *stream, const Batch *batch) {
    stream->batch = batch;
    stream->window = (WindowBox){0};
    stream->given = stream->computed = 0;
    arena_free(&stream->batch_arena);
    stream->batch_arena = arena_new(&stream->arena.allocator, &stream->error);
    buffer_clear(&stream->results);
    buffer_clear(&stream->room);
    return (batch->role == SECOND_PASS ||
            batch_job_init(&stream->batch_job, stream, batch, &stream->batch_arena)) &&
           buffer_reserve(&stream->results, results_bytes(batch, batch->window));
}

/* Moves to the next window. False at the end too. */
static bool advance(rst_stream *stream) {
    const Batch *batch = stream->batch;
    WindowBox *window = &stream->window;
    int axis = batch ? batch->rank : 0;
    while (axis && window->stop[axis - 1] == batch->shape[axis - 1])
        window->start[--axis] = 0;
    if (axis) {
        window->start[axis - 1] = window->stop[axis - 1];
        return true;
    }
    int next = batch ? (int)(batch - stream->passes.batches) + 1 : 0;
    return next < stream->passes.count && begin_batch(stream, &stream->passes.batches[next]);
}

static bool fill_window(rst_stream *stream) {
    const Batch *batch = stream->batch;
    for (int i = 0; i < batch->rank; i++) {
        stream->extent[i] = min64(batch->window[i], batch->shape[i] - stream->window.start[i]);
        stream->window.stop[i] = stream->window.start[i] + stream->extent[i];
    }
    int64_t bytes = window_lay_out(stream);
    stream->work_done += bytes;
    stream->computed += bytes / dtype_size(batch->targets->layout.dtype);
    stream->waiting = batch->role == FIRST_PASS || batch->intermediate ? 0 : batch->count;
    return (batch->role == SECOND_PASS || window_compute(stream)) &&
           (batch->role == ONE_PASS || window_exchange(stream)) &&
           (batch->role == FIRST_PASS || !batch->intermediate || intermediate_write(stream));
}

/* The largest box of the output itself that begins what is left of the window. */
static rst_piece regrouped_piece(rst_stream *stream) {
    rst_tensor tensor = rst_value_tensor(stream->job.outputs[stream->batch->first].node);
    int64_t left = stream->computed - stream->given, elements = 1, position = stream->given;
    bool may_grow = true;
    for (int i = tensor.rank; i--; position /= tensor.shape[i]) {
        int64_t start = stream->piece_start[i] = position % tensor.shape[i];
        elements *= stream->piece_extent[i] =
            may_grow ? min64(tensor.shape[i] - start, left / elements) : 1;
        may_grow &= stream->piece_extent[i] == tensor.shape[i];
    }
    tensor.shape = stream->piece_extent;
    tensor.data = stream->tensors->data;
    stream->tensors->data = (uint8_t *)tensor.data + elements * dtype_size(tensor.dtype);
    stream->given += elements;
    stream->waiting = elements < left;
    return (rst_piece){stream->batch->first, stream->piece_start, tensor};
}

static bool next_piece(rst_stream *stream, rst_piece *piece) {
    *piece = (rst_piece){.output = -1};
    while (piece->output < 0) {
        if (!stream->waiting && !(advance(stream) && fill_window(stream)))
            return false;
        const Batch *batch = stream->batch;
        if (batch->role == FIRST_PASS || batch->intermediate)
            return true;
        int index = batch->count - stream->waiting--;
        if (batch->is_regrouped)
            *piece = regrouped_piece(stream);
        else if (batch->targets[index].layout.elements)
            *piece =
                (rst_piece){batch->first + index, stream->window.start, stream->tensors[index]};
    }
    return true;
}

int rst_stream_next(rst_stream *stream, rst_piece *piece, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!stream || !piece)
        return fail(error, RST_ERROR_VALUE, "the stream or the piece is NULL");
    if (!stream->error.status && next_piece(stream, piece))
        return 1;
    *error = stream->error;
    return 0;
}

int64_t rst_stream_get(const rst_stream *stream, rst_stream_property property) {
    return !stream ? -1
           : property == RST_STREAM_SPILL_BYTES
               ? stream->passes.stored_bytes + stream->passes.cell_bytes
           : property == RST_STREAM_WORK      ? stream->passes.work
           : property == RST_STREAM_WORK_DONE ? stream->work_done
                                              : -1;
}
