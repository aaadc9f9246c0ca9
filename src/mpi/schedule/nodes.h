/* A plan's own copy of the nodes that it needs, since the caller's graph may go. Retaining the
 * graph, as rst_plan does, would keep using the graph's allocator after rst_graph_free. */
#pragma once

#include "graph/job.h"

/* Points a job at copies of its nodes. They are numbered without gaps, so that they are equal on
 * ranks whose graphs differ in nodes that no output needs. */
bool job_copy_nodes(Job *job, Arena *arena);

/* Of a node's table; 0 if it has none. */
int64_t table_bytes(const Node *node);
