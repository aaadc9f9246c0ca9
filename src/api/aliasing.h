/* Which of a run's tensors share bytes. */
#pragma once

#include "graph/job.h"

/* Refuses a layout that overlaps itself. */
bool output_layout_check(const Layout *layout, int index, rst_error *error);

/* Refuses outputs that overlap each other. Sets `input` to one that overlaps an output, or to -1.
 */
bool aliasing_check(const Job *job, const rst_tensor *inputs, const rst_tensor *outputs,
                    const rst_allocator *allocator, int *input, rst_error *error);
