#include "mpi/job.h"

#include <string.h>

#include "base/arith.h"
#include "mpi/hash.h"

enum { USUAL_BUFFER_BYTES = 64 << 20, SMALLEST_BUFFER_BYTES = 64 };

Phrase job_tensor_text(const MpiJob *job, int tensor) {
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
                    job_tensor_text(job, index).text);
    for (int i = 0; i < rank && given.start; i++) {
        box[i] = given.start[i];
        box[rank + i] = given.stop[i];
        if (box[i] < 0 || box[i] > box[rank + i] || box[rank + i] > global->shape[i])
            return fail(error, RST_ERROR_INDEX,
                        "mpi: %" PRId64 ":%" PRId64 " is no range of axis %d of %s, of shape %s",
                        box[i], box[rank + i], i, job_tensor_text(job, index).text,
                        tuple_text(global->shape, rank).text);
    }
    return true;
}

/* The core checks a layout, by planning a copy from it or to it. */
static bool layout_check(const MpiJob *job, int index, Arena *arena) {
    const rst_tensor *local = &job->tensors[index].local;
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "reference";
    *(index < job->input_count ? &options.inputs : &options.outputs) = local;
    rst_graph *graph = rst_graph_new(&arena->allocator);
    rst_value x = rst_input(graph, NULL, local->dtype, (rst_dims){local->shape, local->rank});
    rst_error error;
    rst_plan_free(rst_plan_new(&x, 1, &options, &error));
    rst_graph_free(graph);
    return error.status == RST_OK || fail(arena->error, error.status, "mpi: in the box of %s: %s",
                                          job_tensor_text(job, index).text, error.message);
}

static bool local_init(MpiJob *job, int index, const int64_t *given_strides, Arena *kept) {
    Spread *tensor = &job->tensors[index];
    const int64_t *box = job->boxes + tensor->place;
    int rank = tensor->global->rank;
    int64_t *shape = ARENA_NEW(kept, int64_t, 2 * (int64_t)rank);
    if (!shape)
        return false;
    int64_t *strides = shape + rank, size = rst_dtype_size(tensor->global->dtype);
    bool is_empty = box_is_empty(box, rank);
    for (int64_t i = rank, packed = size; i--; packed *= is_empty ? 1 : shape[i]) {
        shape[i] = box[rank + i] - box[i];
        strides[i] = given_strides ? given_strides[i] : packed;
    }
    tensor->local = (rst_tensor){
        .dtype = tensor->global->dtype, .rank = rank, .shape = shape, .strides = strides};
    if (given_strides && !layout_check(job, index, kept))
        return false;
    tensor->high = is_empty ? 0 : size;
    for (int i = 0; i < rank && !is_empty; i++)
        *(strides[i] < 0 ? &tensor->low : &tensor->high) += (shape[i] - 1) * strides[i];
    return true;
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

bool job_init(MpiJob *job, const rst_value *outputs, int64_t count, const rst_mpi_box *held,
              const rst_mpi_box *wanted, const rst_mpi_options *options, Arena *kept,
              Arena *arena) {
    const rst_graph *graph = (*outputs)->graph;
    *job = (MpiJob){.input_count = graph->input_count,
                    .tensor_count = graph->input_count + (int)count};
    if (!wanted || (job->input_count && !held))
        return fail(arena->error, RST_ERROR_VALUE, "mpi: `%s` is NULL", wanted ? "held" : "wanted");
    if (!read_options(job, options, arena->error) ||
        !(job->tensors = ARENA_NEW(kept, Spread, job->tensor_count)))
        return false;
    for (int i = 0; i < job->tensor_count; i++) {
        const Node *global =
            i < job->input_count ? graph->inputs[i] : outputs[i - job->input_count];
        job->tensors[i] = (Spread){.global = global, .place = job->box_words};
        job->box_words += 2 * (int64_t)global->rank;
    }
    if (!(job->boxes = ARENA_NEW(arena, int64_t, job->box_words)))
        return false;
    for (int i = 0; i < job->tensor_count; i++) {
        rst_mpi_box box = i < job->input_count ? held[i] : wanted[i - job->input_count];
        if (!box_init(job, i, box, arena->error) || !local_init(job, i, box.strides, kept))
            return false;
    }
    for (int i = 0; i < count; i++)
        if (!pieces_add(&job->pieces, outputs[i], i, arena))
            return false;
    return true;
}

/* ---- Fingerprints ---- */

static void print_tensors(Fingerprint *print, int aspect, const Spread *tensors, int count) {
    Text text = text_over(print->texts[aspect], sizeof print->texts[aspect]);
    uint64_t *hash = &print->hashes[aspect];
    for (int i = 0; i < count; i++) {
        const Node *node = tensors[i].global;
        *hash = hash_words(hash_word(*hash, node->dtype), node->shape, node->rank);
        text_add(&text, "%s%s %s", i ? ", " : "", rst_dtype_name(node->dtype),
                 tuple_text(node->shape, node->rank).text);
    }
    text_add(&text, "%s", count ? "" : "none");
}

static uint64_t hash_piece(uint64_t hash, const Piece *piece, bool is_first) {
    const Node *node = piece->node;
    hash =
        hash_words(hash_word(hash, (uint64_t)piece->output), piece->box, 2 * (int64_t)piece->rank);
    hash = hash_word(hash, node->kind == NODE_INPUT ? (uint64_t)node->input.index : node->dtype);
    for (const Coordinate *c = piece->coordinates; c < piece->coordinates + node->rank; c++)
        hash = hash_words(hash, (const int64_t[]){c->origin, c->step, c->axis}, 3);
    for (const Hop *hop = piece->hops; hop; hop = hop->next)
        hash = hash_word(hash_word(hash, hop->step), hop->dtype);
    /* Pieces of one constant mostly follow each other. */
    bool is_new = node->kind == NODE_CONSTANT && (is_first || piece[-1].node != node);
    for (int64_t i = is_new ? node->elements * rst_dtype_size(node->dtype) : 0; i--;)
        hash = hash_word(hash, node->table.data[i]);
    return hash;
}

void job_fingerprint(Fingerprint *print, const MpiJob *job) {
    memset(print, 0, sizeof *print);
    print_tensors(print, 0, job->tensors, job->input_count);
    print_tensors(print, 1, job->tensors + job->input_count, job->tensor_count - job->input_count);
    for (int64_t i = 0; i < job->pieces.count; i++)
        print->hashes[2] = hash_piece(print->hashes[2], &job->pieces.items[i], !i);
    print->hashes[3] = (uint64_t)job->buffer_bytes;
    Text text = text_over(print->texts[3], sizeof print->texts[3]);
    text_add(&text, "%" PRId64, job->buffer_bytes);
}

bool fingerprints_match(const Fingerprint *ours, const Fingerprint *first, rst_error *error) {
    static const char *const names[ASPECTS] = {"inputs", "outputs", "operations", "buffer_bytes"};
    for (int i = 0; i < ASPECTS; i++) {
        if (ours->hashes[i] == first->hashes[i])
            continue;
        if (strcmp(ours->texts[i], first->texts[i]) == 0)
            return fail(error, RST_ERROR_VALUE,
                        "mpi: the ranks disagree: its %s differ from those of rank 0", names[i]);
        return fail(error, RST_ERROR_VALUE,
                    "mpi: the ranks disagree on %s: it has %s, and rank 0 has %s", names[i],
                    ours->texts[i], first->texts[i]);
    }
    return true;
}
