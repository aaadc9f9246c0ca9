/* What a group is like, as far as its task's choices depend on it. */
#pragma once

#include "cpu/plan/task.h"

typedef struct {
    int64_t run; /* the bytes that follow each other in the destination, on average */
    /* And at both ends: at the least; or the mean of a concat's parts, if each has a line; or in a
     * split, for nearly all its bytes. */
    int64_t element;
    int64_t source_row; /* in the source, for a transpose of long elements without steps; or 0 */

    /* What could be streamed without staging; 0 or false for nothing. */
    int64_t column;  /* the bytes in one of a transpose */
    int64_t chained; /* and in a row whose last steps are a chain */
    bool has_streaming_rows;
    bool joins_cheaply; /* all elements are whole lanes, or the kernels have masks */

    bool transposes; /* the source's nearest loop is not the destination's, nor a few channels */
    bool has_critical_stride[2]; /* and at one end, the lines of a tile all go to one part of the
                                    memory */
    bool needs_staging;          /* so much so that it must read or write many of a run at one go */
    bool is_forward;             /* the hardware can follow its reads */
    bool has_short_runs;         /* in the source, as patches do */
    bool is_many_narrow;
    /* It only applies steps, which take longer than the plain stores of their results wait. */
    bool hides_stores;
} Traits;

/* For a task whose areas are found, and whose epilogues are planned. */
Traits traits_of(const Task *task, const Kernels *kernels);
