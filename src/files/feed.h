/* Computing the items of some output files, and writing them. */
#pragma once

#include "files/output_file.h"
#include "restride_stream.h"

/* One plan, whose outputs are some items that follow each other. */
typedef struct {
    rst_plan *plan;
    Entry **inputs;
} OutputPlan;

/* Plans `values` from `inputs`, which are the graph's. */
bool output_plan_from_values(OutputPlan *output_plan, Files *files, Entry **inputs,
                             int64_t input_count, const rst_value *values, int64_t count,
                             rst_options options);

/* The same, after casting them to the types of these items. */
bool output_plan_init(OutputPlan *output_plan, Entry **inputs, int64_t input_count,
                      rst_value *values, OutputTensor *const *items, int64_t count,
                      rst_options options);

/* Also drops what was unpacked of its inputs. */
void output_plan_free(OutputPlan *output_plan);

typedef struct {
    /* Makes a plan for the first of the items, and for as many more as it likes. */
    bool (*plan)(void *context, OutputTensor *const *items, int64_t count, OutputPlan *output_plan);
    void *context;
    void (*progress)(int64_t done, int64_t total); /* in bytes; may be NULL */
    int64_t max_spilled;    /* is set: the largest temporary file of a later pass */
    bool takes_many_passes; /* is set: some plan does more than twice the work of one */
} OutputPlanner;

/* Writes and syncs them all. */
bool output_files_write(const OutputFiles *output_files, OutputPlanner *planner);

/* For a format that encodes: the bytes of its items, one after the other. */
typedef struct Feed Feed;
bool feed_read(Feed *feed, void *bytes, int64_t size);
