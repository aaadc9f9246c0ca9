/* Numbers that test a step. */
#pragma once

#include "base/numbers/steps.h"
#include "support/support.h"

extern const rst_dtype numbers[NUMBER_KINDS];

/* Random bits, with some elements at the edges of types and halfway between integers. */
Guarded awkward_elements(rst_dtype dtype, int64_t count);
