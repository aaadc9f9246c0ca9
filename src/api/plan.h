#pragma once

#include "graph/backend.h"

struct rst_plan {
    Arena arena; /* holds the plan itself */
    rst_graph *graph;
    const Backend *backend;
    Resources resources;
    Job job;
    const Program *program;
};

/* "input 2", "output 0". */
Phrase tensor_text(const char *role, int64_t index);
