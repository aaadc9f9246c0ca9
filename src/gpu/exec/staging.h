/* How a box of a tensor on the host travels. On the device it keeps the order and the direction of
 * its axes, so that rearranging is left to the shaders. Only its gaps are closed, by the CPU. */
#pragma once

#include "gpu/exec/gpu.h"
#include "graph/backend.h"

typedef struct {
    Layout host, device; /* of the box, with one index of each axis that is broadcast */
    int64_t offset;      /* of its first element on the host */
} HostStaging;

/* Also rewrites the target's layout into the one that it has on the device, and places it there. */
bool staging_init(HostStaging *staging, Target *target, DeviceTensor *device_tensor, int memory,
                  const Limits *limits, Arena *arena);

bool staging_upload(const HostStaging *staging, Gpu *gpu, DeviceObject object,
                    const DeviceTensor *device_tensor, const Resources *resources, void *data,
                    rst_error *error);
bool staging_download(const HostStaging *staging, Gpu *gpu, DeviceObject object,
                      const DeviceTensor *device_tensor, const Resources *resources, void *data,
                      rst_error *error);
