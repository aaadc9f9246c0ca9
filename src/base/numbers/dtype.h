/* Element types. */
#pragma once

#include <stdbool.h>

#include "base/numbers/float8.h"
#include "base/numbers/steps.h"
#include "base/text.h"

static inline int64_t dtype_size(rst_dtype dtype) {
    return (int64_t)(dtype >> 32);
}

static inline rst_dtype dtype_native(rst_dtype dtype) {
    return dtype & ~RST_SWAPPED((rst_dtype)0);
}

/* In the order of promotion, in which the last two take no part. */
typedef enum {
    FAMILY_BOOL,
    FAMILY_UNSIGNED,
    FAMILY_SIGNED,
    FAMILY_FLOAT,
    FAMILY_COMPLEX,
    FAMILY_FLOAT8,
    FAMILY_OPAQUE
} Family;

/* Of a valid type. */
static inline Family dtype_family(rst_dtype dtype) {
    static const Family of_kind[8] = {FAMILY_FLOAT8, FAMILY_BOOL,  FAMILY_SIGNED,  FAMILY_UNSIGNED,
                                      FAMILY_FLOAT,  FAMILY_FLOAT, FAMILY_COMPLEX, FAMILY_OPAQUE};
    return of_kind[dtype & 7];
}

static inline bool dtype_is_integer(rst_dtype dtype) {
    return dtype_family(dtype) == FAMILY_UNSIGNED || dtype_family(dtype) == FAMILY_SIGNED;
}

/* The type of a complex number's two parts; any other type is its own. */
static inline rst_dtype dtype_part(rst_dtype dtype) {
    return dtype == RST_COMPLEX64 ? RST_FLOAT32 : dtype == RST_COMPLEX128 ? RST_FLOAT64 : dtype;
}

/* NUMBER_KINDS for what is no number. */
Number dtype_number(rst_dtype dtype);

const Float8Format *dtype_float8_format(rst_dtype dtype);

/* The bytes that a change of byte order reverses at a time: half of a complex number. */
int64_t dtype_word_size(rst_dtype dtype);

/* "float32", "byte-swapped int16", "opaque (12 bytes, tag 0)". */
Phrase dtype_text(rst_dtype dtype);
