/* The functions of elements that a pass can apply on the way. */
#pragma once

#include <stddef.h>

/* Those from STEP_ADD on combine the element x with another, c, of the same type. That comes from a
 * table of constants, or from a second tensor. */
typedef enum {
    STEP_RETYPE, /* the same bits under another type, which takes no work */
    STEP_SWAP_BYTES,
    STEP_CAST, /* one that cast_is_direct allows */
    STEP_REAL,
    STEP_IMAGINARY,
    STEP_RINT,
    STEP_FLOOR,
    STEP_CEIL,
    STEP_ABSOLUTE, /* of a signed integer */

    STEP_ADD,
    STEP_SUBTRACT,      /* x - c */
    STEP_SUBTRACT_FROM, /* c - x */
    STEP_MULTIPLY,      /* Of complex numbers, one is real in this, */
    STEP_DIVIDE,        /* and in this, x / c, it is c. */
    STEP_DIVIDE_INTO,   /* c / x */
    STEP_AT_LEAST,      /* A NaN wins in these four. Of two zeros, the first two keep x */
    STEP_AT_MOST,
    STEP_MAXIMUM, /* and the last two take c. */
    STEP_MINIMUM,

    STEP_AND, /* These three take the truth of bools, and the bits of any other number. */
    STEP_OR,
    STEP_XOR,
    STEP_SHIFT_LEFT, /* A count that is negative or too large shifts every bit out. */
    STEP_SHIFT_RIGHT,
    STEP_FLOOR_DIVIDE, /* By zero, these two give zero. */
    STEP_REMAINDER,

    STEP_EQUAL, /* These six give bools. */
    STEP_NOT_EQUAL,
    STEP_LESS,
    STEP_LESS_EQUAL,
    STEP_GREATER,
    STEP_GREATER_EQUAL,

    STEP_WHERE, /* x if a third operand, a bool, is true; otherwise c */
    STEP_KINDS,
} StepKind;

enum { MAX_STEP_OPERANDS = 3 };

/* NumPy's name, for people. */
const char *step_name(StepKind step);

/* The step that gives the same with x and c exchanged, or STEP_KINDS if there is none. */
StepKind step_mirrored(StepKind step);

/* The number types, as indices. Arithmetic is for the integers, float32, float64 and their complex
 * pairs. */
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
    NUMBER_F8, /* of any format */
    NUMBER_KINDS,
} Number;

static inline ptrdiff_t number_size(Number number) {
    static const unsigned char sizes[NUMBER_KINDS] = {1, 1, 2, 4, 8, 1, 2,  4,
                                                      8, 2, 4, 8, 2, 8, 16, 1};
    return sizes[number];
}
