/* The tuned back end. */
#pragma once

#include "graph/backend.h"

extern const Backend cpu_backend;
