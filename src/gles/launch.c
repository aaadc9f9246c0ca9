/* Dispatches and draws. */
#include "gles/launch.h"

#include "base/arith.h"

typedef struct {
    rst_gles *gles;
    const Launch *launch;
    GLint location;
    GLuint args[MAX_ARGS];
} LaunchCall;

/* Returns how far below the binding's `low` it had to start. */
static GLuint bind_buffer(rst_gles *gles, const Binding *binding, DeviceObject object) {
    int64_t low = object.shift + binding->low, start = low - low % gles->gpu.limits.alignment;
    int64_t stop = ceil_div(object.shift + binding->high, WORD) * WORD;
    state_use_block(&gles->state, &gles->gl, binding->slot);
    gles->gl.BindBufferRange(GL_SHADER_STORAGE_BUFFER, (GLuint)binding->slot, object.name,
                             (ptrdiff_t)start, (ptrdiff_t)(stop - start));
    return (GLuint)(low - start);
}

static void bind_all(LaunchCall *call, const LaunchPlan *plan, const DeviceObject *objects) {
    const Launch *launch = call->launch;
    GLuint slack[MAX_BINDINGS] = {0};
    for (int i = 0; i < launch->batch.binding_count; i++) {
        const Binding *binding = &launch->batch.bindings[i];
        const DeviceTensor *device_tensor = &plan->tensors[binding->tensor];
        if (tensor_is_buffer(device_tensor)) {
            slack[i] = bind_buffer(call->gles, binding, objects[binding->tensor]);
        } else if (!binding->is_written) {
            texture_bind(call->gles, binding->slot, objects[binding->tensor].name,
                         &device_tensor->grid);
            call->gles->gl.BindSampler((GLuint)binding->slot, call->gles->sampler);
        }
    }
    for (int i = 0; i < launch->arg_count; i++)
        call->args[i] = launch->args[i].value +
                        (launch->args[i].binding < 0 ? 0 : slack[launch->args[i].binding]);
    for (int i = launch->arg_count; i % 4; i++)
        call->args[i] = 0;
}

/* Before each dispatch or draw of `count` work groups or rows. The system resets a GPU that takes
 * long over one submission, so the queue is flushed before it holds too much. */
static void announce(LaunchCall *call, int64_t count, int64_t first, int channel) {
    rst_gles *gles = call->gles;
    int64_t work = count * call->launch->work;
    if (gles->unflushed && gles->unflushed + work > gles->gpu.limits.work) {
        gles->gl.Flush();
        gles->unflushed = 0;
    }
    gles->unflushed += work;
    gles->launched++;
    call->args[ARG_FIRST] = (GLuint)first;
    call->args[ARG_CHANNEL] = (GLuint)channel;
    gles->gl.Uniform4uiv(call->location, (call->launch->arg_count + 3) / 4, call->args);
}

static void dispatch(LaunchCall *call) {
    const Launch *launch = call->launch;
    for (int64_t first = 0; first < launch->extent; first += launch->slice) {
        int64_t groups = min64(launch->extent - first, launch->slice);
        announce(call, groups, first, 0);
        call->gles->gl.DispatchCompute((GLuint)groups, 1, 1);
    }
}

static void draw(LaunchCall *call, GLuint texture, const Grid *grid) {
    const Gl *gl = &call->gles->gl;
    const Launch *launch = call->launch;
    const DrawPlan *area = &launch->draw;
    for (int64_t row = area->top, stop = row + launch->extent, rows; row < stop; row += rows) {
        int64_t layer = row / grid->height, top = row % grid->height;
        rows = min64(min64(stop - row, grid->height - top), launch->slice);
        texture_attach(gl, texture, grid, layer);
        gl->Viewport((GLint)area->left, (GLint)top, (GLint)(area->right - area->left), (GLint)rows);
        for (int channel = 0; channel < (area->by_channel ? 4 : 1); channel++) {
            GLboolean all = !area->by_channel, mask[4] = {all, all, all, all};
            mask[channel] = true;
            set_color_mask(gl, mask);
            announce(call, rows, layer, channel);
            gl->DrawArrays(GL_TRIANGLES, 0, 3);
        }
    }
}

bool launch_pass(Gpu *gpu, const LaunchPlan *plan, const LaunchPass *pass,
                 const LoadedPrograms *loaded, const DeviceObject *objects, rst_error *error) {
    rst_gles *gles = gles_of(gpu);
    for (int64_t i = 0; i < pass->launch_count; i++) {
        const Launch *launch = &pass->launches[i];
        const CacheEntry *program = loaded->programs[launch->shader];
        LaunchCall call;
        call.gles = gles;
        call.launch = launch;
        call.location = program->args;
        gles->gl.UseProgram(program->name);
        bind_all(&call, plan, objects);
        if (!MAY_COMPUTE || launch->kind == LAUNCH_DRAW) {
            int dst = launch->batch.pieces->dst;
            draw(&call, objects[dst].name, &plan->tensors[dst].grid);
            continue;
        }
        if (i && launch->merges)
            device_barrier(gles, GL_SHADER_STORAGE_BARRIER_BIT);
        dispatch(&call);
    }
    if (plan->compute)
        device_barrier(gles,
                       pass->lowered.staged ? GL_SHADER_STORAGE_BARRIER_BIT : GL_ALL_BARRIER_BITS);
    return gl_check(&gles->gl, "launching a shader", error);
}
