/* An expression and its inputs from the command line. */
#pragma once

#include "input.h"

typedef struct {
    const char *expression;
    Entry **entries;     /* of the inputs; NULL for one that is only a type and a shape */
    rst_tensor *tensors; /* of the inputs, without data */
    int input_count;
    rst_graph *graph;
    rst_results results;
    const char *backend;
    rst_gles *gles; /* NULL unless the back end is a GPU's */
    rst_plan *plan; /* for the caller to set */
} CommandJob;

/* Reads no data. The caller closes the job, whether this fails or not. */
Exit job_open(CommandJob *job, const CommandLine *line, Files *files, bool needs_files);

rst_options job_options(const CommandJob *job, const char *backend, int threads);
Exit job_plan(const CommandJob *job, const char *backend, int threads, rst_plan **plan);

void job_close(CommandJob *job);
