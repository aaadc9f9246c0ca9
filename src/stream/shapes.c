/* Choosing windows. A shape grows from one element, each time along the axis that saves the most,
 * until memory is full or little is left to save. What it reads is measured by lowering it. */
#include <math.h>

#include "base/arith.h"
#include "stream/stream.h"

enum { SAMPLES = 3, AUDITED = 16, MAX_PERIODS = 12 };

static const double MEMORY_COST = 2; /* of a byte of buffer, whose pages must be faulted in */
static const double LEAST_RATE = 0.03, LEAST_LEAP = 0.1;

typedef struct {
    rst_stream *stream;
    const Batch *batch;
    Job job;
    int64_t periods[MAX_PERIODS]; /* the extents of chunks, which windows may do well to keep to */
    int period_count;
} WindowSearch;

/* The most memory, and the mean cost, of windows from along the diagonal. */
static bool sample_reads(WindowCost *result, const WindowSearch *search, const int64_t *extent) {
    const Batch *batch = search->batch;
    *result = (WindowCost){0};
    WindowCost demand = {0};
    WindowBox box = {0};
    for (int sample = 0; sample < SAMPLES; sample++) {
        bool is_new = !sample;
        for (int i = 0; i < batch->rank; i++) {
            int64_t start = (batch->shape[i] / extent[i] - 1) * sample / (SAMPLES - 1) * extent[i];
            is_new |= start != box.start[i];
            box.start[i] = start;
            box.stop[i] = start + extent[i];
        }
        if (is_new && !window_measure(&demand, search->stream, &search->job, batch, &box))
            return false;
        result->memory = max64(result->memory, demand.memory);
        result->cost += demand.cost / (double)SAMPLES;
    }
    return true;
}

static double write_cost(const WindowSearch *search, const int64_t *extent) {
    static const int64_t origin[RST_MAX_RANK];
    double cost = 0;
    for (int i = 0; i < search->batch->count; i++)
        cost += storage_cost(&search->batch->storages[i], origin, extent, true);
    return cost;
}

static double count_windows(const Batch *batch, const int64_t *extent) {
    double windows = 1;
    for (int i = 0; i < batch->rank; i++)
        windows *= (double)batch->shape[i] / (double)extent[i];
    return windows;
}

/* Of the temporary store, which a second pass answers for. A first can only guess at the cells, as
 * if the second will have as many windows. */
static double store_cost(const Batch *batch, const int64_t *extent) {
    double windows = count_windows(batch, extent), cells = batch->count, bytes = 0;
    if (batch->role != SECOND_PASS)
        return batch->role == FIRST_PASS ? windows * windows * RUN_COST : 0;
    for (int i = 0; i < batch->rank; i++)
        cells *= (double)(ceil_div(batch->shape[i], extent[i]) +
                          ceil_div(batch->shape[i], batch->other_window[i]) - 1);
    for (int i = 0; i < batch->count; i++)
        bytes += (double)batch->targets[i].layout.high;
    return 2 * (bytes + cells * RUN_COST);
}

static bool assess(WindowShape *shape, const WindowSearch *search) {
    const Batch *batch = search->batch;
    int64_t memory = search->stream->options.memory, results = results_bytes(batch, shape->extent);
    WindowCost demand = {0};
    if (results <= memory && batch->role != SECOND_PASS &&
        !sample_reads(&demand, search, shape->extent))
        return false;
    if (batch->role != ONE_PASS) /* a cell may be as large as the window */
        demand.memory = max64(demand.memory, results);
    double writing = batch->role == FIRST_PASS ? 0 : write_cost(search, shape->extent);
    shape->fits = demand.memory <= memory - results;
    shape->cost = count_windows(batch, shape->extent) * (WINDOW_COST + demand.cost + writing) +
                  MEMORY_COST * ((double)results + (double)demand.memory) +
                  store_cost(batch, shape->extent);
    return true;
}

/* The best step from a shape so far. */
typedef struct {
    const WindowShape *from;
    WindowShape to;
    double rate; /* what it saves, for how much it grows */
} GrowthStep;

/* `*fits` is left alone unless the extent is new and fits. */
static bool try_step(GrowthStep *step, const WindowSearch *search, int axis, int64_t extent,
                     bool *fits) {
    WindowShape shape = *step->from;
    extent = min64(extent, search->batch->shape[axis]);
    if (extent <= shape.extent[axis])
        return true;
    double growth = 1 - (double)shape.extent[axis] / (double)extent;
    shape.extent[axis] = extent;
    if (!assess(&shape, search))
        return false;
    double rate = (1 - shape.cost / step->from->cost) / growth;
    if (shape.fits && (!step->to.fits || rate > step->rate))
        step->to = shape, step->rate = rate;
    *fits |= shape.fits;
    return true;
}

/* About twice the extent, or as much as there is memory for. */
static bool try_doubling(GrowthStep *step, const WindowSearch *search, int axis) {
    int64_t extent = step->from->extent[axis];
    bool fits = false;
    for (int64_t more = extent; !fits && more && more >= extent / 8; more /= 2) {
        for (int i = 0; i < search->period_count; i++) {
            int64_t period = search->periods[i];
            if (!try_step(step, search, axis, max64((extent + more) / period, 1) * period, &fits))
                return false;
        }
        if (!try_step(step, search, axis, extent + more, &fits))
            return false;
    }
    return true;
}

/* As far as memory allows. Scattered indices read a whole axis, which pays only if many share it.
 */
static bool try_leaping(GrowthStep *step, const WindowSearch *search, int axis) {
    bool fits = false;
    for (int64_t extent = search->batch->shape[axis];
         !fits && extent / 2 > step->from->extent[axis]; extent /= 2)
        if (!try_step(step, search, axis, extent, &fits))
            return false;
    return true;
}

static bool is_in_order(const Batch *batch) {
    return batch->in_order && batch->role != FIRST_PASS;
}

static bool try_axes(GrowthStep *step, const WindowSearch *search,
                     bool (*try_axis)(GrowthStep *, const WindowSearch *, int)) {
    for (int axis = search->batch->rank; axis--;) {
        if (step->from->extent[axis] == search->batch->shape[axis])
            continue;
        if (!try_axis(step, search, axis))
            return false;
        if (is_in_order(search->batch))
            break;
    }
    return true;
}

/* From one element; or unless `first_axis` is -1, from as much of that axis as there is memory for.
 */
static bool grow(WindowShape *shape, const WindowSearch *search, int first_axis) {
    const Batch *batch = search->batch;
    for (int i = 0; i < batch->rank; i++)
        shape->extent[i] = 1;
    GrowthStep start = {.from = shape};
    if (!assess(shape, search) || (first_axis >= 0 && !try_leaping(&start, search, first_axis)))
        return false;
    *shape = start.to.fits ? start.to : *shape;
    for (bool grows = true; grows;) {
        GrowthStep step = {.from = shape}, leap = step;
        if (!try_axes(&step, search, try_doubling))
            return false;
        grows = step.to.fits && (!shape->fits || step.rate > LEAST_RATE);
        if (!grows && !try_axes(&leap, search, try_leaping))
            return false;
        if (grows || (grows = leap.to.fits && leap.rate > LEAST_LEAP))
            *shape = leap.to.fits ? leap.to : step.to;
    }
    if (batch->role == FIRST_PASS)
        shape->cost -= store_cost(batch, shape->extent);
    for (int i = 0; i < batch->rank && !search->period_count; i++) /* no sliver at the end */
        shape->extent[i] = ceil_div(batch->shape[i], ceil_div(batch->shape[i], shape->extent[i]));
    Batch chosen = *batch;
    chosen.window = shape->extent;
    return !shape->fits || batch_audit(&shape->cost, search->stream, &chosen, AUDITED, HUGE_VAL);
}

/* Growth may fill the memory along the wrong axis, before it finds that the right one pays only
 * when it is whole, as that of a take does. */
static bool search_widely(WindowShape *shape, const WindowSearch *search) {
    const Batch *batch = search->batch;
    if (!grow(shape, search, -1))
        return false;
    for (int axis = 0;
         axis < batch->rank && !is_in_order(batch) &&
         shape->cost > SEARCH_COST * batch->rank + FAIR_COST * (double)batch_bytes(batch);
         axis++) {
        WindowShape other;
        if (!grow(&other, search, axis))
            return false;
        *shape = other.fits && other.cost < shape->cost ? other : *shape;
    }
    return true;
}

static void add_period(WindowSearch *search, int64_t period) {
    for (int i = 0; i < search->period_count; i++)
        period = search->periods[i] == period ? 1 : period;
    if (period > 1 && search->period_count < MAX_PERIODS)
        search->periods[search->period_count++] = period;
}

static void find_periods(WindowSearch *search) {
    const rst_stream *stream = search->stream;
    int output_count = search->batch->count;
    for (int i = 0; i < output_count + stream->job.input_count; i++) {
        const Storage *storage =
            i < output_count ? &search->batch->storages[i] : &stream->inputs[i - output_count];
        for (int axis = 0; storage->chunks && axis < storage->layout->rank; axis++)
            add_period(search, min64(storage->chunks[axis], storage->layout->shape[axis]));
    }
    for (int i = search->period_count; i--;) {
        for (int j = 0; j < i; j++) {
            int64_t a = search->periods[i], b = search->periods[j], multiple;
            if (checked_mul(a / max64(gcd64(a, b), 1), b, &multiple))
                add_period(search, multiple);
        }
    }
}

bool shape_choose(WindowShape *shape, rst_stream *stream, const Batch *batch) {
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    WindowSearch search = {.stream = stream, .batch = batch};
    find_periods(&search);
    bool done = batch_job_init(&search.job, stream, batch, &arena) && search_widely(shape, &search);
    arena_free(&arena);
    return done;
}
