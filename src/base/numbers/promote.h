/* NumPy's rules for mixing number types. Results are in native byte order. */
#pragma once

#include "base/numbers/dtype.h"

/* The type that holds both, as in np.promote_types. */
rst_dtype dtype_promote(rst_dtype a, rst_dtype b);

/* With a Python bool, int or float, which lends only its family. */
rst_dtype dtype_promote_weak(rst_dtype dtype, rst_dtype weak);

/* Whether one step makes this cast. The others go through dtype_cast_via(from, to). */
bool cast_is_direct(rst_dtype from, rst_dtype to);
rst_dtype dtype_cast_via(rst_dtype from, rst_dtype to);
