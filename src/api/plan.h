#pragma once

#include "graph/backend.h"

struct rst_plan {
    Arena arena; /* holds the plan itself */
    rst_graph *graph;

    Resources resources;
    Job job;
    const Program *program;
};
