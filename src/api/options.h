/* The caller's options, checked and with their defaults filled in. */
#pragma once

#include "graph/backend.h"

typedef struct {
    const Backend *backend;
    Resources resources;
    const rst_tensor *inputs, *outputs;
} Settings;

/* `allocator` is the default, or NULL for malloc. */
bool settings_init(Settings *settings, const rst_options *options, const rst_allocator *allocator,
                   rst_error *error);
