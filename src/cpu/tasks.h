/* From nests to tasks. */
#pragma once

#include "cpu/task.h"

typedef struct {
    const Kernels *kernels;
    Distance distance;
    int64_t tile_bytes;
    Arena *arena;
    CopyList copies; /* that wait to be grouped */
    Task *tasks;
    int64_t count;
} TaskList;

/* Uses the nest up. */
bool tasks_add_nest(TaskList *list, Nest *nest);

/* After the last nest. */
bool tasks_finish(TaskList *list);

/* A new task, for its strategy to fill in; or NULL. */
Task *tasks_add(TaskList *list, const Strategy *strategy);

/* For a nest without takes or steps; for one with takes and no steps; and for one with steps. */
bool copies_add(TaskList *list, Nest *nest);
bool gather_add(TaskList *list, Nest *nest);
bool pipeline_add(TaskList *list, Nest *nest);

/* For the nests with steps that are better run as a transpose. */
bool transpose_takes_steps(const TaskList *list, const Nest *nest);
bool transpose_add(TaskList *list, const Nest *nest);
