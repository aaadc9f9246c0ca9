/* A run: finding or making an object for each tensor, the passes, and bringing results back. */
#include "gpu/exec/run.h"

#include "graph/indices.h"

typedef struct {
    const GpuSetup *setup;
    const Job *job;
    const DeviceTensor *tensors;
    Gpu *gpu;
    const GpuApi *api;
    const Resources *resources;
    const Operands *operands;
    DeviceObject *objects;
    Arena arena;
} GpuRun;

static bool adopt_objects(GpuRun *run) {
    const Job *job = run->job;
    for (int i = 0; MAY_BORROW && i < job->input_count + job->output_count; i++) {
        const rst_tensor *tensor = job_operand(job, run->operands, i);
        if (tensor->memory != RST_MEMORY_HOST && !run->resources->gles)
            return fail(run->arena.error, RST_ERROR_VALUE,
                        "%s is on a device, so rst_options.gles must name that",
                        job_tensor_text(job, i).text);
        if (tensor->memory != RST_MEMORY_HOST &&
            !run->api->adopt(run->gpu, &run->objects[i], &run->tensors[i], job_layout(job, i),
                             tensor, job_tensor_text(job, i).text, run->arena.error))
            return false;
    }
    return true;
}

/* Indices are checked on the host, so the inputs that they come from must be there. */
static const rst_tensor *inputs_for_indices(GpuRun *run) {
    const Job *job = run->job;
    int top = job->takes[job->take_count - 1]->id;
    bool *needed = ARENA_NEW(&run->arena, bool, top);
    rst_tensor *inputs =
        needed ? arena_copy(&run->arena, run->operands->inputs, job->input_count, sizeof *inputs)
               : NULL;
    for (int i = 0; inputs && i < job->take_count; i++)
        needed[job->takes[i]->operands[1]->id] = true;
    for (int id = top; inputs && id--;) {
        const Node *node = needed[id] ? job->nodes[id] : NULL;
        for (int i = 0; node && i < node->operand_count; i++)
            needed[node->operands[i]->id] = true;
        if (!node || node->kind != NODE_INPUT ||
            inputs[node->input.index].memory == RST_MEMORY_HOST)
            continue;
        int i = node->input.index;
        uint8_t *bytes = arena_buffer(&run->arena, run->tensors[i].bytes);
        if (!bytes || !run->api->download(run->gpu, run->objects[i], &run->tensors[i], bytes,
                                          run->arena.error))
            return NULL;
        inputs[i] = layout_tensor(&job->inputs[i], bytes - job->inputs[i].low);
    }
    return inputs;
}

static bool upload_indices(GpuRun *run) {
    const Job *job = run->job;
    const LaunchPlan *plan = &run->setup->plan;
    int indices = indices_tensor(plan);
    Operands operands = {.inputs = MAY_BORROW ? inputs_for_indices(run) : run->operands->inputs};
    uint8_t *bytes = operands.inputs && indices_read(&operands, job, &run->arena)
                         ? arena_buffer(&run->arena, run->tensors[indices].bytes)
                         : NULL;
    for (int i = 0; bytes && i < job->take_count; i++) {
        int slot = job->takes[i]->take.slot;
        indices_narrow(bytes + plan->index_addresses[slot], operands.indices[slot],
                       job->takes[i]->operands[1]->elements);
    }
    return bytes &&
           run->api->make(run->gpu, &run->objects[indices], &run->tensors[indices],
                          run->arena.error) &&
           run->api->upload(run->gpu, run->objects[indices], &run->tensors[indices], bytes,
                            run->arena.error);
}

static bool is_written(const GpuRun *run, const rst_tensor *input) {
    for (int i = 0; run->operands->overlap && i < run->job->output_count; i++)
        if (run->operands->outputs[i].memory != RST_MEMORY_HOST &&
            run->operands->outputs[i].handle == input->handle)
            return true;
    return false;
}

/* An input of the host is uploaded. One that an output may overwrite is copied first. */
static bool bring_input(GpuRun *run, int i) {
    const rst_tensor *tensor = &run->operands->inputs[i];
    const DeviceTensor *device_tensor = &run->tensors[i];
    DeviceObject given = run->objects[i];
    bool on_host = !MAY_BORROW || tensor->memory == RST_MEMORY_HOST;
    if (!run->setup->is_read[i] || (!on_host && !is_written(run, tensor)))
        return true;
    if (!run->api->make(run->gpu, &run->objects[i], device_tensor, run->arena.error))
        return false;
    if (on_host)
        return staging_upload(&run->setup->stagings[i], run->gpu, run->objects[i], device_tensor,
                              run->resources, tensor->data, run->arena.error);
    run->api->copy(run->gpu, run->objects[i], device_tensor, given, device_tensor);
    return true;
}

static bool run_passes(GpuRun *run) {
    const LaunchPlan *plan = &run->setup->plan;
    for (int pass = 0; pass < plan->pass_count; pass++) {
        int scratch = scratch_tensor(plan, pass);
        if (!run->api->make(run->gpu, &run->objects[scratch], &run->tensors[scratch],
                            run->arena.error) ||
            !run->api->launch(run->gpu, plan, &plan->passes[pass], &run->setup->loaded,
                              run->objects, run->arena.error))
            return false;
        for (int earlier = 0; earlier < pass; earlier++) {
            scratch = scratch_tensor(plan, earlier);
            if (plan->passes[earlier].last_reader == pass)
                run->api->drop(run->gpu, &run->objects[scratch], &run->tensors[scratch]);
        }
    }
    return true;
}

static bool run_all(GpuRun *run) {
    const Job *job = run->job;
    rst_error *error = run->arena.error;
    const int first_output = job->input_count, stop = first_output + job->output_count;
    if (!adopt_objects(run) || (job->take_count && !upload_indices(run)))
        return false;
    for (int i = 0; i < job->input_count; i++)
        if (!bring_input(run, i))
            return false;
    for (int i = first_output; i < stop; i++)
        if (job_operand(job, run->operands, i)->memory == RST_MEMORY_HOST &&
            !run->api->make(run->gpu, &run->objects[i], &run->tensors[i], error))
            return false;
    if (!run_passes(run))
        return false;
    for (int i = first_output; i < stop; i++) {
        const rst_tensor *tensor = job_operand(job, run->operands, i);
        if (tensor->memory == RST_MEMORY_HOST &&
            !staging_download(&run->setup->stagings[i], run->gpu, run->objects[i], &run->tensors[i],
                              run->resources, tensor->data, error))
            return false;
    }
    return true;
}

bool setup_run(const GpuSetup *setup, Gpu *gpu, const Resources *resources,
               const Operands *operands, rst_error *error) {
    const LaunchPlan *plan = &setup->plan;
    int64_t seed[128];
    GpuRun run = {.setup = setup,
                  .job = setup->job,
                  .tensors = plan->tensors,
                  .gpu = gpu,
                  .api = gpu->api,
                  .resources = resources,
                  .operands = operands,
                  .arena = arena_new(&resources->allocator, error)};
    arena_seed(&run.arena, seed, sizeof seed);
    if (!(run.objects = ARENA_NEW(&run.arena, DeviceObject, plan->tensor_count)))
        return false;
    run.objects[constants_tensor(plan)] = setup->loaded.constants_object;
    bool done = run_all(&run);
    for (int i = 0; i < plan->tensor_count; i++)
        gpu->api->drop(gpu, &run.objects[i], &plan->tensors[i]);
    arena_free(&run.arena);
    return done;
}
