#include "api/execute.h"

#include "api/aliasing.h"

bool data_check(const Layout *layout, const rst_tensor *tensor, const char *who, rst_error *error) {
    if (layout->elements && !tensor->data)
        return fail(error, RST_ERROR_VALUE, "%s has shape %s but its data is NULL", who,
                    tuple_text(layout->shape, layout->rank).text);
    return true;
}

const Program *prepare_copy(const Backend *backend, const Layout *dst, const Layout *src,
                            Arena *arena) {
    typedef struct {
        Node node;
        Target target;
        Job job;
    } CopyJob;
    CopyJob *copy = ARENA_NEW(arena, CopyJob, 1);
    if (!copy)
        return NULL;
    copy->node = (Node){.kind = NODE_INPUT,
                        .dtype = src->dtype,
                        .rank = src->rank,
                        .shape = src->shape,
                        .elements = src->elements};
    copy->target = (Target){.node = &copy->node, .layout = *dst};
    copy->job = (Job){.nodes = &copy->target.node,
                      .inputs = src,
                      .outputs = &copy->target,
                      .node_count = 1,
                      .input_count = 1,
                      .output_count = 1};
    return backend->prepare(&copy->job, arena);
}

/* Runs the job into temporaries, then copies them out. All that can fail comes first. */
static NOINLINE bool run_aside(const Backend *backend, const Job *job, const Resources *resources,
                               const rst_tensor *inputs, const rst_tensor *outputs, Arena *arena) {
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
            !(copies[i] = prepare_copy(backend, &job->outputs[i].layout, layout, arena)))
            return false;
    }
    Job aside = *job;
    aside.outputs = targets;
    const Program *program = backend->prepare(&aside, arena);
    bool done = program && backend->run(program, resources, inputs, temporaries, arena->error);
    for (int i = 0; done && i < count; i++)
        done = backend->run(copies[i], resources, &temporaries[i], &outputs[i], arena->error);
    return done;
}

bool execute(const Backend *backend, const Program *program, const Resources *resources,
             const rst_tensor *inputs, const rst_tensor *outputs, rst_error *error) {
    int overlapping = -1;
    if (!plainly_apart(program->job, inputs, outputs) &&
        !aliasing_check(program->job, inputs, outputs, &resources->allocator, &overlapping, error))
        return false;
    if (overlapping < 0)
        return backend->run(program, resources, inputs, outputs, error);
    Arena arena = arena_new(&resources->allocator, error);
    bool done = run_aside(backend, program->job, resources, inputs, outputs, &arena);
    arena_free(&arena);
    return done;
}
