/* The caller's options, checked and with their defaults filled in. */
#pragma once

#include "graph/backend.h"

typedef struct {
    const Backend *backend;
    Resources resources;
    const rst_tensor *inputs, *outputs;
} Settings;

/* Options of any release, or NULL, as this release's. */
bool options_read(rst_options *copy, const rst_options *options, rst_error *error);

/* `allocator` is the default, or NULL for malloc. */
bool settings_init(Settings *settings, const rst_options *options, const rst_allocator *allocator,
                   rst_error *error);
