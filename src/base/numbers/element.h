/* The meaning of each step, on one element in native byte order. The caller has set the standard
 * floating-point mode. */
#pragma once

#include "base/numbers/dtype.h"

enum { LARGEST_NUMBER = 16 };

/* These replace the element, which has room for any number. `other` is a step's second operand. The
 * one step with three is left to the caller. */
void element_cast(uint8_t *element, rst_dtype from, rst_dtype to);
void element_step(uint8_t *element, StepKind step, rst_dtype from, rst_dtype to,
                  const uint8_t *other);

/* Of a bool or an integer; a large uint64 wraps. */
int64_t element_integer(const uint8_t *element, rst_dtype dtype);

/* The least and the greatest value of an integer type. */
int64_t integer_least(rst_dtype dtype);
uint64_t integer_greatest(rst_dtype dtype);
