/* An expression and its inputs from the command line, planned. */
#pragma once

#include "input.h"

typedef struct {
    char *expression;
    Input *inputs;
    rst_tensor *tensors; /* of the inputs */
    int input_count;
    rst_graph *graph;
    rst_results results;
    const char *backend;
    rst_gles *gles; /* NULL unless the back end is a GPU's */
    rst_plan *plan;
} Job;

/* The caller closes the job, whether this fails or not. */
Exit job_open(Job *job, const CommandLine *line, bool needs_files);

Exit job_plan(const Job *job, const char *backend, int threads, rst_plan **plan);

/* New tensors for the job's results, for outputs_free. They are set even on failure. */
Exit outputs_new(const Job *job, rst_tensor **outputs);

/* Runs a plan of the job into new tensors, likewise. */
Exit job_compute(const Job *job, const rst_plan *plan, rst_tensor **outputs);

void outputs_free(const Job *job, rst_tensor *outputs);
void job_close(Job *job);

/* The bytes in a tensor without gaps. */
int64_t tensor_bytes(const rst_tensor *tensor);

/* Memory for free(), on huge pages if it is large. Reports a failure and gives NULL. */
void *buffer_new(int64_t bytes);
