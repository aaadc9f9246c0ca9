/* The graph that computes some tensors, from all the rules that led to them. */
#pragma once

#include "files/map/mapping.h"

typedef struct {
    Mapping *mapping;
    rst_graph *graph; /* which the caller frees */
    bool is_trial;    /* it stops at the inputs of one use, whose types and shapes are known */
    Entry **inputs;
    int64_t input_count;
} MapGraph;

MapGraph build_new(Mapping *mapping, bool is_trial);

/* An error in an expression is left in the graph. */
bool build_use(MapGraph *build, RuleUse *use);
rst_value build_tensor(MapGraph *build, const MappedTensor *tensor);
