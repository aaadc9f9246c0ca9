/* The functions of one element that a pass can apply on the way. */
#pragma once

#include <stddef.h>

/* Those from STEP_ADD on combine the element x with a constant c of its own type. */
typedef enum {
    STEP_RETYPE, /* the same bits under another type, which takes no work */
    STEP_SWAP_BYTES,
    STEP_CAST, /* one that cast_is_direct allows */
    STEP_RINT,
    STEP_ADD,
    STEP_SUBTRACT,      /* x - c */
    STEP_SUBTRACT_FROM, /* c - x */
    STEP_MULTIPLY,
    STEP_DIVIDE,      /* x / c */
    STEP_DIVIDE_INTO, /* c / x */
    STEP_AT_LEAST,    /* A NaN wins in these four. Of two zeros, the first two keep x */
    STEP_AT_MOST,
    STEP_MAXIMUM, /* and the last two take c. */
    STEP_MINIMUM,
    STEP_KINDS,
} StepKind;

/* The number types, as indices. Arithmetic is for the integers, float32 and float64. */
typedef enum {
    NUMBER_BOOL,
    NUMBER_I8,
    NUMBER_I16,
    NUMBER_I32,
    NUMBER_I64,
    NUMBER_U8,
    NUMBER_U16,
    NUMBER_U32,
    NUMBER_U64,
    NUMBER_F16,
    NUMBER_F32,
    NUMBER_F64,
    NUMBER_BF16,
    NUMBER_C64,
    NUMBER_C128,
    NUMBER_KINDS,
} Number;

static inline ptrdiff_t number_size(Number number) {
    static const unsigned char sizes[NUMBER_KINDS] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 2, 8, 16};
    return sizes[number];
}
