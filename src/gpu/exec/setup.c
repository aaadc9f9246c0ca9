#include "gpu/exec/setup.h"

static int travel_memory(const Gpu *gpu, bool compute) {
    return compute ? RST_MEMORY_GL_BUFFER : gpu->texture_memory;
}

/* Whether a tensor of the host lies on the device just as one that lives there would. */
static bool travels_whole(const Job *job, int tensor) {
    return job_layout(job, tensor)->c_order && !(job->is_window && tensor >= job->input_count);
}

static Home find_home(const Job *job, const Operands *operands, int tensor, int travel) {
    const Layout *layout = job_layout(job, tensor);
    Home home = operands ? home_of(job_operand(job, operands, tensor)) : layout->home;
    if (!layout->elements)
        return (Home){RST_MEMORY_HOST, 0};
    return home.memory == RST_MEMORY_HOST && travels_whole(job, tensor) ? (Home){travel, 0} : home;
}

bool setup_fits(const Setup *setup, const Operands *operands, const Gpu *gpu) {
    const Job *job = setup->job;
    for (int i = 0; i < job->input_count + job->output_count; i++) {
        Home home = find_home(job, operands, i, travel_memory(gpu, setup->plan.compute));
        if (home.memory != setup->homes[i].memory || home.skew != setup->homes[i].skew)
            return false;
    }
    return true;
}

static bool place_tensor(Setup *setup, int tensor, Target *target, DeviceTensor *device_tensor,
                         int travel, const Limits *limits) {
    Home home = setup->homes[tensor];
    if (home.memory == RST_MEMORY_HOST ||
        (home.memory == travel && !home.skew && travels_whole(setup->job, tensor)))
        return staging_init(&setup->stagings[tensor], target, device_tensor, travel, limits,
                            &setup->arena);
    return device_tensor_for_caller(device_tensor, home, &target->layout, limits,
                                    job_tensor_text(setup->job, tensor).text, setup->arena.error);
}

static void mark_inputs(Setup *setup) {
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

static bool setup_init(Setup *setup, const Operands *operands, Gpu *gpu, bool compute) {
    const Job *job = setup->job;
    Arena *arena = &setup->arena;
    int count = job->input_count + job->output_count, travel = travel_memory(gpu, compute);
    Layout *inputs = ARENA_NEW(arena, Layout, job->input_count);
    Target *outputs =
        inputs ? arena_copy(arena, job->outputs, job->output_count, sizeof(Target)) : NULL;
    DeviceTensor *tensors = outputs ? ARENA_NEW(arena, DeviceTensor, count) : NULL;
    if (!tensors || !(setup->homes = ARENA_NEW(arena, Home, count)) ||
        !(setup->stagings = ARENA_NEW(arena, HostStaging, count)) ||
        !(setup->is_read = ARENA_NEW(arena, bool, job->input_count)))
        return false;
    for (int i = 0; i < count; i++) {
        Target input = {.layout = *job_layout(job, i)};
        setup->homes[i] = find_home(job, operands, i, travel);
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

Setup *setup_new(const Job *job, const Operands *operands, Gpu *gpu, bool compute,
                 const rst_allocator *allocator, rst_error *error) {
    Arena arena = arena_new(allocator, error);
    Setup *setup = ARENA_NEW(&arena, Setup, 1);
    if (!setup)
        return NULL;
    *setup = (Setup){.arena = arena, .job = job};
    if (setup_init(setup, operands, gpu, compute))
        return setup;
    arena_free(&setup->arena);
    return NULL;
}

void setup_free(Setup *setup, Gpu *gpu) {
    if (!setup)
        return;
    gpu->api->unload(gpu, &setup->plan, &setup->loaded);
    arena_free(&setup->arena);
}

bool setup_load(Setup *setup, Gpu *gpu, rst_error *error) {
    setup->is_loaded = setup->is_loaded || gpu->api->load(gpu, &setup->plan, &setup->loaded, error);
    return setup->is_loaded;
}
