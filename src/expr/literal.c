/* Numbers and nested lists of them, as constants of the graph. */
#include "base/arith.h"
#include "base/numbers/element.h"
#include "expr/value.h"
#include "graph/constants.h"
#include "graph/ops.h"

/* 0 for what is no number. */
static rst_dtype python_type(const Value *value) {
    return value->kind == VALUE_BOOL      ? RST_BOOL
           : value->kind == VALUE_INTEGER ? RST_INT64
           : value->kind == VALUE_REAL    ? RST_FLOAT64
                                          : 0;
}

static bool read_number(SourceText *source, const Value *value, const char *who, uint8_t *element) {
    if (!python_type(value))
        return source_fail(
            source, value->at, RST_ERROR_TYPE, "%s: needs an array or a number, not %s", who,
            value->kind == VALUE_ARRAY ? "a list of arrays" : value_kind_text(value));
    if (value->huge)
        return source_fail(source, value->at, RST_ERROR_LIMIT,
                           "%s: this integer overflows the limit of 2^63 - 1", who);
    if (value->kind == VALUE_BOOL)
        *element = value->integer != 0;
    else
        memcpy(element, &value->integer,
               sizeof value->integer); /* or the real, which shares its place */
    return true;
}

typedef struct {
    int rank;
    int64_t shape[RST_MAX_RANK + 1], index[RST_MAX_RANK + 1];
} Nesting;

/* The number at nesting->index, which then moves on; or NULL if the lists are ragged. */
static const Value *next_leaf(SourceText *source, const Value *value, const char *who,
                              Nesting *nesting) {
    int depth = 0;
    for (; depth < nesting->rank && is_sequence(value) && value->count == nesting->shape[depth];
         depth++)
        value = &value->items[nesting->index[depth]];
    if (depth < nesting->rank || is_sequence(value))
        return (void)source_fail(source, value->at, RST_ERROR_VALUE,
                                 "%s: the lists differ in length or in depth", who),
               NULL;
    while (depth-- && ++nesting->index[depth] == nesting->shape[depth])
        nesting->index[depth] = 0;
    return value;
}

const Node *value_literal(SourceText *source, const Value *value, const char *who,
                          rst_dtype dtype) {
    rst_graph *graph = source->graph;
    Nesting nesting = {0};
    int64_t count = 1;
    for (const Value *first = value; count && is_sequence(first) && nesting.rank <= RST_MAX_RANK;
         first = first->items)
        count = min64(count * (nesting.shape[nesting.rank++] = first->count), INT32_MAX);
    if (!graph_spend(graph, who, count * (nesting.rank + 1)))
        return NULL;

    rst_dtype widest = count ? RST_BOOL : RST_FLOAT64;
    for (int64_t i = 0; !dtype && i < count; i++) {
        const Value *leaf = next_leaf(source, value, who, &nesting);
        if (!leaf)
            return NULL;
        widest = leaf->kind == VALUE_BOOL || widest == RST_FLOAT64 || !python_type(leaf)
                     ? widest
                     : python_type(leaf);
    }
    dtype = dtype ? dtype : widest;
    uint8_t *data;
    const Node *node =
        node_constant(graph, who, dtype, (rst_dims){nesting.shape, nesting.rank}, &data);
    for (int64_t i = 0; graph_ok(graph) && i < count; i++) {
        const Value *leaf = next_leaf(source, value, who, &nesting);
        uint8_t element[LARGEST_NUMBER] = {0};
        if (!leaf || !read_number(source, leaf, who, element))
            return NULL;
        if (weak_convert(who, element, python_type(leaf), dtype, &graph->error))
            memcpy(data + i * dtype_size(dtype), element, (size_t)dtype_size(dtype));
        else
            source_blame(source, leaf->at);
    }
    return graph_ok(graph) ? node : NULL;
}

bool value_operand(SourceText *source, const Value *value, const char *who, const Node **operand) {
    uint8_t element[LARGEST_NUMBER];
    if (value->kind == VALUE_ARRAY)
        *operand = value->array;
    else if (is_sequence(value))
        *operand = value_literal(source, value, who, 0);
    else
        *operand = read_number(source, value, who, element)
                       ? constant_weak(source->graph, python_type(value), element)
                       : NULL;
    return node_ok(*operand) || source_blame(source, value->at);
}

bool value_indices(SourceText *source, const Value *value, const char *who, const Node **indices) {
    if (!value_operand(source, value, who, indices) || !*indices)
        return false;
    if (is_sequence(value) && !(*indices)->elements) /* an empty list has no reason to be floats */
        *indices = cast(who, *indices, RST_INT64);
    return node_ok(*indices);
}
