/* How a box of a tensor on the host travels. On the device it keeps the order and the direction of
 * its axes, so that rearranging is left to the shaders. Only its gaps are closed, by the CPU. */
#pragma once

#include "gles/object.h"
#include "graph/backend.h"

typedef struct {
    Layout host, device; /* of the box, with one index of each axis that is broadcast */
    int64_t offset;      /* of its first element on the host */
} Transit;

/* Also rewrites the target's layout into the one that it has on the device, and makes its store. */
bool transit_init(Transit *transit, Target *target, Store *store, int memory, const Limits *limits,
                  Arena *arena);

bool transit_upload(const Transit *transit, rst_gles *gles, Object object, const Store *store,
                    const Resources *resources, void *data, rst_error *error);
bool transit_download(const Transit *transit, rst_gles *gles, Object object, const Store *store,
                      const Resources *resources, void *data, rst_error *error);
