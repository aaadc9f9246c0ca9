/* Reading argument `i` of a call. One that was not given leaves the result as it is. */
#pragma once

#include "expr/call.h"
#include "expr/types.h"

static inline bool is_none(const Call *call, int i) {
    return !call->arguments[i] || call->arguments[i]->kind == VALUE_NONE;
}

/* An array, or a number or list as a constant. This one must have been given. */
static inline bool get_array(const Call *call, int i, const Node **array) {
    return value_operand(call->source, call->arguments[i], call->function->name, array);
}

static inline bool get_integer(const Call *call, int i, int64_t *integer) {
    return !call->arguments[i] ||
           value_integer(call->source, call->arguments[i], call->function->name,
                         call->function->parameters[i], integer);
}

static inline bool get_dims(const Call *call, int i, rst_dims *dims) {
    return !call->arguments[i] || value_dims(call->source, call->arguments[i], call->function->name,
                                             call->function->parameters[i], dims);
}

/* None counts as not given, in these two. */

static inline bool get_dtype(const Call *call, int i, rst_dtype *dtype) {
    return is_none(call, i) ||
           value_dtype(call->source, call->arguments[i], call->function->name, dtype);
}

/* The position of a string among `choices`, which ends with NULL. */
bool get_choice(const Call *call, int i, const char *const *choices, int *choice);

/* The first argument, and the axis that `i` names. If that is None, the array is flattened. */
bool get_array_and_axis(const Call *call, int i, const Node **x, int64_t *axis);

/* A list of arrays, or an array as the list of its rows. */
bool get_parts(const Call *call, int i, const Node ***parts, int *count);
