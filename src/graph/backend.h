/* What a back end offers. Its callers have checked every tensor, and that outputs are apart. */
#pragma once

#include "base/text.h"
#include "graph/evaluate.h"
#include "graph/job.h"

/* The caller's options, with nothing left to resolve but the default number of threads. */
typedef struct {
    int threads;   /* 0 for the default */
    rst_pool pool; /* all zero for ours */
    rst_allocator allocator;
    rst_gles *gles; /* NULL for the process's own */
} Resources;

/* A job, made ready to run. It starts each back end's own struct. */
typedef struct Program {
    const struct Backend *backend;
    const Job *job;
    int64_t scratch_bytes;
    const struct Program *on_host; /* if there is one, it runs instead on tensors of the host */
} Program;

typedef struct Backend {
    const char *name;

    /* The outputs of a back end with memory of its own may overlap its inputs. */
    Memories memories;

    /* Describes its device number `*index`. If it has too few, it takes their count off, and
     * returns false without an error. */
    bool (*describe)(int64_t *index, rst_device *device, rst_error *error);

    /* The program lies in `arena`, and points into `job`. Returns NULL on failure. */
    const Program *(*prepare)(const Job *job, const Resources *resources, Arena *arena);

    /* Reads and checks the indices, unless the operands have them. Fails before the first write or
     * not at all, unless a device does. */
    bool (*run)(const Program *program, const Resources *resources, const Operands *operands,
                rst_error *error);

    void (*explain)(const Program *program, const Resources *resources, Text *text);

    /* Gives back what a program holds outside its arena. May be NULL. */
    void (*release)(const Program *program);

    /* For an output that overlaps an input. If this is NULL, or returns false without an error and
     * before any write, the job is run into a temporary. */
    bool (*run_in_place)(const Program *program, const Resources *resources,
                         const Operands *operands, Arena *arena);

    /* Counts all that `run` allocates, with bump_count. NULL if a driver allocates too. */
    void (*count_memory)(const Program *program, int64_t *used);
} Backend;

/* NULL is ignored. */
static inline void program_release(const Program *program) {
    if (program && program->backend->release)
        program->backend->release(program);
}
