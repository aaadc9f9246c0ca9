/* The choice of back end. */
#pragma once

#include "graph/backend.h"

/* A NULL name gives the default, and an unknown one NULL. */
const Backend *backend_find(const char *name, rst_error *error);

/* NULL past the last. */
const Backend *backend_at(int index);
