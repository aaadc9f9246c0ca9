/* The public calls on tensors of a device. */
#include "base/layouts/overlap.h"
#include "gles/object.h"
#include "gpu/exec/staging.h"

enum {
    TEXTURES = 1 << RST_MEMORY_GL_TEXTURE | 1 << RST_MEMORY_GL_PACKED,
    ON_DEVICE = 1 << RST_MEMORY_GL_BUFFER | TEXTURES,
};

static bool check_given(const rst_gles *gles, const void *argument, const char *name,
                        rst_error *error) {
    return (gles && argument) ||
           fail(error, RST_ERROR_VALUE, "gles: %s is NULL", gles ? name : "the device");
}

static bool place_tensor(DeviceTensor *device_tensor, const rst_gles *gles,
                         const rst_tensor *tensor, Memories allowed, rst_error *error) {
    int64_t seed[RST_MAX_RANK];
    Arena arena = arena_new(NULL, error); /* which the seed spares any allocation */
    arena_seed(&arena, seed, sizeof seed);
    Layout layout;
    return memory_check(tensor, allowed, "the tensor", error) &&
           layout_init(&layout, tensor, "the tensor", &arena) &&
           device_tensor_for_caller(device_tensor, (Location){tensor->memory, 0}, &layout,
                                    &gles->gpu.limits, "the tensor", error);
}

rst_status rst_gles_texture_shape(const rst_gles *gles, const rst_tensor *tensor,
                                  rst_gles_texture *texture, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    DeviceTensor device_tensor;
    if (check_given(gles, tensor, "the tensor", error) &&
        check_given(gles, texture, "`texture`", error) &&
        place_tensor(&device_tensor, gles, tensor, TEXTURES, error))
        *texture =
            device_tensor.bytes
                ? (rst_gles_texture){device_tensor.grid.width, device_tensor.grid.height,
                                     device_tensor.grid.layers, texture_format(&device_tensor.grid)}
                : (rst_gles_texture){0};
    return error->status;
}

rst_status rst_gles_tensor_new(rst_gles *gles, int32_t memory, rst_tensor *tensor,
                               rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!check_given(gles, tensor, "the tensor", error))
        return error->status;
    rst_tensor made = *tensor;
    made.memory = memory;
    DeviceTensor device_tensor;
    DeviceObject object;
    if (place_tensor(&device_tensor, gles, &made, ON_DEVICE, error) && device_enter(gles, error) &&
        device_leave(gles, object_make(&gles->gpu, &object, &device_tensor, error),
                     "making a tensor", error)) {
        made.handle = object.name;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): an offset */
        made.data = (void *)(intptr_t)device_tensor.origin;
        *tensor = made;
    }
    return error->status;
}

/* This saves no state, since putting back a binding of the deleted name would make it anew. */
void rst_gles_tensor_free(rst_gles *gles, rst_tensor *tensor) {
    rst_error ignored;
    if (!gles || !tensor || !tensor->handle || !memory_check(tensor, ON_DEVICE, "", &ignored) ||
        !device_lock(gles, &ignored))
        return;
    if (device_attach(gles, &ignored)) {
        object_drop(&gles->gpu, &(DeviceObject){.name = (GLuint)tensor->handle, .is_ours = true},
                    &(DeviceTensor){.memory = tensor->memory});
        device_detach(gles);
        tensor->handle = 0;
    }
    device_unlock(gles);
}

rst_status rst_gles_finish(rst_gles *gles, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (check_given(gles, gles, "", error) && device_enter(gles, error)) {
        gles->gl.Finish();
        device_leave(gles, true, "waiting for it", error);
    }
    return error->status;
}

/* One end of a transfer. */
typedef struct {
    const rst_tensor *tensor;
    const char *who;
    Layout layout;
    DeviceTensor device_tensor;
    DeviceObject object;
} TransferEnd;

static bool end_init(TransferEnd *end, const rst_gles *gles, Arena *arena) {
    rst_error *error = arena->error;
    if (!layout_init(&end->layout, end->tensor, end->who, arena) ||
        !data_check(&end->layout, end->tensor, HOST_ONLY | ON_DEVICE, end->who, error))
        return false;
    if (end->tensor->memory == RST_MEMORY_HOST)
        return true;
    if (!end->layout.c_order)
        return fail(error, RST_ERROR_VALUE,
                    "%s has strides %s but must be in C order; rst_copy takes any", end->who,
                    tuple_text(end->layout.strides, end->layout.rank).text);
    return device_tensor_for_caller(&end->device_tensor, end->layout.location, &end->layout,
                                    &gles->gpu.limits, end->who, error);
}

static bool check_pair(const TransferEnd *dst, const TransferEnd *src, rst_error *error) {
    const rst_tensor *to = dst->tensor, *from = src->tensor;
    rst_tensor unstrided = *to;
    unstrided.strides = src->layout.strides;
    if (!layout_matches(&src->layout, &unstrided))
        return layout_mismatch(&src->layout, to, dst->who, error);
    if (to->memory == from->memory ? to->memory == RST_MEMORY_HOST : to->memory && from->memory)
        return fail(error, RST_ERROR_UNSUPPORTED,
                    "transfer: from memory kind %d to %d is no upload, download or copy within one "
                    "kind; use rst_copy",
                    (int)from->memory, (int)to->memory);
    uintptr_t a = (uintptr_t)to->data, b = (uintptr_t)from->data;
    if (to->memory == from->memory && to->handle == from->handle &&
        (a < b ? b - a : a - b) < (uint64_t)src->device_tensor.bytes)
        return fail(error, RST_ERROR_VALUE,
                    "transfer: dst and src overlap, which only rst_copy allows");
    return !layout_overlaps_itself(&dst->layout) ||
           fail(error, RST_ERROR_VALUE, "%s overlaps itself: shape %s with strides %s", dst->who,
                tuple_text(to->shape, to->rank).text,
                tuple_text(dst->layout.strides, to->rank).text);
}

static bool transfer(rst_gles *gles, TransferEnd *dst, TransferEnd *src, rst_error *error) {
    for (TransferEnd *end = dst; end; end = end == dst ? src : NULL)
        if (end->tensor->memory != RST_MEMORY_HOST &&
            !object_adopt(&gles->gpu, &end->object, &end->device_tensor, &end->layout, end->tensor,
                          end->who, error))
            return false;
    Resources resources = {.allocator = gles->cache.allocator};
    if (src->tensor->memory == RST_MEMORY_HOST)
        return staging_upload(&(HostStaging){src->layout, dst->layout, 0}, &gles->gpu, dst->object,
                              &dst->device_tensor, &resources, src->tensor->data, error);
    if (dst->tensor->memory == RST_MEMORY_HOST)
        return staging_download(&(HostStaging){dst->layout, src->layout, 0}, &gles->gpu,
                                src->object, &src->device_tensor, &resources, dst->tensor->data,
                                error);
    object_copy(&gles->gpu, dst->object, &dst->device_tensor, src->object, &src->device_tensor);
    return true;
}

rst_status rst_gles_transfer(rst_gles *gles, const rst_tensor *dst, const rst_tensor *src,
                             rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    int64_t seed[2 * RST_MAX_RANK];
    Arena arena = arena_new(NULL, error); /* which the seed spares any allocation */
    arena_seed(&arena, seed, sizeof seed);
    TransferEnd to = {.tensor = dst, .who = "transfer: dst"},
                from = {.tensor = src, .who = "transfer: src"};
    if (check_given(gles, dst, "dst", error) && check_given(gles, src, "src", error) &&
        end_init(&to, gles, &arena) && end_init(&from, gles, &arena) &&
        check_pair(&to, &from, error) && device_enter(gles, error))
        device_leave(gles, transfer(gles, &to, &from, error), "transferring", error);
    return error->status;
}
