/* Which of a run's tensors share bytes. */
#pragma once

#include "graph/job.h"

/* Refuses a layout that overlaps itself. */
bool output_layout_check(const Layout *layout, int index, rst_error *error);

/* Refuses outputs that overlap each other. Sets `input` to one that overlaps an output, or to -1.
 */
bool aliasing_check(const Job *job, const rst_tensor *inputs, const rst_tensor *outputs,
                    const rst_allocator *allocator, int *input, rst_error *error);
void aliasing_count_memory(const Job *job, int64_t *used);

/* Whether a tensor has any of the bytes of a buffer on the host. */
bool overlaps_buffer(const Layout *layout, const rst_tensor *tensor, void *buffer, int64_t size);

/* A quick answer for the usual case: one output, in a range of addresses that no input enters. */
static inline bool plainly_apart(const Job *job, const rst_tensor *inputs,
                                 const rst_tensor *outputs) {
    uintptr_t at = (uintptr_t)outputs->data;
    uintptr_t low = at + (uintptr_t)job->outputs->layout.low,
              high = at + (uintptr_t)job->outputs->layout.high;
    for (int i = 0; i < job->input_count; i++) {
        at = (uintptr_t)inputs[i].data;
        if (at + (uintptr_t)job->inputs[i].low < high && at + (uintptr_t)job->inputs[i].high > low)
            return false;
    }
    return job->output_count == 1;
}
