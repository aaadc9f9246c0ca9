#include "gpu/exec/program.h"

#include "base/arith.h"
#include "cpu/cpu.h"
#include "gpu/exec/run.h"

typedef struct {
    Program base;
    Gpu *gpu;
    bool compute;
    GpuSetup *setup; /* under the device's lock: a run whose tensors live elsewhere replaces it */
} GpuProgram;

static bool is_small(const Job *job, int64_t threshold) {
    for (int i = 0; threshold > 0 && i < job->input_count + job->output_count; i++)
        threshold -=
            min64(threshold, job_layout(job, i)->elements * dtype_size(job_layout(job, i)->dtype));
    return threshold > 0;
}

void gpu_release(const Program *base) {
    const GpuProgram *program = (const GpuProgram *)base;
    Gpu *gpu = program->gpu;
    rst_error ignored;
    if (!gpu->api->lock(gpu, &ignored)) { /* the device is beyond reach, and so stays as it is */
        if (program->setup)
            arena_free(&program->setup->arena);
        return;
    }
    setup_free(program->setup, gpu);
    gpu->api->unlock(gpu);
    gpu->api->close(gpu);
}

/* A window learns where its tensors live only when it runs. A small job may never need its
 * programs. */
static bool configure(GpuProgram *program, const Resources *resources, Arena *arena) {
    const Job *job = program->base.job;
    Gpu *gpu = program->gpu;
    rst_error *error = arena->error;
    if (is_small(job, gpu->cpu_threshold) &&
        !(program->base.on_host = cpu_backend.prepare(job, resources, arena)))
        return false;
    if (job->is_window)
        return true;
    if (!(program->setup =
              setup_new(job, NULL, gpu, program->compute, &resources->allocator, error)))
        return false;
    program->base.scratch_bytes = program->setup->plan.scratch_bytes;
    return program->base.on_host ||
           (gpu->api->enter(gpu, error) &&
            gpu->api->leave(gpu, setup_load(program->setup, gpu, error), "making a plan", error));
}

const Program *gpu_prepare(const Backend *backend, Gpu *gpu, bool compute, const Job *job,
                           const Resources *resources, Arena *arena) {
    GpuProgram *program = ARENA_NEW(arena, GpuProgram, 1);
    if (!program) {
        gpu->api->close(gpu);
        return NULL;
    }
    *program = (GpuProgram){{.backend = backend, .job = job}, gpu, compute, NULL};
    if (configure(program, resources, arena))
        return &program->base;
    gpu_release(&program->base);
    return NULL;
}

static bool fit_setup(GpuProgram *program, const Resources *resources, const Operands *operands,
                      rst_error *error) {
    if (program->setup && setup_fits(program->setup, operands, program->gpu))
        return true;
    GpuSetup *setup = setup_new(program->base.job, operands, program->gpu, program->compute,
                                &resources->allocator, error);
    if (setup) {
        setup_free(program->setup, program->gpu);
        program->setup = setup;
    }
    return setup != NULL;
}

bool gpu_run(const Program *base, const Resources *resources, const Operands *operands,
             rst_error *error) {
    GpuProgram *program = (GpuProgram *)base;
    Gpu *gpu = program->gpu;
    if (!gpu->api->enter(gpu, error))
        return false;
    bool done = fit_setup(program, resources, operands, error) &&
                setup_load(program->setup, gpu, error) &&
                setup_run(program->setup, gpu, resources, operands, error);
    return gpu->api->leave(gpu, done, "running a plan", error);
}

void gpu_explain(const Program *base, const Resources *resources, Text *text) {
    (void)resources;
    const GpuProgram *program = (const GpuProgram *)base;
    Gpu *gpu = program->gpu;
    rst_error error;
    if (!gpu->api->lock(gpu, &error)) {
        text_add(text, "%s\n", error.message);
        return;
    }
    text_add(text, "%s\n", gpu->description);
    if (base->on_host)
        text_add(text,
                 "note: with every tensor on the host, a job below %s runs on the CPU instead\n",
                 bytes_text(gpu->cpu_threshold).text);
    text_add(text, "%s: ", base->backend->name);
    launch_plan_explain(&program->setup->plan, text);
    gpu->api->unlock(gpu);
}
