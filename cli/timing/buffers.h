/* A job's tensors in memory, for timing it. */
#pragma once

#include "job.h"

/* New tensors for the job's results, for results_free. They are set even on failure. */
Exit results_new(const CommandJob *job, rst_tensor **outputs);

/* Runs a plan of the job into new tensors, likewise. */
Exit job_compute(const CommandJob *job, const rst_plan *plan, rst_tensor **outputs);

void results_free(const CommandJob *job, rst_tensor *outputs);

/* The bytes in a tensor without gaps. */
int64_t tensor_bytes(const rst_tensor *tensor);

/* As pages_new, but it reports a failure. */
void *buffer_new(int64_t bytes);
