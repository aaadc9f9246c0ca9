/* The graph: a few primitives, from which the ops_*.c files build NumPy's operations. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/bits.h"
#include "base/numbers/steps.h"

typedef struct rst_node Node;

typedef enum {
    NODE_FAILED,      /* stands for every result after an error */
    NODE_INPUT,       /* a tensor that arrives with the run */
    NODE_CONSTANT,    /* a table in C order */
    NODE_VIEW,        /* the operand, at coordinates that are an affine function of ours */
    NODE_RESHAPE,     /* the operand's elements in C order */
    NODE_CONCAT,      /* two or more operands, none of extent 0 on the axis */
    NODE_STEP,        /* a function of the elements at one index of operands that have its shape */
    NODE_TAKE,        /* a view, whose coordinate on one axis comes from a table of indices */
    NODE_REINTERPRET, /* the bytes of a reshape, as elements of another size */
} NodeKind;

/* One axis of a view: a step along it moves by `step` along each operand axis in the mask `axes`.
 * One bit makes a permutation, slice or flip, none a broadcast, and two a diagonal. */
typedef struct {
    uint64_t axes;
    int64_t step;
} ViewAxis;

typedef struct {
    const ViewAxis *axes;  /* for each axis of the view */
    const int64_t *origin; /* the operand's coordinates of the view's first element */
} View;

/* Something to read for each element of a node, at these strides along the node's axes. They count
 * bytes, but for a take they count its int64 indices. */
typedef struct {
    const uint8_t *data; /* NULL if there is none, or if a take's indices arrive with each run */
    const int64_t *strides;
} Table;

enum { TABLE_SPARE_BYTES = 16 }; /* after a constant, which kernels read by whole vectors */

typedef struct {
    const char *who;
    int axis;             /* of the operand */
    bool from_start_only; /* negative indices are errors */
    int slot;             /* if the second operand gives the indices: their number in the graph */
} Take;

/* The most that any path from a node down to a source holds. */
typedef struct {
    int steps, reinterpretations;
    int forks;    /* steps with several operands */
    int64_t work; /* nodes that evaluating one element may visit */
} Depth;

enum { MAX_NESTED_VIEWS = 6 }; /* that change the size of elements */

/* Never changes once built, so plans may read it while the graph grows. */
struct rst_node {
    rst_graph *graph;
    NodeKind kind;
    int id; /* above those of its operands */
    rst_dtype dtype;
    int rank;
    const int64_t *shape;
    int64_t elements;
    int operand_count;
    const Node *const *operands;
    Depth depth;
    bool is_constant;  /* it depends on no input */
    bool is_weak;      /* it is a Python scalar, whose type gives way to that of what it meets */
    bool is_promotion; /* it is a cast that nobody asked for */
    View view;         /* of a view or a take */
    Table table;       /* of a constant, a take, or a step's constant */
    union {
        struct {
            int index;
            const char *name; /* may be NULL */
        } input;
        Take take;
        struct {
            int axis;
            const int64_t *starts; /* of each operand, then the extent */
        } concat;
        struct {
            StepKind step;
            const char *who; /* the operation that it is part of */
        };
    };
};

struct rst_graph {
    Arena arena;
    atomic_int owners; /* the caller and its plans */
    rst_error error;
    Node failed;
    const Node *failed_value; /* points to it, as a list of one */
    int node_count, input_count, slot_count;
    int64_t axis_count; /* of all nodes, which is what their memory grows with */
    int64_t work_done;  /* on constants */
    const Node **inputs;
};

void graph_retain(rst_graph *graph);

/* Counts work on constants, which must not make planning slow. False past the limit. */
bool graph_spend(rst_graph *graph, const char *who, int64_t work);

/* Whether operations on this graph, or on this value, may go ahead. */
static inline bool graph_ok(const rst_graph *graph) {
    return graph && graph->error.status == RST_OK;
}

static inline bool node_ok(const Node *node) {
    return node && graph_ok(node->graph);
}

/* What an operation returns once the graph has an error. */
static inline const Node *graph_failed(const rst_graph *graph) {
    return graph ? &graph->failed : NULL;
}

static inline const Node *node_failed(const Node *operand) {
    return operand ? graph_failed(operand->graph) : NULL;
}

/* `return graph_fail(graph, status, ...)` from an operation. */
#define graph_fail(graph, ...) (error_set(&(graph)->error, __VA_ARGS__), graph_failed(graph))

static inline rst_dims node_shape(const Node *node) {
    return (rst_dims){node->shape, node->rank};
}

static inline bool node_applies_step(const Node *node) {
    return node->kind == NODE_STEP && node->step != STEP_RETYPE;
}

/* The type of a step's first two operands, and so of its table. */
static inline rst_dtype step_operand_type(const Node *step) {
    return step->operands[0]->dtype;
}

/* The stride of an axis of a view that counts 2 or more, given those of its operand. */
static inline int64_t view_stride(const Node *view, int axis, const int64_t *strides) {
    int64_t stride = 0;
    for (uint64_t axes = view->view.axes[axis].axes; axes; axes &= axes - 1)
        stride += view->view.axes[axis].step * strides[trailing_zeros(axes)];
    return stride;
}

/* The operand of a concat that holds `position` on its axis. */
static inline int concat_part_at(const Node *concat, int64_t position) {
    int low = 0, high = concat->operand_count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(concat->concat.starts[middle] <= position ? &low : &high) = middle;
    }
    return low;
}

static inline const int64_t *take_indices(const Node *take, const int64_t *const *by_slot) {
    return take->table.data ? (const int64_t *)take->table.data : by_slot[take->take.slot];
}

/* The primitives copy their arguments, but for the data of tables, and check the size of the
 * result; the operation named `who` has checked everything else. */

const Node *node_input(rst_graph *graph, const char *name, rst_dtype dtype, rst_dims shape);
const Node *node_view(const char *who, const Node *x, rst_dims shape, View view);
const Node *node_reshape(const char *who, const Node *x, rst_dims shape);
const Node *node_concat(const char *who, const Node *const *parts, int count, int axis);
const Node *node_step(const char *who, const Node *x, StepKind step, rst_dtype dtype,
                      Table constant);
const Node *node_step_between(const char *who, const Node *const *operands, int count,
                              StepKind step, rst_dtype dtype);
const Node *node_take(const Node *x, const Node *indices, rst_dims shape, View view, Table table,
                      Take take);
const Node *node_reinterpret(const Node *x, rst_dtype dtype, rst_dims shape);

/* All zero, for the caller to fill through `data` unless the graph has failed. */
Node *node_constant(rst_graph *graph, const char *who, rst_dtype dtype, rst_dims shape,
                    uint8_t **data);
