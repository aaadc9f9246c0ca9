/* Dividing the outputs into batches, and choosing between one pass and two. */
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "cpu/cpu.h"
#include "stream/stream.h"

enum { SMALL_JOB = 4 << 20 }; /* bytes, up to which one window needs no search */

/* How to compute a batch. */
typedef struct {
    Batch batch;
    WindowShape last, first; /* the first pass does not fit if there is none */
    double cost;
} BatchStrategy;

static Batch batch_of(const rst_stream *stream, int first, int count) {
    const Layout *layout = &stream->job.outputs[first].layout;
    return (Batch){.first = first,
                   .count = count,
                   .targets = &stream->job.outputs[first],
                   .storages = &stream->outputs[first],
                   .in_order = stream->options.in_order,
                   .rank = layout->rank,
                   .shape = layout->shape};
}

/* Outputs that must be given in order take the second pass one at a time. */
static int turns_of(const Batch *batch) {
    return batch->in_order ? batch->count : 1;
}

static bool is_good(const BatchStrategy *way) {
    return way->cost <= GOOD_COST * (double)batch_bytes(&way->batch);
}

static bool try_two_passes(BatchStrategy *way, rst_stream *stream, Batch batch) {
    BatchStrategy two = {.batch = batch};
    int turns = turns_of(&batch), widest = 0;
    batch.role = FIRST_PASS;
    if (!stream->options.spill || !shape_choose(&two.first, stream, &batch))
        return !stream->options.spill;
    for (int i = 1; i < turns; i++)
        widest = batch.targets[i].layout.high > batch.targets[widest].layout.high ? i : widest;
    batch = turns > 1 ? batch_of(stream, batch.first + widest, 1) : batch;
    batch.role = SECOND_PASS;
    batch.other_window = two.first.extent;
    if (!shape_choose(&two.last, stream, &batch))
        return false;
    two.cost = two.first.cost + turns * two.last.cost;
    if (two.first.fits && two.last.fits && two.cost < way->cost)
        *way = two;
    return true;
}

static bool try_passes(BatchStrategy *way, rst_stream *stream, Batch batch) {
    BatchStrategy one = {.batch = batch};
    if (!shape_choose(&one.last, stream, &batch))
        return false;
    if ((one.cost = one.last.cost) < way->cost)
        *way = one;
    return is_good(way) || try_two_passes(way, stream, batch);
}

/* No box of x.T.ravel() reads long runs, but one of x.T does. So a result whose axes were merged
 * may be computed in the shape that it had before. */
static bool try_regrouping(BatchStrategy *way, rst_stream *stream, Batch batch) {
    const Node *const *result = &batch.targets->node, *node = *result;
    while (node->kind == NODE_STEP)
        node = node->operands[0];
    if (node->kind != NODE_RESHAPE || batch.count > 1 || batch.storages->chunks ||
        batch.intermediate)
        return true;
    struct {
        Node node;
        Target target;
        Storage storage;
    } *other = arena_array(&stream->arena, 1, sizeof *other);
    if (!other)
        return false;
    batch.is_regrouped = batch.in_order = true;
    batch.rank = node->operands[0]->rank;
    batch.shape = node->operands[0]->shape;
    other->node = (Node){.kind = NODE_RESHAPE,
                         .id = (*result)->id + 1,
                         .dtype = (*result)->dtype,
                         .rank = batch.rank,
                         .shape = batch.shape,
                         .elements = node->elements,
                         .operand_count = 1,
                         .operands = result};
    other->target.node = &other->node;
    batch.targets = &other->target;
    batch.storages = &other->storage;
    return storage_for_node(&other->storage, &other->target.layout, &other->node, &stream->arena) &&
           try_passes(way, stream, batch);
}

static bool find_way(BatchStrategy *way, rst_stream *stream, Batch batch) {
    *way = (BatchStrategy){.batch = batch, .cost = batch.rank ? HUGE_VAL : 0};
    for (int i = 0; i < batch.rank; i++)
        way->last.extent[i] = 1;
    return !batch.rank ||
           (try_passes(way, stream, batch) && (is_good(way) || try_regrouping(way, stream, batch)));
}

static bool add_batch(rst_stream *stream, Batch batch) {
    Passes *passes = &stream->passes;
    if (!(passes->batches =
              arena_grow(&stream->arena, passes->batches, passes->count, sizeof batch)))
        return false;
    passes->batches[passes->count++] = batch;
    passes->work += batch_bytes(&batch);
    return true;
}

static bool add_way(rst_stream *stream, const BatchStrategy *way) {
    Batch batch = way->batch;
    const int64_t *last = arena_copy(&stream->arena, way->last.extent, batch.rank, sizeof *last);
    const int64_t *first = arena_copy(&stream->arena, way->first.extent, batch.rank, sizeof *first);
    if (!last || !first)
        return false;
    stream->passes.cost += way->cost;
    batch.role = way->first.fits ? FIRST_PASS : ONE_PASS;
    batch.window = way->first.fits ? first : last;
    batch.other_window = last;
    if (!add_batch(stream, batch) || batch.role == ONE_PASS)
        return !stream->error.status;

    stream->passes.cell_bytes = max64(stream->passes.cell_bytes, batch_bytes(&batch));
    int turns = turns_of(&batch);
    batch.role = SECOND_PASS;
    batch.window = last;
    batch.other_window = first;
    for (batch.count /= turns; turns--; batch.first++, batch.targets++, batch.storages++) {
        if (!add_batch(stream, batch))
            return false;
        batch.spill_offset += batch_bytes(&batch);
    }
    return true;
}

/* Outputs that take turns share their reading only by a first pass. The first of them stands for
 * all in judging whether that pays. */
static bool add_outputs(rst_stream *stream, int first, int count) {
    Batch all = batch_of(stream, first, count);
    int turns = turns_of(&all);
    BatchStrategy way;
    for (int i = 0; i < turns; i++) {
        if (!find_way(&way, stream, batch_of(stream, first + i, count / turns)))
            return false;
        if (!i && turns > 1 && all.rank && !is_good(&way)) {
            BatchStrategy shared = {.cost = turns * way.cost};
            if (!try_two_passes(&shared, stream, all) || shared.first.fits)
                return shared.first.fits && add_way(stream, &shared);
        }
        if (!add_way(stream, &way))
            return false;
    }
    return true;
}

/* Outputs of many shapes can share their reading only by being computed whole. */
static bool is_one_window(bool *result, rst_stream *stream, const Batch *all) {
    *result = stream->plan->program->backend != &cpu_backend;
    int64_t most =
        all->count > 1 ? stream->options.memory : min64(stream->options.memory, SMALL_JOB);
    if (*result || batch_bytes(all) > most)
        return true;
    WindowCost demand;
    if (!window_measure(&demand, stream, &stream->job, all, NULL))
        return false;
    *result = demand.memory <= most - results_bytes(all, NULL);
    return true;
}

static bool same_shape(const Layout *a, const Layout *b) {
    return a->rank == b->rank && !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(int64_t));
}

bool batches_add_outputs(rst_stream *stream) {
    const Target *outputs = stream->job.outputs;
    int count = stream->job.output_count;
    for (int first = 0, stop; first < count; first = stop) {
        for (stop = first + 1;
             stop < count && same_shape(&outputs[first].layout, &outputs[stop].layout);)
            stop++;
        if (outputs[first].layout.elements && !add_outputs(stream, first, stop - first))
            return false;
    }
    return true;
}

bool batches_add_intermediate(rst_stream *stream, const Intermediate *intermediate) {
    const Layout *layout = &intermediate->target.layout;
    Batch batch = {.count = 1,
                   .targets = &intermediate->target,
                   .storages = &intermediate->storage,
                   .intermediate = intermediate,
                   .rank = layout->rank,
                   .shape = layout->shape};
    BatchStrategy way;
    return find_way(&way, stream, batch) && add_way(stream, &way);
}

bool batches_choose(rst_stream *stream) {
    Batch all = batch_of(stream, 0, stream->job.output_count);
    all.rank = 0;
    bool whole;
    if (!is_one_window(&whole, stream, &all))
        return false;
    if (whole)
        return add_batch(stream, all);
    return batches_add_outputs(stream) &&
           (!stream->options.spill || intermediates_choose(stream, batch_bytes(&all)));
}
