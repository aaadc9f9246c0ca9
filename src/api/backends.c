#include "api/backends.h"

#include <stdio.h>
#include <string.h>

#include "cpu/cpu.h"
#include "gles/backend.h"
#include "gpu/plan/pieces/device_tensor.h"
#include "reference/reference.h"

static const Backend *const backends[] = {
    &cpu_backend,
    &reference_backend,
#ifndef RESTRIDE_NO_GPU
#if MAY_COMPUTE
    &gles_backend,
#endif
    &gles_fragment_backend,
#endif
};

const Backend *backend_find(const char *name, rst_error *error) {
    for (int i = 0; i < COUNT_OF(backends); i++)
        if (!name || strcmp(name, backends[i]->name) == 0)
            return backends[i];
    Phrase known;
    Text text = text_over(known.text, sizeof known.text);
    for (int i = 0; i < COUNT_OF(backends); i++)
        text_add(&text, "%s%s", i ? ", " : "", backends[i]->name);
    error_set(error, RST_ERROR_UNSUPPORTED, "there is no back end '%.40s'; this build has: %s",
              name, known.text);
    return NULL;
}

const Backend *backend_at(int index) {
    return index < COUNT_OF(backends) ? backends[index] : NULL;
}

rst_status rst_device_get(int64_t index, rst_device *device, rst_error *error) {
    rst_error spare;
    error = error_begin(error, &spare);
    if (!device) {
        error_set(error, RST_ERROR_VALUE, "`device` is NULL");
        return error->status;
    }
    int64_t wanted = index < 0 ? INT64_MAX : index, left = wanted;
    for (int i = 0; i < COUNT_OF(backends); i++) {
        rst_device found = {0};
        if (backends[i]->describe(&left, &found, error)) {
            snprintf(found.backend, sizeof found.backend, "%s", backends[i]->name);
            *device = found;
            return RST_OK;
        }
        if (error->status != RST_OK)
            return error->status;
    }
    error_set(error, RST_ERROR_INDEX, "there is no device %" PRId64 "; there are %" PRId64, index,
              wanted - left);
    return error->status;
}

const char *rst_version(void) {
    return RST_VERSION;
}
