#include "cpu/plan/epilogue/simplify.h"

#include <string.h>

#include "base/numbers/element.h"
#include "base/numbers/promote.h"

/* Two casts, if one kernel does both. */
static bool merge_casts(RowValue *second, const RowValue *first, const Kernels *kernels) {
    if (second->kind != STEP_CAST || first->kind != STEP_CAST || first->to != second->from)
        return false;
    rst_dtype from = step_operand_type(first->node), to = second->node->dtype;
    if (first->from != dtype_number(from) || cast_is_direct(from, to) ||
        first->node->dtype != dtype_cast_via(from, to) || !kernels->cast[first->from][second->to])
        return false;
    second->from = first->from;
    second->operands[0] = first->operands[0];
    return true;
}

static const uint8_t *bound_of(const ValueList *list, const RowValue *value, StepKind keeping,
                               StepKind taking) {
    bool is_bound = value->kind == (int)keeping || value->kind == (int)taking;
    return is_bound ? list->values[value->operands[1]].constant : NULL;
}

/* The two ends of a clip, if one kernel does both. */
static bool merge_bounds(ValueList *list, RowValue *second, RowValue first,
                         const Planner *planner) {
    const uint8_t *low = bound_of(list, &first, STEP_AT_LEAST, STEP_MAXIMUM);
    const uint8_t *high = bound_of(list, second, STEP_AT_MOST, STEP_MINIMUM);
    if (!low || !high || first.to != second->to || !planner->machine->kernels.clip[first.to])
        return true;
    uint8_t *both = ARENA_NEW(planner->arena, uint8_t, 2 * (int64_t)first.size);
    if (!both)
        return false;
    memcpy(both, low, (size_t)first.size);
    memcpy(both + first.size, high, (size_t)first.size);
    second->kind = VALUE_IS_CLIPPED;
    second->operands[0] = first.operands[0];
    return (second->operands[1] =
                values_add_constant(list, both, 2 * (int64_t)first.size, planner->arena)) >= 0;
}

/* A division by a power of two is a multiplication, bit for bit. */
static bool avoid_division(ValueList *list, RowValue *value, Arena *arena) {
    bool is_wide = value->from == NUMBER_F64;
    const uint8_t *divisor = value->kind == STEP_DIVIDE && (is_wide || value->from == NUMBER_F32)
                                 ? list->values[value->operands[1]].constant
                                 : NULL;
    if (!divisor)
        return true;
    uint64_t bits = (uint64_t)element_integer(divisor, is_wide ? RST_UINT64 : RST_UINT32);
    uint64_t unit = UINT64_C(1) << (is_wide ? 52 : 23), bias = is_wide ? 1023 : 127;
    uint64_t exponent = bits / unit % (2 * bias + 2);
    if (bits % unit || exponent == 0 || exponent >= 2 * bias)
        return true;
    uint64_t wide = bits + (2 * bias - 2 * exponent) * unit;
    uint32_t narrow = (uint32_t)wide;
    const void *factor =
        arena_copy(arena, is_wide ? (void *)&wide : &narrow, 1, (size_t)value->size);
    value->kind = STEP_MULTIPLY;
    return (value->operands[1] = values_add_constant(list, factor, value->size, arena)) >= 0;
}

static bool fits_float32(Number number) {
    return number == NUMBER_U8 || number == NUMBER_I8 || number == NUMBER_U16 ||
           number == NUMBER_I16 || number == NUMBER_F32;
}

/* For a cast to float32 of one float64 step on numbers that float32 holds, as in
 * (x / 255.0).astype('float32'). Since float64 has over twice the digits, its rounding never
 * changes the second one, and the step may be done in float32. */
static bool narrow_step(ValueList *list, RowValue *cast, const Planner *planner) {
    RowValue step = list->values[cast->operands[0]];
    if (cast->kind != STEP_CAST || cast->from != NUMBER_F64 || cast->to != NUMBER_F32 ||
        step.from != NUMBER_F64 ||
        (step.kind != STEP_ADD && step.kind != STEP_SUBTRACT && step.kind != STEP_MULTIPLY &&
         step.kind != STEP_DIVIDE))
        return true;
    RowValue widening = list->values[step.operands[0]];
    const double *wide = (const double *)list->values[step.operands[1]].constant;
    if (widening.kind != STEP_CAST || widening.to != NUMBER_F64 || !fits_float32(widening.from) ||
        !wide)
        return true;
    uint64_t bits = (uint64_t)element_integer((const uint8_t *)wide, RST_UINT64),
             exponent = bits >> 52 & 0x7FF;
    if (bits % (1 << 29) || exponent <= 1023 - 127 || exponent > 1023 + 127)
        return true;
    float narrow = (float)*wide; /* which is exact and normal, whatever the caller's modes */
    widening.to = step.from = step.to = NUMBER_F32;
    widening.size = step.size = sizeof narrow;
    widening.node = cast->node;
    step.operands[0] = widening.from == NUMBER_F32 ? widening.operands[0]
                                                   : values_find(list, widening, planner->arena);
    step.operands[1] = values_add_constant(
        list, arena_copy(planner->arena, &narrow, 1, sizeof narrow), sizeof narrow, planner->arena);
    *cast = step;
    return step.operands[0] >= 0 && step.operands[1] >= 0;
}

/* For a cast to a narrower integer of `x & c`, as in unpacking. The mask has fewer bytes to go over
 * after the cast. */
static bool narrow_mask(ValueList *list, RowValue *cast, Arena *arena) {
    RowValue mask = list->values[cast->operands[0]];
    if (cast->kind != STEP_CAST || mask.kind != STEP_AND || cast->size >= mask.size ||
        !dtype_is_integer(step_operand_type(cast->node)) || !dtype_is_integer(cast->node->dtype) ||
        mask.to != cast->from || !list->values[mask.operands[1]].constant)
        return true;
    uint8_t *narrow = ARENA_NEW(arena, uint8_t, LARGEST_NUMBER);
    if (!narrow)
        return false;
    memcpy(narrow, list->values[mask.operands[1]].constant, (size_t)mask.size);
    element_cast(narrow, step_operand_type(cast->node), cast->node->dtype);
    cast->operands[0] = mask.operands[0];
    mask.from = mask.to = cast->to;
    mask.size = cast->size;
    mask.operands[0] = values_find(list, *cast, arena);
    mask.operands[1] = values_add_constant(list, narrow, mask.size, arena);
    *cast = mask;
    return mask.operands[0] >= 0 && mask.operands[1] >= 0;
}

bool value_simplify(ValueList *list, RowValue *value, const Planner *planner) {
    if (!avoid_division(list, value, planner->arena) || !narrow_step(list, value, planner) ||
        !narrow_mask(list, value, planner->arena))
        return false;
    const RowValue first = list->values[value->operands[0]];
    return merge_casts(value, &first, &planner->machine->kernels) ||
           merge_bounds(list, value, first, planner);
}
