/* A built-in kernel only builds a graph, so each is written once and runs on every back end. */
#pragma once

#include "graph/graph.h"
#include "restride_registry.h"

/* Errors stick to the graph, and the functions that read return false once there is one. */
typedef struct {
    const rst_call *call;
    rst_graph *graph;
    const Node **outputs;
    int64_t output_count;
} KernelBuilder;

typedef struct {
    const char *name;
    const char *input; /* the name of the main one; NULL for a list */
    const Node *(*build)(KernelBuilder *builder,
                         const Node *x); /* NULL if it sets the outputs itself */
} Builtin;

extern const Builtin builtins[]; /* ends with no name */

/* The context of the entry is its Builtin. */
rst_status builtin_run(const rst_kernel *kernel, const rst_call *call, rst_error *error);

const Node *builder_input(KernelBuilder *builder, const char *name);

/* NULL if it was not given. */
const rst_attribute *builder_attribute(const KernelBuilder *builder, const char *name);

typedef enum {
    OPTIONAL,
    REQUIRED
} Presence; /* an optional one that is absent leaves the result as it is */

bool read_integer(KernelBuilder *builder, const char *name, Presence need, int64_t *integer);
bool read_integers(KernelBuilder *builder, const char *name, Presence need,
                   rst_dims *integers); /* or one */

/* Whether the text is `second` rather than `first`. */
bool read_either(KernelBuilder *builder, const char *name, Presence need, const char *first,
                 const char *second, bool *is_second);

/* `return refuse(building, "...", ...)` from a kernel. */
const Node *refuse(KernelBuilder *builder, const char *format, ...) PRINTF_LIKE(2, 3);
