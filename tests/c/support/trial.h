/* Holds a back end to the reference, on one graph. */
#pragma once

#include "support/random_steps.h"

enum { MAX_TENSORS = 256 };

/* Gives the graph random layouts, if `strided`, and random data. Then compares every byte in and
 * around the outputs of the reference with those of whole runs and of windows, on random
 * instruction sets, size classes and thread counts. Frees the graph. */
void trial_run(rst_graph *graph, const rst_value *values, int count, bool strided);

/* As rst_plan_run. For every third seed, it runs in the least workspace that is said to do. */
rst_status run_whole(const rst_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs,
                     rst_overlap overlap, rst_error *error);

/* From now on, trials are of this back end on this device, with tensors in any kind of memory. Each
 * must launch a shader if it has anything to write. */
void trials_use_device(const char *backend, rst_gles *gles);

/* Whether trials are of streams from now on. */
void trials_use_streams(bool streams);

/* Since then; and those that the device refused, for a step that it lacks. */
int trials_made(void);
int trials_refused(void);

/* Fails unless the explanation of some trial on a GPU had `text`. The last argument is NULL. */
void assert_trials_reached(const char *text, ...);

bool trials_are_on_gpu(void);
