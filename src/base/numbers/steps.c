#include "base/numbers/steps.h"

static const struct {
    const char *name;
    StepKind mirrored;
} steps[STEP_KINDS] = {
    [STEP_RETYPE] = {"view", STEP_KINDS},
    [STEP_SWAP_BYTES] = {"byteswap", STEP_KINDS},
    [STEP_CAST] = {"astype", STEP_KINDS},
    [STEP_REAL] = {"real", STEP_KINDS},
    [STEP_IMAGINARY] = {"imag", STEP_KINDS},
    [STEP_RINT] = {"rint", STEP_KINDS},
    [STEP_FLOOR] = {"floor", STEP_KINDS},
    [STEP_CEIL] = {"ceil", STEP_KINDS},
    [STEP_ABSOLUTE] = {"abs", STEP_KINDS},
    [STEP_ADD] = {"add", STEP_ADD},
    [STEP_SUBTRACT] = {"subtract", STEP_SUBTRACT_FROM},
    [STEP_SUBTRACT_FROM] = {"subtract", STEP_SUBTRACT},
    [STEP_MULTIPLY] = {"multiply", STEP_MULTIPLY},
    [STEP_DIVIDE] = {"divide", STEP_DIVIDE_INTO},
    [STEP_DIVIDE_INTO] = {"divide", STEP_DIVIDE},
    [STEP_AT_LEAST] = {"maximum", STEP_MAXIMUM},
    [STEP_AT_MOST] = {"minimum", STEP_MINIMUM},
    [STEP_MAXIMUM] = {"maximum", STEP_AT_LEAST},
    [STEP_MINIMUM] = {"minimum", STEP_AT_MOST},
    [STEP_AND] = {"bitwise_and", STEP_AND},
    [STEP_OR] = {"bitwise_or", STEP_OR},
    [STEP_XOR] = {"bitwise_xor", STEP_XOR},
    [STEP_SHIFT_LEFT] = {"left_shift", STEP_KINDS},
    [STEP_SHIFT_RIGHT] = {"right_shift", STEP_KINDS},
    [STEP_FLOOR_DIVIDE] = {"floor_divide", STEP_KINDS},
    [STEP_REMAINDER] = {"remainder", STEP_KINDS},
    [STEP_EQUAL] = {"equal", STEP_EQUAL},
    [STEP_NOT_EQUAL] = {"not_equal", STEP_NOT_EQUAL},
    [STEP_LESS] = {"less", STEP_GREATER},
    [STEP_LESS_EQUAL] = {"less_equal", STEP_GREATER_EQUAL},
    [STEP_GREATER] = {"greater", STEP_LESS},
    [STEP_GREATER_EQUAL] = {"greater_equal", STEP_LESS_EQUAL},
    [STEP_WHERE] = {"where", STEP_KINDS},
};

const char *step_name(StepKind step) {
    return steps[step].name;
}

StepKind step_mirrored(StepKind step) {
    return steps[step].mirrored;
}
