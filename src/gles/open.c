/* Choosing, opening and closing a device. */
#include <stdlib.h>
#include <string.h>

#include "base/sized.h"
#include "gles/device.h"
#include "gles/driver/limits.h"

/* With the context current. */
static bool set_up(rst_gles *gles, int64_t index, FindFunction *find, rst_error *error) {
    const Gl *gl = &gles->gl;
    if (!gl_load(&gles->gl, find, error))
        return false;
    if (gl_take_error(gl) == GL_CONTEXT_LOST) /* any other is the caller's own */
        return gl_fail(GL_CONTEXT_LOST, "idle", error);
    const char *renderer = gl->GetString(GL_RENDERER);
    renderer = renderer ? renderer : "unnamed";
    gles->quirks = quirks_find(renderer);
    if (!limits_find(&gles->gpu.limits, gl, &gles->quirks, error))
        return false;
    Text text = text_over(gles->gpu.description, sizeof gles->gpu.description);
    if (!gles->is_borrowed)
        text_add(&text, "device %" PRId64 ": ", index);
    text_add(&text, "%.120s%s, OpenGL ES 3.%d; ", renderer,
             gles->quirks.is_software ? ", a software renderer" : "", gl->version % 10);
    limits_describe(&gles->gpu.limits, gl->version >= 31, &text);

    gl->GenFramebuffers(1, &gles->framebuffer);
    gl->GenVertexArrays(1, &gles->vertex_array);
    /* With any other filter, an integer texture gives zeros and no error. */
    gl->GenSamplers(1, &gles->sampler);
    gl->SamplerParameteri(gles->sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->SamplerParameteri(gles->sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    if (!gles->is_borrowed)
        state_clear(gl);
    return gl_check(gl, "opening the device", error);
}

/* The limits were read, and a context that is lost gives zeros for them too. */
static bool add_canary(rst_gles *gles, rst_error *error) {
    if (!device_enter(gles, error))
        return false;
    state_use_unit(&gles->state, &gles->gl, 0);
    canary_init(&gles->canary, &gles->gl);
    gles->has_read = true;
    return device_leave(gles, true, "opening the device", error);
}

static bool find_context(rst_gles *gles, int64_t index, FindFunction *find, rst_error *error) {
    if (gles->is_borrowed && find)
        return true;
    if (!egl_load(error))
        return false;
    if (gles->is_borrowed) {
        gles->context = egl_current();
        return gles->context.context ||
               fail(error, RST_ERROR_SYSTEM, "gles: no EGL context is current in this thread");
    }
    if (index >= egl_device_count())
        return fail(error, RST_ERROR_INDEX, "gles: there is no device %" PRId64 "; EGL has %d",
                    index, egl_device_count());
    return egl_context_new(&gles->context, (int)index, error);
}

static bool find_texture_memory(rst_gles *gles, int64_t wanted, rst_error *error) {
    const char *pack = wanted ? NULL : getenv("RESTRIDE_GL_PACK");
    if (pack && *pack && strcmp(pack, "0") != 0 && strcmp(pack, "1") != 0)
        return fail(error, RST_ERROR_SYSTEM, "RESTRIDE_GL_PACK is '%.40s' but must be 0 or 1",
                    pack);
    gles->gpu.texture_memory = wanted                 ? (int)wanted
                               : pack && *pack == '0' ? RST_MEMORY_GL_TEXTURE
                                                      : RST_MEMORY_GL_PACKED;
    return true;
}

rst_gles *device_open(int64_t index, const rst_gles_options *options, rst_error *error) {
    if (!process_check(error))
        return NULL;
    rst_allocator allocator = allocator_or_system(options->allocator);
    rst_gles *gles = allocator.allocate(allocator.context, sizeof *gles);
    if (!gles) {
        error_set(error, RST_ERROR_MEMORY, "out of memory: could not allocate %s",
                  bytes_text(sizeof *gles).text);
        return NULL;
    }
    *gles = (rst_gles){.gpu = {.api = &gles_api, .cpu_threshold = options->cpu_threshold},
                       .owners = 1,
                       .is_borrowed = index == RST_GLES_CURRENT,
                       .lock = LOCK_INIT,
                       .cache = {.allocator = allocator}};
    FindFunction *find = gles->is_borrowed ? options->get_function : NULL;
    bool ready = find_texture_memory(gles, options->texture_memory, error) &&
                 find_context(gles, index, find, error) && device_attach(gles, error);
    if (ready) {
        ready = set_up(gles, index, find ? find : egl_find, error);
        device_detach(gles);
    }
    if (ready && add_canary(gles, error))
        return gles;
    rst_gles_close(gles);
    return NULL;
}

void rst_gles_close(rst_gles *gles) {
    if (!gles || atomic_fetch_sub(&gles->owners, 1) > 1)
        return;
    /* Our own context takes its objects with it. */
    const Gl *gl = &gles->gl;
    rst_error ignored;
    bool reachable = process_check(&ignored);
    bool deletes =
        reachable && gles->is_borrowed && gles->framebuffer && device_attach(gles, &ignored);
    cache_trim(&gles->cache, deletes ? gl : NULL, true);
    if (deletes) {
        gl->DeleteFramebuffers(1, &gles->framebuffer);
        gl->DeleteVertexArrays(1, &gles->vertex_array);
        gl->DeleteSamplers(1, &gles->sampler);
        gl->DeleteTextures(1, &gles->canary.texture);
    } else if (reachable && !gles->is_borrowed && gles->context.context) {
        egl_context_free(&gles->context);
    }
    gles->cache.allocator.release(gles->cache.allocator.context, gles);
}

/* If none opens, the error is the first device's. */
static rst_gles *open_best(const rst_gles_options *options, rst_error *error) {
    rst_gles *best = NULL;
    rst_error first = {0}, later;
    int count = process_check(error) && egl_load(error) ? egl_device_count() : 0;
    for (int i = 0; i < count && (!best || best->quirks.is_software); i++) {
        rst_gles *gles = device_open(i, options, i ? &later : &first);
        bool is_better = gles && (!best || !gles->quirks.is_software);
        rst_gles_close(is_better ? best : gles);
        best = is_better ? gles : best;
    }
    if (count && !best)
        *error = first;
    return best;
}

static bool check_options(const rst_gles_options *options, rst_error *error) {
    if (options->device < RST_GLES_CURRENT)
        return fail(error, RST_ERROR_INDEX, "gles: there is no device %" PRId64, options->device);
    if (options->cpu_threshold < 0)
        return fail(error, RST_ERROR_VALUE,
                    "options: cpu_threshold is %" PRId64 " but must not be negative",
                    options->cpu_threshold);
    if (options->texture_memory && options->texture_memory != RST_MEMORY_GL_TEXTURE &&
        options->texture_memory != RST_MEMORY_GL_PACKED)
        return fail(error, RST_ERROR_VALUE,
                    "options: texture_memory is %" PRId64
                    " but must be 0, RST_MEMORY_GL_TEXTURE or RST_MEMORY_GL_PACKED",
                    options->texture_memory);
    return allocator_check(options->allocator, error);
}

rst_gles *rst_gles_open(const rst_gles_options *given, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    if (!sized_read(&options, given, sizeof options, "RST_GLES_OPTIONS_INIT", error) ||
        !check_options(&options, error))
        return NULL;
    return options.device == RST_GLES_BEST ? open_best(&options, error)
                                           : device_open(options.device, &options, error);
}

static rst_gles *take_share(rst_gles *gles) {
    if (gles)
        atomic_fetch_add(&gles->owners, 1);
    return gles;
}

static bool is_lost(rst_gles *gles) {
    rst_error ignored;
    return !device_enter(gles, &ignored) || !device_leave(gles, true, "idle", &ignored);
}

rst_gles *device_share(rst_gles *gles, rst_error *error) {
    static Lock lock = LOCK_INIT;
    static rst_gles *own;
    if (!gles && process_check(error)) {
        lock_take(&lock);
        if (own && is_lost(own)) {
            rst_gles_close(own);
            own = NULL;
        }
        own = own ? own : rst_gles_open(NULL, error);
        gles = take_share(own);
        lock_give(&lock);
        return gles;
    }
    return take_share(gles);
}

const char *rst_gles_description(const rst_gles *gles) {
    return gles ? gles->gpu.description : "";
}

int64_t rst_gles_get(const rst_gles *gles, rst_gles_property property) {
    switch (gles ? property : 0) {
    case RST_GLES_IS_SOFTWARE:
        return gles->quirks.is_software;
    case RST_GLES_HAS_COMPUTE:
        return gles->gl.version >= 31;
    case RST_GLES_TEXTURE_MEMORY:
        return gles->gpu.texture_memory;
    case RST_GLES_COMPILED:
        return gles->compiled;
    case RST_GLES_LAUNCHED:
        return gles->launched;
    case RST_GLES_IS_LOST:
        return gles->is_lost;
    default:
        return -1;
    }
}
