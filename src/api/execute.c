#include "api/execute.h"

#include "api/aliasing.h"

const Program *prepare_copy(const Backend *backend, const Resources *resources, const Layout *dst,
                            const Layout *src, Arena *arena) {
    const Job *job = job_for_copy(dst, src, arena);
    return job ? backend->prepare(job, resources, arena) : NULL;
}

/* Runs the job into temporaries, then copies them out. All that can fail comes first. */
static bool run_aside(const Backend *backend, const Job *job, const Resources *resources,
                      Operands operands, Arena *arena) {
    const rst_tensor *outputs = operands.outputs;
    int count = job->output_count;
    Target *targets = ARENA_NEW(arena, Target, count);
    rst_tensor *temporaries = targets ? ARENA_NEW(arena, rst_tensor, count) : NULL;
    const Program **copies = temporaries ? ARENA_NEW(arena, const Program *, count) : NULL;
    if (!copies)
        return false;
    for (int i = 0; i < count; i++) {
        Layout *layout = &targets[i].layout;
        targets[i].node = job->outputs[i].node;
        temporaries[i] = rst_value_tensor(targets[i].node);
        if (!layout_init(layout, &temporaries[i], "a temporary", arena) ||
            !(temporaries[i].data = arena_buffer(arena, layout->high)) ||
            !(copies[i] = prepare_copy(backend, resources, &job->outputs[i].layout, layout, arena)))
            return false;
    }
    Job aside = *job;
    aside.outputs = targets;
    const Program *program = backend->prepare(&aside, resources, arena);
    operands.outputs = temporaries;
    bool done = program && backend->run(program, resources, &operands, arena->error);
    for (int i = 0; done && i < count; i++)
        done = backend->run(copies[i], resources,
                            &(Operands){.inputs = &temporaries[i], .outputs = &outputs[i]},
                            arena->error);
    return done;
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
    if (done || error->status != RST_OK)
        return done;
    arena = arena_new(&resources->allocator, error);
    done = run_aside(backend, job, resources, operands, &arena);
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
