/* What a back end offers. Its callers have checked every tensor, and that no output overlaps. */
#pragma once

#include "base/text.h"
#include "graph/evaluate.h"
#include "graph/job.h"

/* The caller's options, with nothing left to resolve but the default number of threads. */
typedef struct {
    int threads;   /* 0 for the default */
    rst_pool pool; /* all zero for ours */
    rst_allocator allocator;
} Resources;

/* A job, made ready to run. It starts each back end's own struct. */
typedef struct {
    const Job *job;
    int64_t scratch_bytes;
} Program;

typedef struct {
    const char *name;
    bool (*describe)(rst_device *device, rst_error *error);

    /* The program lies in `arena`, and points into `job`. Returns NULL on failure. */
    const Program *(*prepare)(const Job *job, Arena *arena);

    /* Fails before the first write or not at all. */
    bool (*run)(const Program *program, const Resources *resources, const Operands *operands,
                rst_error *error);

    void (*explain)(const Program *program, const Resources *resources, Text *text);
} Backend;
