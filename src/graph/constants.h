/* Values that depend on no input. */
#pragma once

#include "graph/graph.h"

/* Computes a constant node, unless it is a table already. */
const Node *constant_fold(const char *who, const Node *x);

/* A Python scalar, of type bool, int64 or float64. */
const Node *constant_weak(rst_graph *graph, rst_dtype dtype, const void *value);

/* A constant of integers. */
const Node *constant_integers(rst_graph *graph, rst_dims values);

/* Converts the Python scalar in `element` as NumPy does: an integer type must hold it. The element
 * has room for any number. */
bool weak_convert(const char *who, uint8_t *element, rst_dtype from, rst_dtype to,
                  rst_error *error);
