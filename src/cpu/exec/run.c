/* Sharing the panels of each pass among threads. */
#include "cpu/exec/run.h"

#include <stdatomic.h>

#include "base/bump.h"
#include "cpu/exec/workspace.h"
#include "cpu/sys/pool.h"

/* Chunks shrink as the work runs out: long ones keep streams going, short ones even out the end. */
enum { CHUNKS_PER_THREAD = 2, SHORTEST_CHUNK_SHARE = 16 };

typedef struct {
    const CpuPass *pass;
    const Machine *machine;
    const Buffers *buffers;
    int threads;
    _Atomic int64_t taken;
} PassWork;

int pass_threads(const CpuPass *pass, const Machine *machine, const Resources *resources) {
    int64_t worthwhile = pass->read + pass->written;
    if (worthwhile < 2 * machine->tuning.thread_traffic || !(HAS_THREADS || resources->pool.run))
        return 1;
    worthwhile /= machine->tuning.thread_traffic;
    return (int)min64(worthwhile,
                      resources->threads ? resources->threads : machine_threads(machine));
}

void run_on_threads(const Resources *resources, int threads, void (*work)(void *), void *argument) {
    if (threads > 1 && resources->pool.run)
        resources->pool.run(resources->pool.context, threads, work, argument);
    else if (threads > 1 && HAS_THREADS)
        pool_run(threads, work, argument);
    else
        work(argument);
}

static int64_t task_at(const CpuPass *pass, int64_t position) {
    int64_t low = 0, high = pass->task_count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        *(pass->starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

static void workspace_init(Workspace *workspace, const Machine *machine, const Buffers *buffers) {
    workspace->kernels = &machine->kernels;
    workspace->buffers = buffers;
}

/* Runs the panels that start in [from, to). */
static void run_chunk(Workspace *workspace, const CpuPass *pass, int64_t from, int64_t to) {
    for (int64_t i = task_at(pass, from); i < pass->task_count && pass->starts[i] < to; i++) {
        const Task *task = &pass->tasks[i];
        int64_t panels = task->tiling.panels;
        int64_t start = pass->starts[i], weight = (pass->starts[i + 1] - start) / panels;
        int64_t first = ceil_div(max64(from - start, 0), weight);
        int64_t stop = min64(ceil_div(to - start, weight), panels);
        if (first < stop)
            task_run(workspace, task, first, stop);
    }
}

static void take_chunks(void *argument) {
    PassWork *work = argument;
    Workspace workspace;
    workspace_init(&workspace, work->machine, work->buffers);
    int64_t length = work->pass->starts[work->pass->task_count];
    int64_t shortest = ceil_div(work->machine->tuning.thread_traffic, SHORTEST_CHUNK_SHARE);
    for (int64_t from = atomic_load(&work->taken); from < length;) {
        int64_t left = length - from;
        int64_t to = from + min64(max64(left / work->threads / CHUNKS_PER_THREAD, shortest), left);
        if (atomic_compare_exchange_weak(&work->taken, &from, to)) {
            run_chunk(&workspace, work->pass, from, to);
            from = to;
        }
    }
    work->machine->kernels.fence();
}

/* Not inlined, so that a thread never has two workspaces. */
static NOINLINE void take_all(const CpuPass *pass, const Machine *machine, const Buffers *buffers) {
    Workspace workspace;
    workspace_init(&workspace, machine, buffers);
    for (int64_t i = 0; i < pass->task_count; i++)
        task_run(&workspace, &pass->tasks[i], 0, pass->tasks[i].tiling.panels);
    if (pass->streams)
        machine->kernels.fence();
}

static void run_pass(const CpuPass *pass, const Machine *machine, const Resources *resources,
                     const Buffers *buffers) {
    int threads = pass_threads(pass, machine, resources);
    if (threads == 1) {
        take_all(pass, machine, buffers);
        return;
    }
    run_on_threads(resources, threads, take_chunks,
                   &(PassWork){pass, machine, buffers, threads, 0});
}

bool program_run(const CpuProgram *program, const Resources *resources, const rst_tensor *inputs,
                 const rst_tensor *outputs, const IndexArray *indices, rst_error *error) {
    const Program *base = &program->base;
    Buffers buffers = {{outputs, inputs}, NULL, base->job, indices};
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

bool cpu_run(const Program *base, const Resources *resources, const Operands *operands,
             rst_error *error) {
    const CpuProgram *program = (const CpuProgram *)base;
    if (!base->job->take_count)
        return program_run(program, resources, operands->inputs, operands->outputs, NULL, error);
    int64_t seed[32];
    Arena arena = arena_new(&resources->allocator, error);
    arena_seed(&arena, seed, sizeof seed);
    const IndexArray *indices = index_arrays_find(program, resources, *operands, &arena);
    bool done = indices && program_run(program, resources, operands->inputs, operands->outputs,
                                       indices, error);
    arena_free(&arena);
    return done;
}

void cpu_count_memory(const Program *program, int64_t *used) {
    if (program->job->take_count)
        index_arrays_count_memory((const CpuProgram *)program, used);
    if (program->scratch_bytes)
        bump_count(used, program->scratch_bytes, 1);
}
