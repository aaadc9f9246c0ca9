#include "gles/backend.h"

#include <stdio.h>

#include "gles/launch.h"
#include "gles/programs.h"
#include "glsl/glsl.h"
#include "gpu/exec/program.h"

static bool lock(Gpu *gpu, rst_error *error) {
    return device_lock(gles_of(gpu), error);
}

/* A plan that was unloaded meanwhile may have left the cache too full. */
static void unlock(Gpu *gpu) {
    rst_gles *gles = gles_of(gpu);
    if (cache_overflows(&gles->cache) && device_attach(gles, &(rst_error){0})) {
        cache_trim(&gles->cache, &gles->gl, false);
        device_detach(gles);
    }
    device_unlock(gles);
}

static bool enter(Gpu *gpu, rst_error *error) {
    return device_enter(gles_of(gpu), error);
}

static bool leave(Gpu *gpu, bool done, const char *doing, rst_error *error) {
    return device_leave(gles_of(gpu), done, doing, error);
}

static void close_share(Gpu *gpu) {
    rst_gles_close(gles_of(gpu));
}

const GpuApi gles_api = {
    .write = glsl_write,
    .lock = lock,
    .unlock = unlock,
    .enter = enter,
    .leave = leave,
    .close = close_share,
    .unload = programs_unload,
    .load = programs_load,
    .make = object_make,
    .adopt = MAY_BORROW ? object_adopt : NULL,
    .drop = object_drop,
    .upload = object_upload,
    .download = object_download,
    .copy = MAY_BORROW ? object_copy : NULL,
    .launch = launch_pass,
};

/* A device that cannot be opened is not listed. */
static bool describe(bool compute, int64_t *index, rst_device *device) {
    static const rst_gles_options options = RST_GLES_OPTIONS_INIT;
    rst_error ignored;
    bool found = false;
    for (int i = 0, count = process_check(&ignored) && egl_load(&ignored) ? egl_device_count() : 0;
         i < count && !found; i++) {
        rst_gles *gles = device_open(i, &options, &ignored);
        if (gles && (!compute || gles->gl.version >= 31) && (found = !(*index)--)) {
            snprintf(device->description, sizeof device->description, "%s", gles->gpu.description);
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

static const Program *prepare(const Backend *backend, const Job *job, const Resources *resources,
                              Arena *arena) {
    rst_gles *gles = device_share(resources->gles, arena->error);
    bool compute = backend == &gles_backend;
    if (gles && compute && gles->gl.version < 31) {
        rst_gles_close(gles);
        error_set(arena->error, RST_ERROR_SYSTEM,
                  "gles: compute shaders need OpenGL ES 3.1, but the device has 3.0; the back end "
                  "'gles-fragment' works on it");
        return NULL;
    }
    return gles ? gpu_prepare(backend, &gles->gpu, compute, job, resources, arena) : NULL;
}

static const Program *prepare_compute(const Job *job, const Resources *resources, Arena *arena) {
    return prepare(&gles_backend, job, resources, arena);
}

static const Program *prepare_fragment(const Job *job, const Resources *resources, Arena *arena) {
    return prepare(&gles_fragment_backend, job, resources, arena);
}

const Backend gles_backend = {
    .name = "gles",
    .memories = HOST_ONLY | 1 << RST_MEMORY_GL_BUFFER,
    .describe = describe_compute,
    .prepare = prepare_compute,
    .run = gpu_run,
    .explain = gpu_explain,
    .release = gpu_release,
};

const Backend gles_fragment_backend = {
    .name = "gles-fragment",
    .memories = HOST_ONLY | 1 << RST_MEMORY_GL_TEXTURE | 1 << RST_MEMORY_GL_PACKED,
    .describe = describe_fragment,
    .prepare = prepare_fragment,
    .run = gpu_run,
    .explain = gpu_explain,
    .release = gpu_release,
};
