/* restride on the GPU, through OpenGL ES (docs/gpu.md).
 *
 * Setting rst_options.backend to "gles" or "gles-fragment" is enough for tensors on the host. This
 * header adds the choice of a device, a context of your own, and tensors that stay on the device:
 *
 *     rst_gles *gles = rst_gles_open(NULL, &error);
 *     options.backend = "gles";
 *     options.gles = gles;
 *     rst_plan *plan = rst_plan_new(&y, 1, &options, &error);
 *
 *     rst_tensor on_device = rst_plan_input(plan, 0);
 *     rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &on_device, &error);
 *     rst_gles_transfer(gles, &on_device, &on_host, &error);
 *     rst_plan_run(plan, &on_device, &result, &error);
 *
 * The GL libraries are loaded by the first call that needs them. Calls on one device, from any
 * threads, take turns. They also need whatever stack the driver does, and they fail in the child of
 * a process that has used a device. If the device itself fails, an output may be partly written. */
#ifndef RESTRIDE_GLES_H
#define RESTRIDE_GLES_H

#include "restride.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Devices -------------------------------------------------------------------------------- */

#define RST_GLES_BEST (-1)    /* the first that is not a software renderer; or else the first */
#define RST_GLES_CURRENT (-2) /* the caller's current context */

/* Start from `rst_gles_options options = RST_GLES_OPTIONS_INIT;`. NULL options mean the same. */
typedef struct rst_gles_options {
    size_t size; /* of this struct, so that it can grow */

    /* A number from rst_device_get's descriptions, or one of the two above.
     *
     * With RST_GLES_CURRENT, that context must be current in every call on the device and its
     * plans. Each call restores the GL state that it changes, but clears the error flag, and reads
     * the reset status, which a driver may give only once: see RST_GLES_IS_LOST. The calls that
     * free cannot fail: without the context, they leave their GL objects to it. */
    int64_t device;

    /* For RST_GLES_CURRENT: finds a GL function, if EGL did not make the context. */
    void (*(*get_function)(const char *name))(void);

    /* A job whose tensors are all on the host, and hold fewer bytes than this in all, runs on the
     * CPU's kernels. With 0, none does. */
    int64_t cpu_threshold;

    /* How "gles-fragment" lays out tensors from the host: RST_MEMORY_GL_TEXTURE or
     * RST_MEMORY_GL_PACKED. With 0, they are packed unless RESTRIDE_GL_PACK is 0. */
    int64_t texture_memory;

    const rst_allocator *allocator;
} rst_gles_options;

#define RST_GLES_OPTIONS_INIT                                                                      \
    { sizeof(rst_gles_options), RST_GLES_BEST, NULL, 65536, 0, NULL }

/* Returns NULL on failure. */
RST_API rst_gles *rst_gles_open(const rst_gles_options *options, rst_error *error);

/* Plans stay valid: the device closes when the last is freed. Free its tensors first. NULL is
 * ignored. */
RST_API void rst_gles_close(rst_gles *gles);

/* The renderer and its limits, for people. It lasts as long as the device. */
RST_API const char *rst_gles_description(const rst_gles *gles);

typedef enum rst_gles_property {
    RST_GLES_IS_SOFTWARE = 1,
    RST_GLES_HAS_COMPUTE = 2,    /* whether "gles" works on it, besides "gles-fragment" */
    RST_GLES_TEXTURE_MEMORY = 3, /* what rst_gles_options.texture_memory came to */
    RST_GLES_COMPILED = 4,       /* programs, since it was opened */
    RST_GLES_LAUNCHED = 5,       /* dispatches and draws, since it was opened */
    RST_GLES_IS_LOST = 6,        /* whether a call has found its context lost, for good */
} rst_gles_property;

/* -1 for NULL, or for a property that this version does not know. */
RST_API int64_t rst_gles_get(const rst_gles *gles, rst_gles_property property);

/* A run whose outputs are all on the device returns once its work is queued. Later calls see its
 * results without this one, which waits until the device is idle. */
RST_API rst_status rst_gles_finish(rst_gles *gles, rst_error *error);

/* ---- Tensors on a device -------------------------------------------------------------------- */

/* Values of rst_tensor.memory, with the GL object's name in `handle`. Names do not say whose they
 * are, so take care to give a tensor only to its own device, and to plans made for that. A run may
 * mix kinds, host included, whichever its plan was made for. */

/* For "gles". `data` is the byte offset of element (0, ..., 0), as elsewhere in GL, and strides are
 * free. The buffer must extend to a multiple of 4 bytes past the last element. */
#define RST_MEMORY_GL_BUFFER 1

/* For "gles-fragment": level 0 of a texture as rst_gles_texture_shape describes it. `data` is NULL
 * and the tensor is in C order. A texel holds an element, or a 2 x 2 block of the last two axes. */
#define RST_MEMORY_GL_TEXTURE 2
#define RST_MEMORY_GL_PACKED 3

typedef struct rst_gles_texture {
    int64_t width, height; /* all is 0 for an empty tensor, which needs no texture */
    int64_t layers;        /* 1 for a GL_TEXTURE_2D; otherwise it is a GL_TEXTURE_2D_ARRAY */
    int64_t format;        /* the internal format, such as GL_R32UI */
} rst_gles_texture;

/* The texture that holds a tensor of this type, shape and kind of memory. */
RST_API rst_status rst_gles_texture_shape(const rst_gles *gles, const rst_tensor *tensor,
                                          rst_gles_texture *texture, rst_error *error);

/* Makes a GL object for the tensor's type, shape and strides, with undefined contents. Sets
 * `memory`, `handle` and `data`. */
RST_API rst_status rst_gles_tensor_new(rst_gles *gles, int32_t memory, rst_tensor *tensor,
                                       rst_error *error);

/* Deletes the GL object and zeroes `handle`. NULL and tensors on the host are ignored. */
RST_API void rst_gles_tensor_free(rst_gles *gles, rst_tensor *tensor);

/* dst[...] = src, by the driver's own copies: an upload, a download, or a copy between two objects
 * of one kind. A tensor on the device must be in C order; rst_copy takes any strides. */
RST_API rst_status rst_gles_transfer(rst_gles *gles, const rst_tensor *dst, const rst_tensor *src,
                                     rst_error *error);

#ifdef __cplusplus
}
#endif

#endif
