/* Dispatches and draws. */
#include "gles/launch.h"

#include "base/arith.h"

typedef struct {
    rst_gles *gles;
    const Launch *launch;
    GLint location;
    GLuint args[MAX_ARGS];
} Call;

/* Returns how far below the binding's `low` it had to start. */
static GLuint bind_buffer(rst_gles *gles, const Binding *binding, Object object) {
    int64_t low = object.shift + binding->low, start = low - low % gles->limits.alignment;
    int64_t stop = ceil_div(object.shift + binding->high, WORD) * WORD;
    state_use_block(&gles->state, &gles->gl, binding->slot);
    gles->gl.BindBufferRange(GL_SHADER_STORAGE_BUFFER, (GLuint)binding->slot, object.name,
                             (ptrdiff_t)start, (ptrdiff_t)(stop - start));
    return (GLuint)(low - start);
}

static void bind_all(Call *call, const LaunchPlan *plan, const Object *objects) {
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

static void send_args(Call *call, int64_t first, int channel) {
    call->args[ARG_FIRST] = (GLuint)first;
    call->args[ARG_CHANNEL] = (GLuint)channel;
    call->gles->gl.Uniform4uiv(call->location, (call->launch->arg_count + 3) / 4, call->args);
    call->gles->launched++;
}

static void dispatch(Call *call) {
    int64_t groups = call->launch->extent, most = call->gles->limits.groups;
    for (int64_t first = 0; first < groups; first += most) {
        send_args(call, first, 0);
        call->gles->gl.DispatchCompute((GLuint)min64(groups - first, most), 1, 1);
    }
}

static void draw(Call *call, GLuint texture, const Grid *grid) {
    const Gl *gl = &call->gles->gl;
    const Launch *launch = call->launch;
    for (int64_t layer = launch->draw.top / grid->height;
         layer * grid->height < (launch->draw.top + launch->extent); layer++) {
        int64_t top = max64(launch->draw.top - layer * grid->height, 0);
        int64_t bottom =
            min64((launch->draw.top + launch->extent) - layer * grid->height, grid->height);
        texture_attach(gl, texture, grid, layer);
        gl->Viewport((GLint)launch->draw.left, (GLint)top,
                     (GLint)(launch->draw.right - launch->draw.left), (GLint)(bottom - top));
        for (int channel = 0; channel < (launch->draw.by_channel ? 4 : 1); channel++) {
            GLboolean all = !launch->draw.by_channel, mask[4] = {all, all, all, all};
            mask[channel] = true;
            set_color_mask(gl, mask);
            send_args(call, layer, channel);
            gl->DrawArrays(GL_TRIANGLES, 0, 3);
        }
    }
}

void launch_pass(rst_gles *gles, const Setup *setup, const LaunchPass *pass,
                 const Object *objects) {
    const LaunchPlan *plan = &setup->plan;
    const Gl *gl = &gles->gl;
    for (int64_t i = 0; i < pass->launch_count; i++) {
        const Launch *launch = &pass->launches[i];
        const Entry *program = setup->programs[launch->shader];
        Call call;
        call.gles = gles;
        call.launch = launch;
        call.location = program->args;
        gl->UseProgram(program->name);
        bind_all(&call, plan, objects);
        int dst = launch->batch.bindings[0].tensor;
        if (!MAY_COMPUTE || !plan->compute) {
            draw(&call, objects[dst].name, &plan->tensors[dst].grid);
            continue;
        }
        /* Only launches that write parts of words can share one. */
        if (i && launch->merges)
            gl->MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
        dispatch(&call);
    }
    if (plan->compute)
        gl->MemoryBarrier(pass->lowered.staged ? GL_SHADER_STORAGE_BARRIER_BIT
                                               : GL_ALL_BARRIER_BITS);
}
