#include "gpu/exec/setup.h"

static int travel_memory(const Gpu *gpu, bool compute) {
    return compute ? RST_MEMORY_GL_BUFFER : gpu->texture_memory;
}

/* Whether a tensor of the host lies on the device just as one that lives there would. */
static bool travels_whole(const Job *job, int tensor) {
    return job_layout(job, tensor)->c_order && !(job->is_window && tensor >= job->input_count);
}

static Location find_location(const Job *job, const Operands *operands, int tensor, int travel) {
    const Layout *layout = job_layout(job, tensor);
    Location location =
        operands ? location_of(job_operand(job, operands, tensor)) : layout->location;
    if (!layout->elements)
        return (Location){RST_MEMORY_HOST, 0};
    return location.memory == RST_MEMORY_HOST && travels_whole(job, tensor) ? (Location){travel, 0}
                                                                            : location;
}

bool setup_fits(const GpuSetup *setup, const Operands *operands, const Gpu *gpu) {
    const Job *job = setup->job;
    for (int i = 0; i < job->input_count + job->output_count; i++) {
        Location location =
            find_location(job, operands, i, travel_memory(gpu, setup->plan.compute));
        if (location.memory != setup->locations[i].memory ||
            location.skew != setup->locations[i].skew)
            return false;
    }
    return true;
}

static bool place_tensor(GpuSetup *setup, int tensor, Target *target, DeviceTensor *device_tensor,
                         int travel, const Limits *limits) {
    Location location = setup->locations[tensor];
    if (location.memory == RST_MEMORY_HOST ||
        (location.memory == travel && !location.skew && travels_whole(setup->job, tensor)))
        return staging_init(&setup->stagings[tensor], target, device_tensor, travel, limits,
                            &setup->arena);
    return device_tensor_for_caller(device_tensor, location, &target->layout, limits,
                                    job_tensor_text(setup->job, tensor).text, setup->arena.error);
}

static void mark_inputs(GpuSetup *setup) {
    const LaunchPlan *plan = &setup->plan;
    for (const LaunchPass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        for (int64_t launch = 0; launch < pass->launch_count; launch++) {
            const PieceBatch *batch = &pass->launches[launch].batch;
            for (int i = 0; i < batch->binding_count; i++)
                if (batch->bindings[i].tensor < setup->job->input_count)
                    setup->is_read[batch->bindings[i].tensor] = true;
        }
    }
}

static bool setup_init(GpuSetup *setup, const Operands *operands, Gpu *gpu, bool compute) {
    const Job *job = setup->job;
    Arena *arena = &setup->arena;
    int count = job->input_count + job->output_count, travel = travel_memory(gpu, compute);
    Layout *inputs = ARENA_NEW(arena, Layout, job->input_count);
    Target *outputs =
        inputs ? arena_copy(arena, job->outputs, job->output_count, sizeof(Target)) : NULL;
    DeviceTensor *tensors = outputs ? ARENA_NEW(arena, DeviceTensor, count) : NULL;
    if (!tensors || !(setup->locations = ARENA_NEW(arena, Location, count)) ||
        !(setup->stagings = ARENA_NEW(arena, HostStaging, count)) ||
        !(setup->is_read = ARENA_NEW(arena, bool, job->input_count)))
        return false;
    for (int i = 0; i < count; i++) {
        Target input = {.layout = *job_layout(job, i)};
        setup->locations[i] = find_location(job, operands, i, travel);
        if (!place_tensor(setup, i, i < job->input_count ? &input : &outputs[i - job->input_count],
                          &tensors[i], travel, &gpu->limits))
            return false;
        if (i < job->input_count)
            inputs[i] = input.layout;
    }
    setup->on_device = *job;
    setup->on_device.inputs = inputs;
    setup->on_device.outputs = outputs;
    if (!launch_plan_init(&setup->plan, &setup->on_device, tensors, &gpu->limits, compute, arena) ||
        !gpu->api->write(&setup->plan, arena))
        return false;
    mark_inputs(setup);
    return (setup->loaded.programs = ARENA_NEW(arena, void *, setup->plan.shader_count)) != NULL;
}

GpuSetup *setup_new(const Job *job, const Operands *operands, Gpu *gpu, bool compute,
                    const rst_allocator *allocator, rst_error *error) {
    Arena arena = arena_new(allocator, error);
    GpuSetup *setup = ARENA_NEW(&arena, GpuSetup, 1);
    if (!setup)
        return NULL;
    *setup = (GpuSetup){.arena = arena, .job = job};
    if (setup_init(setup, operands, gpu, compute))
        return setup;
    arena_free(&setup->arena);
    return NULL;
}

void setup_free(GpuSetup *setup, Gpu *gpu) {
    if (!setup)
        return;
    gpu->api->unload(gpu, &setup->plan, &setup->loaded);
    arena_free(&setup->arena);
}

bool setup_load(GpuSetup *setup, Gpu *gpu, rst_error *error) {
    setup->is_loaded = setup->is_loaded || gpu->api->load(gpu, &setup->plan, &setup->loaded, error);
    return setup->is_loaded;
}
