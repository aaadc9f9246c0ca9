/* Random types and element steps. */
#pragma once

#include "support/support.h"

rst_dtype random_dtype(void);

/* A cast, a step of one operand, or one with a constant that varies along some axes; or nothing, if
 * x is opaque. */
rst_value random_element_step(rst_value x);

/* A step between two values that broadcast, or x if their types allow none. No NaN meets another in
 * it, since which of them comes out is not promised. */
rst_value random_step_between(rst_value x, rst_value y);

/* A new input that broadcasts to x's shape, and is perhaps a view of another. */
rst_value random_partner(rst_value x);
