/* Runs a plan as a stream, between tensors that are in memory after all. */
#pragma once

#include "restride_stream.h"
#include "support/support.h"

/* With random memory, chunks and order. Checks what the stream promises of its boxes and pieces. */
void run_streamed(const rst_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs);

/* Of the streams so far, how many had several windows, and how many two passes. */
int streams_in_windows(void);
int streams_spilled(void);
