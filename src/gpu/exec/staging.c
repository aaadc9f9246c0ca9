#include "gpu/exec/staging.h"

#include "base/arith.h"

static bool is_inside(const Layout *layout, int axis, int other) {
    int order = compare64(abs64(layout->strides[axis]), abs64(layout->strides[other]));
    return order ? order < 0 : axis > other;
}

static void close_gaps(const Layout *layout, const int64_t *shape, int64_t *strides) {
    for (int axis = 0; axis < layout->rank; axis++) {
        strides[axis] = compare64(layout->strides[axis], 0) * dtype_size(layout->dtype);
        for (int inner = 0; inner < layout->rank; inner++)
            strides[axis] *= is_inside(layout, inner, axis) ? shape[inner] : 1;
    }
}

bool staging_init(HostStaging *staging, Target *target, DeviceTensor *device_tensor, int memory,
                  const Limits *limits, Arena *arena) {
    Layout *layout = &target->layout;
    int64_t *shape = ARENA_NEW(arena, int64_t, 2 * (int64_t)layout->rank), offset = 0,
            device_offset = 0;
    if (!shape)
        return false;
    int64_t *strides = shape + layout->rank;
    bool broadcasts = false;
    for (int i = 0; i < layout->rank; i++) {
        shape[i] = target_stop(target, i) - target_start(target, i);
        broadcasts |= !layout->strides[i] && shape[i] > 1;
        shape[i] = layout->strides[i] ? shape[i] : min64(shape[i], 1);
    }
    close_gaps(layout, shape, strides);
    rst_tensor box = layout_tensor(layout, NULL);
    box.shape = shape;
    if (!layout_init(&staging->host, &box, "a tensor", arena))
        return false;
    box.strides = strides;
    if (!layout_init(&staging->device, &box, "a tensor", arena) ||
        !device_tensor_init(device_tensor, (Location){memory, 0}, &staging->device, limits,
                            arena->error))
        return false;
    for (int i = 0; staging->host.elements && i < layout->rank; i++) {
        offset += target_start(target, i) * layout->strides[i];
        device_offset += target_start(target, i) * strides[i];
    }
    staging->offset = offset;
    device_tensor->origin -= device_offset;
    layout->strides = strides;
    layout->c_order = staging->device.c_order && !broadcasts;
    return true;
}

static bool move(const HostStaging *staging, bool up, Gpu *gpu, DeviceObject object,
                 const DeviceTensor *device_tensor, const Resources *resources, void *data,
                 rst_error *error) {
    if (!device_tensor->bytes)
        return true;
    rst_tensor host = layout_tensor(&staging->host, (uint8_t *)data + staging->offset);
    bool has_gaps = !layout_matches(&staging->device, &host);
    Arena arena = arena_new(&resources->allocator, error);
    uint8_t *bytes = has_gaps ? arena_buffer(&arena, device_tensor->bytes)
                              : (uint8_t *)host.data + staging->host.low;
    if (!bytes)
        return false;
    rst_tensor closed = layout_tensor(&staging->device, bytes - staging->device.low);
    rst_options cpu = RST_OPTIONS_INIT;
    cpu.threads = resources->threads;
    cpu.pool = resources->pool.run ? &resources->pool : NULL;
    cpu.allocator = &resources->allocator;
    bool done = up ? (!has_gaps || rst_copy(&closed, &host, NULL, &cpu, error) == RST_OK) &&
                         gpu->api->upload(gpu, object, device_tensor, bytes, error)
                   : gpu->api->download(gpu, object, device_tensor, bytes, error) &&
                         (!has_gaps || rst_copy(&host, &closed, NULL, &cpu, error) == RST_OK);
    arena_free(&arena);
    return done;
}

bool staging_upload(const HostStaging *staging, Gpu *gpu, DeviceObject object,
                    const DeviceTensor *device_tensor, const Resources *resources, void *data,
                    rst_error *error) {
    return move(staging, true, gpu, object, device_tensor, resources, data, error);
}

bool staging_download(const HostStaging *staging, Gpu *gpu, DeviceObject object,
                      const DeviceTensor *device_tensor, const Resources *resources, void *data,
                      rst_error *error) {
    return move(staging, false, gpu, object, device_tensor, resources, data, error);
}
