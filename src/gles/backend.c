#include "gles/backend.h"

#include <stdio.h>

#include "base/arith.h"
#include "cpu/cpu.h"
#include "gles/run.h"

typedef struct {
    Program base;
    rst_gles *gles;
    Setup *setup; /* under the device's lock: a run whose tensors live elsewhere replaces it */
} GlesProgram;

static bool is_compute(const Program *program) {
    return program->backend == &gles_backend;
}

static bool is_small(const Job *job, int64_t threshold) {
    for (int i = 0; threshold > 0 && i < job->input_count + job->output_count; i++)
        threshold -=
            min64(threshold, job_layout(job, i)->elements * dtype_size(job_layout(job, i)->dtype));
    return threshold > 0;
}

static void release(const Program *base) {
    const GlesProgram *program = (const GlesProgram *)base;
    rst_gles *gles = program->gles;
    rst_error ignored;
    if (!device_lock(gles, &ignored)) { /* the device is beyond reach, and so stays as it is */
        if (program->setup)
            arena_free(&program->setup->arena);
        return;
    }
    setup_free(program->setup, gles);
    if (cache_overflows(&gles->cache) && device_attach(gles, &ignored)) {
        cache_trim(&gles->cache, &gles->gl, false);
        device_detach(gles);
    }
    device_unlock(gles);
    rst_gles_close(gles);
}

/* A window learns where its tensors live only when it runs. A small job may never need its
 * programs. */
static bool configure(GlesProgram *program, const Resources *resources, Arena *arena) {
    const Job *job = program->base.job;
    rst_gles *gles = program->gles;
    rst_error *error = arena->error;
    if (is_compute(&program->base) && gles->gl.version < 31)
        return fail(
            error, RST_ERROR_SYSTEM,
            "gles: compute shaders need OpenGL ES 3.1, but the device has 3.0; the back end "
            "'gles-fragment' works on it");
    if (is_small(job, gles->cpu_threshold) &&
        !(program->base.on_host = cpu_backend.prepare(job, resources, arena)))
        return false;
    if (job->is_window)
        return true;
    if (!(program->setup =
              setup_new(job, NULL, gles, is_compute(&program->base), &resources->allocator, error)))
        return false;
    program->base.scratch_bytes = program->setup->plan.scratch_bytes;
    return program->base.on_host ||
           (device_enter(gles, error) &&
            device_leave(gles, setup_load(program->setup, gles, error), "making a plan", error));
}

static const Program *prepare(const Backend *backend, const Job *job, const Resources *resources,
                              Arena *arena) {
    GlesProgram *program = ARENA_NEW(arena, GlesProgram, 1);
    if (!program || !(program->gles = device_share(resources->gles, arena->error)))
        return NULL;
    program->base = (Program){.backend = backend, .job = job};
    if (configure(program, resources, arena))
        return &program->base;
    release(&program->base);
    return NULL;
}

static bool fit_setup(GlesProgram *program, const Resources *resources, const Operands *operands,
                      rst_error *error) {
    if (program->setup && setup_fits(program->setup, operands, program->gles))
        return true;
    Setup *setup = setup_new(program->base.job, operands, program->gles, is_compute(&program->base),
                             &resources->allocator, error);
    if (setup) {
        setup_free(program->setup, program->gles);
        program->setup = setup;
    }
    return setup != NULL;
}

static bool run(const Program *base, const Resources *resources, const Operands *operands,
                rst_error *error) {
    GlesProgram *program = (GlesProgram *)base;
    rst_gles *gles = program->gles;
    if (!device_enter(gles, error))
        return false;
    bool done = fit_setup(program, resources, operands, error) &&
                setup_load(program->setup, gles, error) &&
                setup_run(program->setup, gles, resources, operands, error);
    return device_leave(gles, done, "running a plan", error);
}

static void explain(const Program *base, const Resources *resources, Text *text) {
    (void)resources;
    const GlesProgram *program = (const GlesProgram *)base;
    rst_gles *gles = program->gles;
    rst_error error;
    if (!device_lock(gles, &error)) {
        text_add(text, "%s\n", error.message);
        return;
    }
    text_add(text, "%s\n", gles->description);
    if (base->on_host)
        text_add(text,
                 "note: with every tensor on the host, a job below %s runs on the CPU instead\n",
                 bytes_text(gles->cpu_threshold).text);
    text_add(text, "%s: ", base->backend->name);
    launch_plan_explain(&program->setup->plan, text);
    device_unlock(gles);
}

/* A device that cannot be opened is not listed. */
static bool describe(bool compute, int64_t *index, rst_device *device) {
    static const rst_gles_options options = RST_GLES_OPTIONS_INIT;
    rst_error ignored;
    bool found = false;
    for (int i = 0, count = process_check(&ignored) && egl_load(&ignored) ? egl_device_count() : 0;
         i < count && !found; i++) {
        rst_gles *gles = device_open(i, &options, &ignored);
        if (gles && (!compute || gles->gl.version >= 31) && (found = !(*index)--)) {
            snprintf(device->description, sizeof device->description, "%s", gles->description);
            device->threads = 1;
        }
        rst_gles_close(gles);
    }
    return found;
}

static bool describe_compute(int64_t *index, rst_device *device, rst_error *error) {
    (void)error;
    return describe(true, index, device);
}

static bool describe_fragment(int64_t *index, rst_device *device, rst_error *error) {
    (void)error;
    return describe(false, index, device);
}

static const Program *prepare_compute(const Job *job, const Resources *resources, Arena *arena) {
    return prepare(&gles_backend, job, resources, arena);
}

static const Program *prepare_fragment(const Job *job, const Resources *resources, Arena *arena) {
    return prepare(&gles_fragment_backend, job, resources, arena);
}

const Backend gles_backend = {
    "gles", HOST_ONLY | 1 << RST_MEMORY_GL_BUFFER, describe_compute, prepare_compute, run, explain,
    release};

const Backend gles_fragment_backend = {"gles-fragment",
                                       HOST_ONLY | 1 << RST_MEMORY_GL_TEXTURE |
                                           1 << RST_MEMORY_GL_PACKED,
                                       describe_fragment,
                                       prepare_fragment,
                                       run,
                                       explain,
                                       release};
