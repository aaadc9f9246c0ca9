/* Computing a window of a batch from input boxes of the inputs. */
#include <string.h>

#include "api/execute.h"
#include "base/arith.h"
#include "base/numbers/dtype.h"
#include "cpu/cpu.h"
#include "stream/input_boxes.h"
#include "stream/stream.h"

enum { ALIGNMENT = 64 };

bool batch_job_init(Job *job, const rst_stream *stream, const Batch *batch, Arena *arena) {
    *job = (Job){.inputs = stream->job.inputs,
                 .outputs = batch->targets,
                 .input_count = stream->job.input_count,
                 .output_count = batch->count};
    return job_collect_nodes(job, arena);
}

int64_t batch_bytes(const Batch *batch) {
    int64_t bytes = 0;
    for (int i = 0; i < batch->count; i++)
        bytes += batch->targets[i].layout.high;
    return bytes;
}

static int64_t result_bytes(const Target *output, const Batch *batch, const int64_t *extent) {
    int64_t bytes = batch->rank ? dtype_size(output->layout.dtype) : output->layout.high;
    for (int i = 0; i < batch->rank; i++)
        bytes *= extent[i];
    return bytes + floor_mod(-bytes, ALIGNMENT);
}

int64_t results_bytes(const Batch *batch, const int64_t *extent) {
    int64_t bytes = 0;
    for (int i = 0; i < batch->count; i++)
        bytes += result_bytes(&batch->targets[i], batch, extent);
    return bytes;
}

int64_t window_lay_out(rst_stream *stream) {
    const Batch *batch = stream->batch;
    int64_t strides[RST_MAX_RANK], offset = 0, bytes = 0;
    for (int i = 0; i < batch->count; i++) {
        const Target *output = &batch->targets[i];
        rst_tensor *tensor = &stream->tensors[i];
        *tensor = rst_value_tensor(output->node);
        tensor->shape = batch->rank ? stream->extent : tensor->shape;
        tensor->data = stream->results.data + offset;
        offset += result_bytes(output, batch, stream->extent);
        bytes += storage_pack(&batch->storages[i], tensor->shape, strides);
    }
    return bytes;
}

/* Narrows a job to `box`, and lets it write into tensors that hold only `window`. */
static bool narrow(Job *job, const Batch *batch, const WindowBox *window, const WindowBox *box,
                   Arena *arena) {
    if (!batch->rank)
        return true;
    Target *targets = arena_copy(arena, job->outputs, batch->count, sizeof(Target));
    int64_t *strides =
        targets ? ARENA_NEW(arena, int64_t, (int64_t)batch->count * batch->rank) : NULL;
    int64_t extent[RST_MAX_RANK];
    for (int i = 0; i < batch->rank; i++)
        extent[i] = window->stop[i] - window->start[i];
    for (int i = 0; strides && i < batch->count; i++, strides += batch->rank) {
        storage_pack(&batch->storages[i], extent, strides);
        targets[i].layout.strides = strides;
        targets[i].origin = window->start;
        targets[i].start = box->start;
        targets[i].stop = box->stop;
    }
    job->outputs = targets;
    return strides != NULL;
}

static int64_t memory_for(const InputBoxes *boxes, int64_t scratch_bytes) {
    int64_t memory;
    return checked_add(boxes->bytes, scratch_bytes, &memory) ? memory : INT64_MAX;
}

bool window_measure(WindowCost *demand, rst_stream *stream, const Job *whole, const Batch *batch,
                    const WindowBox *box) {
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    InputBoxes boxes = input_boxes_new(stream->inputs, stream->indices);
    Job job = *whole;
    job.reader = &boxes.reader;
    Schedule schedule = {0};
    bool done = narrow(&job, batch, box, box, &arena) && lower(&schedule, &job, 0, &arena);
    *demand = (WindowCost){memory_for(&boxes, schedule.scratch_bytes),
                           boxes.cost + (double)schedule.scratch_bytes / 2};
    arena_free(&arena);
    return done;
}

static bool read_box(rst_stream *stream, int input, const int64_t *start, const rst_tensor *box) {
    if (input >= stream->plan->job.input_count)
        return intermediate_read(stream, input, start, box);
    return stream_heard(
        stream, stream->options.read(stream->options.context, input, start, box, &stream->error));
}

rst_tensor *inputs_read_whole(rst_stream *stream, const bool *wanted, Arena *arena) {
    static const int64_t origin[RST_MAX_RANK];
    rst_tensor *tensors = ARENA_NEW(arena, rst_tensor, stream->job.input_count);
    for (int i = 0; tensors && i < stream->job.input_count; i++) {
        const Layout *layout = &stream->job.inputs[i];
        tensors[i] = layout_tensor(layout, NULL);
        if (layout->elements && (!wanted || wanted[i]) &&
            !((tensors[i].data = arena_buffer(arena, layout->high)) &&
              read_box(stream, i, origin, &tensors[i])))
            return NULL;
    }
    return tensors;
}

static const rst_tensor *read_input_boxes(rst_stream *stream, const InputBoxes *boxes,
                                          Arena *arena) {
    rst_tensor *tensors = ARENA_NEW(arena, rst_tensor, boxes->count);
    if (!tensors || !buffer_reserve(&stream->room, boxes->bytes))
        return NULL;
    for (int i = boxes->count; i--;) { /* lowering met the inputs from the last */
        const InputBox *box = &boxes->items[i];
        tensors[i] =
            layout_tensor(&stream->job.inputs[box->input], stream->room.data + box->offset);
        tensors[i].shape = box->extent;
        tensors[i].strides = box->strides;
        if (!read_box(stream, box->input, box->start, &tensors[i]))
            return NULL;
    }
    return tensors;
}

typedef enum { COMPUTED, TOO_LARGE, FAILED } BoxOutcome;

static BoxOutcome try_box(rst_stream *stream, const WindowBox *box, bool may_refuse,
                          const rst_tensor *results, Arena *arena) {
    const Resources *resources = &stream->plan->resources;
    InputBoxes boxes = input_boxes_new(stream->inputs, stream->indices);
    Job job = stream->batch_job;
    job.reader = &boxes.reader;
    const Program *program = narrow(&job, stream->batch, &stream->window, box, arena)
                                 ? cpu_backend.prepare(&job, resources, arena)
                                 : NULL;
    if (!program)
        return FAILED;
    int64_t allowed = stream->options.memory - stream->results.size;
    if (may_refuse && memory_for(&boxes, program->scratch_bytes) > allowed)
        return TOO_LARGE;
    if (program->scratch_bytes > allowed - stream->room.size)
        buffer_clear(&stream->room);
    Operands operands = {read_input_boxes(stream, &boxes, arena), results, stream->indices, false};
    return operands.inputs && cpu_backend.run(program, resources, &operands, &stream->error)
               ? COMPUTED
               : FAILED;
}

bool window_halve(WindowHalves *best, rst_stream *stream, const Job *job, const Batch *batch,
                  WindowBox *box) {
    int64_t least = INT64_MAX;
    for (int axis = 0; axis < batch->rank; axis++) {
        int64_t start = box->start[axis], stop = box->stop[axis], memory = 0;
        WindowHalves halves = {axis, .middle = stop - (stop - start) / 2};
        for (int i = 0; i < 2 && halves.middle < stop; i++) {
            (i ? box->start : box->stop)[axis] = halves.middle;
            bool measured = window_measure(&halves.demands[i], stream, job, batch, box);
            box->start[axis] = start;
            box->stop[axis] = stop;
            if (!measured)
                return false;
            memory += halves.demands[i].memory / 4;
        }
        if (halves.middle < stop && memory < least)
            *best = halves, least = memory;
    }
    return least < INT64_MAX;
}

/* Shapes are chosen from a few samples, so a window may need more than there is: at the seam of a
 * roll, or where indices scatter. It is then computed in halves. */
/* NOLINTNEXTLINE(misc-no-recursion): each level halves the box */
static bool compute_box(rst_stream *stream, WindowBox *box, const rst_tensor *results) {
    bool can_halve = false;
    for (int i = 0; i < stream->batch->rank; i++)
        can_halve |= box->stop[i] - box->start[i] > 1;
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    BoxOutcome attempt = try_box(stream, box, can_halve, results, &arena);
    arena_free(&arena);
    WindowHalves halves;
    if (attempt != TOO_LARGE ||
        !window_halve(&halves, stream, &stream->batch_job, stream->batch, box))
        return attempt == COMPUTED;

    int axis = halves.axis;
    int64_t start = box->start[axis], stop = box->stop[axis], middle = halves.middle;
    box->stop[axis] = middle;
    bool done = compute_box(stream, box, results);
    box->start[axis] = middle;
    box->stop[axis] = stop;
    done = done && compute_box(stream, box, results);
    box->start[axis] = start;
    return done;
}

/* Only the CPU's regions can be pointed at input boxes. */
static bool compute_whole(rst_stream *stream, const rst_tensor *results, Arena *arena) {
    const rst_plan *plan = stream->plan;
    const rst_tensor *inputs = inputs_read_whole(stream, NULL, arena);
    const Program *program =
        inputs ? plan->program->backend->prepare(&stream->job, &plan->resources, arena) : NULL;
    bool done = program && execute(program, &plan->resources, inputs, results, &stream->error);
    program_release(program);
    return done;
}

bool window_compute(rst_stream *stream) {
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    WindowBox box = stream->window;
    bool done = stream->plan->program->backend == &cpu_backend
                    ? compute_box(stream, &box, stream->tensors)
                    : compute_whole(stream, stream->tensors, &arena);
    arena_free(&arena);
    return done;
}
