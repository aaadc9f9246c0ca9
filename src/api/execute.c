#include "api/execute.h"

#include "api/aliasing.h"
#include "base/arith.h"
#include "base/bump.h"

const Program *prepare_copy(const Backend *backend, const Resources *resources, const Layout *dst,
                            const Layout *src, Arena *arena) {
    const Job *job = job_for_copy(dst, src, arena);
    return job ? backend->prepare(job, resources, arena) : NULL;
}

/* A job that is run into temporaries, which are then copied out. */
typedef struct {
    Job job;
    const Program *program, **copies;
    rst_tensor *temporaries; /* without their data */
} IndirectJob;

static bool indirect_plan(IndirectJob *indirect, const Program *direct, const Resources *resources,
                          Arena *arena) {
    const Backend *backend = direct->backend;
    const Job *job = direct->job;
    int count = job->output_count;
    Target *targets = ARENA_NEW(arena, Target, count);
    if (!targets || !(indirect->temporaries = ARENA_NEW(arena, rst_tensor, count)) ||
        !(indirect->copies = ARENA_NEW(arena, const Program *, count)))
        return false;
    for (int i = 0; i < count; i++) {
        Layout *layout = &targets[i].layout;
        targets[i].node = job->outputs[i].node;
        indirect->temporaries[i] = rst_value_tensor(targets[i].node);
        if (!layout_init(layout, &indirect->temporaries[i], "a temporary", arena) ||
            !(indirect->copies[i] =
                  prepare_copy(backend, resources, &job->outputs[i].layout, layout, arena)))
            return false;
    }
    indirect->job = *job;
    indirect->job.outputs = targets;
    return (indirect->program = backend->prepare(&indirect->job, resources, arena)) != NULL;
}

/* All that can fail comes first. */
static bool indirect_run(const Program *direct, const Resources *resources, Operands operands,
                         Arena *arena) {
    IndirectJob indirect;
    if (!indirect_plan(&indirect, direct, resources, arena))
        return false;
    for (int i = 0; i < indirect.job.output_count; i++)
        if (!(indirect.temporaries[i].data =
                  arena_buffer(arena, indirect.job.outputs[i].layout.high)))
            return false;
    const Backend *backend = direct->backend;
    const rst_tensor *outputs = operands.outputs;
    operands.outputs = indirect.temporaries;
    bool done = backend->run(indirect.program, resources, &operands, arena->error);
    for (int i = 0; done && i < indirect.job.output_count; i++)
        done = backend->run(indirect.copies[i], resources,
                            &(Operands){.inputs = &indirect.temporaries[i], .outputs = &outputs[i]},
                            arena->error);
    return done;
}

/* What planning takes is found by planning. The copies allocate nothing. */
static int64_t indirect_memory(const Program *direct, Resources resources, rst_error *error) {
    const rst_allocator lender = resources.allocator;
    Bump trial = {.size = INT64_MAX, .lender = &lender};
    resources.allocator = bump_allocator(&trial);
    Arena arena = arena_new(&resources.allocator, error);
    IndirectJob indirect;
    bool is_planned = indirect_plan(&indirect, direct, &resources, &arena);
    for (int i = 0; is_planned && i < indirect.job.output_count; i++)
        bump_count(&trial.used, indirect.job.outputs[i].layout.high, 1);
    if (is_planned)
        direct->backend->count_memory(indirect.program, &trial.used);
    arena_free(&arena);
    return is_planned ? trial.used : -1;
}

/* Each of these releases all its memory before the next starts. */
int64_t execute_memory(const Program *program, const Resources *resources, bool may_overlap,
                       rst_error *error) {
    int64_t checking = 0, running = 0;
    aliasing_count_memory(program->job, &checking);
    program->backend->count_memory(program, &running);
    int64_t indirect = may_overlap ? indirect_memory(program, *resources, error) : 0;
    return indirect < 0 ? -1 : max64(max64(checking, running), indirect);
}

static bool all_on_host(const rst_tensor *tensors, int count) {
    for (int i = 0; i < count; i++)
        if (tensors[i].memory != RST_MEMORY_HOST)
            return false;
    return true;
}

static NOINLINE bool execute_with_care(const Program *program, const Resources *resources,
                                       Operands operands, rst_error *error) {
    const Job *job = program->job;
    int overlapping;
    if (!aliasing_check(job, operands.inputs, operands.outputs, &resources->allocator, &overlapping,
                        error))
        return false;
    if (overlapping >= 0 && job->is_window)
        return fail(error, RST_ERROR_VALUE,
                    "window: the output overlaps input %d, which only a whole run allows",
                    overlapping);
    if (program->on_host && all_on_host(operands.inputs, job->input_count) &&
        all_on_host(operands.outputs, job->output_count))
        program = program->on_host;
    const Backend *backend = program->backend;
    operands.overlap = overlapping >= 0;
    if (backend->memories != HOST_ONLY || !operands.overlap)
        return backend->run(program, resources, &operands, error);
    Arena arena = arena_new(&resources->allocator, error);
    bool done =
        backend->run_in_place && backend->run_in_place(program, resources, &operands, &arena);
    arena_free(&arena);
    if (error->status == RST_ERROR_MEMORY && is_bump(&resources->allocator))
        error_begin(error, NULL); /* a workspace is only sure to have room for the temporaries */
    if (done || error->status != RST_OK)
        return done;
    arena = arena_new(&resources->allocator, error);
    done = indirect_run(program, resources, operands, &arena);
    arena_free(&arena);
    return done;
}

bool execute(const Program *program, const Resources *resources, const rst_tensor *inputs,
             const rst_tensor *outputs, rst_error *error) {
    Operands operands = {.inputs = inputs, .outputs = outputs};
    if (program->backend->memories == HOST_ONLY && plainly_apart(program->job, inputs, outputs))
        return program->backend->run(program, resources, &operands, error);
    return execute_with_care(program, resources, operands, error);
}
