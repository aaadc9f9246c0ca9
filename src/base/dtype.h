/* Element types. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

static inline int64_t dtype_size(rst_dtype dtype) {
    return (int64_t)(dtype >> 32);
}

static inline rst_dtype dtype_native(rst_dtype dtype) {
    return dtype & ~RST_SWAPPED((rst_dtype)0);
}

/* The bytes that a change of byte order reverses at a time: half of a complex number. */
int64_t dtype_word_size(rst_dtype dtype);

/* "float32", "byte-swapped int16", "opaque (12 bytes, tag 0)". */
Phrase dtype_text(rst_dtype dtype);
