/* A shape is chosen from a few samples, but a window on a seam may have to be halved down to single
 * elements. An audit lowers more windows, to find what that costs. */
#include "base/arith.h"
#include "stream/stream.h"

enum { MAX_AUDITED = 1 << 16 };

/* For so many windows like this one. Where both halves are too large, the first stands for both. */
static bool add_halving(double *cost, rst_stream *stream, const Job *job, const Batch *batch,
                        WindowBox box, double boxes) {
    int64_t allowed = stream->options.memory - results_bytes(batch, batch->window);
    WindowCost demand;
    if (!window_measure(&demand, stream, job, batch, &box) || demand.memory <= allowed)
        return !stream->error.status;
    for (WindowHalves halves;
         demand.memory > allowed && window_halve(&halves, stream, job, batch, &box);) {
        bool takes_second = halves.demands[0].memory <= allowed;
        WindowCost other = halves.demands[!takes_second];
        demand = halves.demands[takes_second];
        (takes_second ? box.start : box.stop)[halves.axis] = halves.middle;
        *cost += boxes * (WINDOW_COST + (other.memory > allowed ? 0 : WINDOW_COST + other.cost));
        boxes *= other.memory > allowed ? 2 : 1;
    }
    *cost += boxes * (WINDOW_COST + demand.cost);
    return !stream->error.status;
}

/* In the order in which they are computed. */
static WindowBox window_at(const Batch *batch, int64_t number) {
    WindowBox box = {0};
    for (int i = batch->rank; i--;) {
        int64_t count = ceil_div(batch->shape[i], batch->window[i]);
        box.start[i] = number % count * batch->window[i];
        box.stop[i] = min64(box.start[i] + batch->window[i], batch->shape[i]);
        number /= count;
    }
    return box;
}

bool batch_audit(double *cost, rst_stream *stream, const Batch *batch, int64_t most, double bound) {
    if (batch->role == SECOND_PASS)
        return true;
    int64_t windows = 1;
    for (int i = 0; i < batch->rank; i++)
        windows *= ceil_div(batch->shape[i], batch->window[i]);
    int64_t spacing = ceil_div(windows, most);
    while (gcd64(spacing, windows) > 1) /* or they could all lie in one column */
        spacing++;
    Arena arena = arena_new(&stream->arena.allocator, &stream->error);
    Job job;
    bool ok = batch_job_init(&job, stream, batch, &arena);
    for (int64_t number = 0; ok && number < windows && *cost < bound; number += spacing)
        ok = add_halving(cost, stream, &job, batch, window_at(batch, number), (double)spacing);
    arena_free(&arena);
    return ok;
}

bool passes_audit(rst_stream *stream, double bound) {
    Passes *passes = &stream->passes;
    bool ok = true;
    for (int i = 0; ok && i < passes->count; i++)
        ok = batch_audit(&passes->cost, stream, &passes->batches[i], MAX_AUDITED, bound);
    return ok;
}
