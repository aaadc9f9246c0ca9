#include "mpi/schedule/job.h"

#include <string.h>

#include "base/layouts/overlap.h"
#include "mpi/schedule/nodes.h"

enum { USUAL_BUFFER_BYTES = 64 << 20, SMALLEST_BUFFER_BYTES = 64 };

Phrase mpi_tensor_text(const MpiJob *job, int tensor) {
    bool is_input = tensor < job->input_count;
    return phrase("%s %d", is_input ? "input" : "output",
                  is_input ? tensor : tensor - job->input_count);
}

static bool box_init(MpiJob *job, int index, rst_mpi_box given, rst_error *error) {
    const Node *global = job->tensors[index].global;
    int64_t *box = job->boxes + job->tensors[index].place;
    int rank = global->rank;
    if (rank && !given.start != !given.stop)
        return fail(error, RST_ERROR_VALUE, "mpi: only one bound of the box of %s is NULL",
                    mpi_tensor_text(job, index).text);
    for (int i = 0; i < rank && given.start; i++) {
        box[i] = given.start[i];
        box[rank + i] = given.stop[i];
        if (box[i] < 0 || box[i] > box[rank + i] || box[rank + i] > global->shape[i])
            return fail(error, RST_ERROR_INDEX,
                        "mpi: %" PRId64 ":%" PRId64 " is no range of axis %d of %s, of shape %s",
                        box[i], box[rank + i], i, mpi_tensor_text(job, index).text,
                        tuple_text(global->shape, rank).text);
    }
    return true;
}

/* Also puts the strides after the box, for the other ranks to see. */
static bool local_init(MpiJob *job, int index, const int64_t *strides, Arena *arena) {
    DistributedTensor *tensor = &job->tensors[index];
    int64_t *box = job->boxes + tensor->place;
    int rank = tensor->global->rank;
    int64_t *shape = ARENA_NEW(arena, int64_t, rank);
    if (!shape)
        return false;
    for (int i = 0; i < rank; i++)
        shape[i] = box[rank + i] - box[i];
    rst_tensor local = {
        .dtype = tensor->global->dtype, .rank = rank, .shape = shape, .strides = strides};
    Phrase who = phrase("mpi: in the box of %s", mpi_tensor_text(job, index).text);
    if (!layout_init(&tensor->local, &local, who.text, arena))
        return false;
    memcpy(box + 2 * (ptrdiff_t)rank, tensor->local.strides, (size_t)rank * sizeof *box);
    return index < job->input_count || !layout_overlaps_itself(&tensor->local) ||
           fail(arena->error, RST_ERROR_VALUE, "%s: shape %s with strides %s overlaps itself",
                who.text, tuple_text(shape, rank).text, tuple_text(strides, rank).text);
}

static bool read_options(MpiJob *job, const rst_mpi_options *options, rst_error *error) {
    job->buffer_bytes = options->buffer_bytes ? options->buffer_bytes : USUAL_BUFFER_BYTES;
    job->threads = options->threads ? options->threads : 1;
    if (job->buffer_bytes < SMALLEST_BUFFER_BYTES)
        return fail(error, RST_ERROR_VALUE,
                    "mpi: buffer_bytes is %" PRId64 " but must be 0, or %d or more",
                    job->buffer_bytes, SMALLEST_BUFFER_BYTES);
    if (job->threads < 0 || job->threads > RST_MAX_THREADS)
        return fail(error, RST_ERROR_VALUE, "mpi: threads is %" PRId64 " but must be from 0 to %d",
                    job->threads, RST_MAX_THREADS);
    return true;
}

static bool global_init(MpiJob *job, const rst_value *outputs, int count, Arena *arena) {
    Layout *inputs = ARENA_NEW(arena, Layout, job->input_count);
    Storage *storages = inputs ? ARENA_NEW(arena, Storage, job->input_count) : NULL;
    Target *targets = storages ? ARENA_NEW(arena, Target, count) : NULL;
    if (!targets)
        return false;
    for (int i = 0; i < job->input_count; i++)
        if (!storage_for_node(&storages[i], &inputs[i], job->tensors[i].global, arena))
            return false;
    for (int i = 0; i < count; i++)
        targets[i].node = outputs[i];
    job->storages = storages;
    job->global = (Job){.inputs = inputs,
                        .outputs = targets,
                        .input_count = job->input_count,
                        .output_count = count};
    if (!job_collect_nodes(&job->global, arena))
        return false;
    if (!job->global.take_count)
        return job_copy_nodes(&job->global, arena);
    const Node *indices = job->global.takes[0]->operands[1];
    return fail(arena->error, RST_ERROR_UNSUPPORTED,
                "mpi: the indices of a take must be constants, since they decide the messages; "
                "those of shape %s come from an input",
                tuple_text(indices->shape, indices->rank).text);
}

bool mpi_job_init(MpiJob *job, const rst_value *outputs, int64_t count, const rst_mpi_box *held,
                  const rst_mpi_box *wanted, const rst_mpi_options *options, Arena *arena) {
    const rst_graph *graph = (*outputs)->graph;
    *job = (MpiJob){.input_count = graph->input_count,
                    .tensor_count = graph->input_count + (int)count};
    if (!wanted || (job->input_count && !held))
        return fail(arena->error, RST_ERROR_VALUE, "mpi: `%s` is NULL", wanted ? "held" : "wanted");
    if (!read_options(job, options, arena->error) ||
        !(job->tensors = ARENA_NEW(arena, DistributedTensor, job->tensor_count)))
        return false;
    for (int i = 0; i < job->tensor_count; i++) {
        const Node *global =
            i < job->input_count ? graph->inputs[i] : outputs[i - job->input_count];
        job->tensors[i] = (DistributedTensor){.global = global, .place = job->box_words};
        job->box_words += 3 * (int64_t)global->rank;
    }
    if (!(job->boxes = ARENA_NEW(arena, int64_t, job->box_words)))
        return false;
    for (int i = 0; i < job->tensor_count; i++) {
        rst_mpi_box box = i < job->input_count ? held[i] : wanted[i - job->input_count];
        if (!box_init(job, i, box, arena->error) || !local_init(job, i, box.strides, arena))
            return false;
    }
    return global_init(job, outputs, (int)count, arena);
}
