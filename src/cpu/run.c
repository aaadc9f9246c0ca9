/* Sharing the tiles of each pass among threads. */
#include "cpu/pool.h"
#include "cpu/program.h"

/* Chunks shrink as the work runs out: long ones keep streams going, short ones even out the end. */
enum { CHUNKS_PER_THREAD = 2, SHORTEST_CHUNK_SHARE = 16 };

typedef struct {
    const CpuPass *pass;
    const Machine *machine;
    const Buffers *buffers;
    int threads;
    _Atomic int64_t taken;
} Work;

int pass_threads(const CpuPass *pass, const Machine *machine, const Resources *resources) {
    int64_t worthwhile = pass->read + pass->written;
    if (worthwhile < 2 * machine->thread_traffic || !(POOL_HAS_THREADS || resources->pool.run))
        return 1;
    worthwhile /= machine->thread_traffic;
    return (int)min64(worthwhile,
                      resources->threads ? resources->threads : machine_threads(machine));
}

static int64_t task_at(const CpuPass *pass, int64_t position) {
    int64_t low = 0, high = pass->task_count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(pass->starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

/* Runs the tiles that start in [from, to). */
static void run_chunk(const Work *work, int64_t from, int64_t to) {
    const CpuPass *pass = work->pass;
    for (int64_t i = task_at(pass, from); i < pass->task_count && pass->starts[i] < to; i++) {
        const Task *task = &pass->tasks[i];
        int64_t start = pass->starts[i], weight = (pass->starts[i + 1] - start) / task->tiles;
        int64_t first = ceil_div(max64(from - start, 0), weight);
        int64_t stop = min64(ceil_div(to - start, weight), task->tiles);
        if (first < stop)
            task->strategy->run(task, work->buffers, first, stop);
    }
}

static void take_chunks(void *argument) {
    Work *work = argument;
    int64_t length = work->pass->starts[work->pass->task_count];
    int64_t shortest = ceil_div(work->machine->thread_traffic, SHORTEST_CHUNK_SHARE);
    for (int64_t from = atomic_load(&work->taken); from < length;) {
        int64_t left = length - from;
        int64_t to = from + min64(max64(left / work->threads / CHUNKS_PER_THREAD, shortest), left);
        if (atomic_compare_exchange_weak(&work->taken, &from, to)) {
            run_chunk(work, from, to);
            from = to;
        }
    }
    work->machine->kernels.fence();
}

static void run_pass(const CpuPass *pass, const Machine *machine, const Resources *resources,
                     const Buffers *buffers) {
    int threads = pass_threads(pass, machine, resources);
    if (threads == 1) {
        for (int64_t i = 0; i < pass->task_count; i++)
            pass->tasks[i].strategy->run(&pass->tasks[i], buffers, 0, pass->tasks[i].tiles);
        if (pass->streams)
            machine->kernels.fence();
        return;
    }
    Work work = {pass, machine, buffers, threads, 0};
    if (resources->pool.run)
        resources->pool.run(resources->pool.context, threads, take_chunks, &work);
    else
        pool_run(threads, take_chunks, &work);
}

bool cpu_run(const Program *base, const Resources *resources, const Operands *operands,
             rst_error *error) {
    const CpuProgram *program = (const CpuProgram *)base;
    static const int64_t no_shift[FORM_TABLES + MAX_TABLES];
    Buffers buffers = {{operands->outputs, operands->inputs},
                       NULL,
                       base->job->nodes,
                       operands->indices,
                       no_shift,
                       NULL};
    Arena arena;
    if (base->scratch_bytes) {
        arena = arena_new(&resources->allocator, error);
        if (!(buffers.scratch = arena_buffer(&arena, base->scratch_bytes)))
            return false;
    }
    for (int i = 0; i < program->pass_count; i++)
        run_pass(&program->passes[i], program->machine, resources, &buffers);
    if (buffers.scratch)
        arena_free(&arena);
    return true;
}
