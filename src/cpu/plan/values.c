#include "cpu/plan/values.h"

#include <string.h>

#include "base/promote.h"

static RowValue value_of(int kind, int64_t size) {
    return (RowValue){kind, .operands = {NO_TERM, NO_TERM, NO_TERM}, .size = (int)size};
}

static bool are_equal(const RowValue *a, const RowValue *b) {
    return a->kind == b->kind && a->kind != VALUE_IS_READ && a->from == b->from && a->to == b->to &&
           a->size == b->size && memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           (!a->constant || !b->constant || memcmp(a->constant, b->constant, (size_t)a->size) == 0);
}

/* Returns the number of a value, which is new unless the list has it; or -1 when out of memory. So
 * do the functions below. */
static int values_find(ValueList *list, RowValue value, Arena *arena) {
    for (int i = 0; i < list->count; i++)
        if (are_equal(&list->values[i], &value))
            return i;
    if (!(list->values = arena_grow(arena, list->values, list->count, sizeof value)))
        return -1;
    list->values[list->count] = value;
    return list->count++;
}

static int add_constant(ValueList *list, const void *bytes, int64_t size, Arena *arena) {
    RowValue value = value_of(VALUE_IS_CONSTANT, size);
    value.constant = bytes;
    return bytes ? values_find(list, value, arena) : -1;
}

static bool add_port(ValueList *list, End end, const LoopNest *nest, int value, Arena *arena) {
    int *count = &list->port_count[end];
    if (value < 0 ||
        !(list->ports[end] = arena_grow(arena, list->ports[end], *count, sizeof(Port))))
        return false;
    Port *port = &list->ports[end][(*count)++];
    *port = (Port){*nest, .value = value};
    port->nest.steps = NULL;
    return true;
}

/* ---- Sources ---- */

static bool read_the_same(const LoopNest *a, const LoopNest *b) {
    bool same = nest_buffer(a, SRC) == nest_buffer(b, SRC) && a->offset[SRC] == b->offset[SRC] &&
                a->size == b->size && !a->region->route.lookups && !b->region->route.lookups;
    for (int i = 0; same && i < a->rank; i++)
        same = a->dims[i].stride[SRC] == b->dims[i].stride[SRC];
    return same;
}

static int add_read(ValueList *list, const LoopNest *nest, Arena *arena) {
    for (int i = 0; i < list->port_count[SRC]; i++)
        if (read_the_same(&list->ports[SRC][i].nest, nest))
            return list->ports[SRC][i].value;
    int value = values_find(list, value_of(VALUE_IS_READ, nest->size), arena);
    return add_port(list, SRC, nest, value, arena) ? value : -1;
}

/* A copy with no tables and no takes, whose source is one of the nest's operands and lies in `src`.
 */
static bool simple_copy(LoopNest *copy, const LoopNest *nest, size_t operand, int src,
                        Arena *arena) {
    Route route = {.dst = nest_buffer(nest, DST), .src = src};
    if (!nest_crop(copy, nest, NULL, 0, false, arena) ||
        !(copy->region = arena_copy(arena, &(Region){.route = route}, 1, sizeof(Region))))
        return false;
    copy->offset[SRC] = nest->offset[operand];
    for (Dim *dim = copy->dims; dim < copy->dims + copy->rank; dim++)
        *dim = (Dim){dim->count, {dim->stride[DST], dim->stride[operand]}};
    return true;
}

static int add_table(ValueList *list, const LoopNest *nest, const Visit *step, Arena *arena) {
    LoopNest table;
    if (!simple_copy(&table, nest, visit_operand(step), constant_buffer(step->node->id), arena))
        return -1;
    table.size = dtype_size(step_operand_type(step->node));
    return add_read(list, &table, arena);
}

/* ---- Steps ---- */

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

/* The two ends of a clip, if one kernel does both. False when out of memory. */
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
                add_constant(list, both, 2 * (int64_t)first.size, planner->arena)) >= 0;
}

static uint64_t bits_of(const void *number, int size) {
    uint64_t wide;
    uint32_t narrow;
    memcpy(size == sizeof wide ? (void *)&wide : &narrow, number, (size_t)size);
    return size == sizeof wide ? wide : narrow;
}

/* A division by a power of two is a multiplication, bit for bit. False when out of memory. */
static bool avoid_division(ValueList *list, RowValue *value, Arena *arena) {
    bool is_wide = value->from == NUMBER_F64;
    const uint8_t *divisor = value->kind == STEP_DIVIDE && (is_wide || value->from == NUMBER_F32)
                                 ? list->values[value->operands[1]].constant
                                 : NULL;
    if (!divisor)
        return true;
    uint64_t bits = bits_of(divisor, value->size);
    uint64_t unit = UINT64_C(1) << (is_wide ? 52 : 23), bias = is_wide ? 1023 : 127;
    uint64_t exponent = bits / unit % (2 * bias + 2);
    if (bits % unit || exponent == 0 || exponent >= 2 * bias)
        return true;
    uint64_t wide = bits + (2 * bias - 2 * exponent) * unit;
    uint32_t narrow = (uint32_t)wide;
    const void *factor =
        arena_copy(arena, is_wide ? (void *)&wide : &narrow, 1, (size_t)value->size);
    value->kind = STEP_MULTIPLY;
    return (value->operands[1] = add_constant(list, factor, value->size, arena)) >= 0;
}

static bool fits_float32(Number number) {
    return number == NUMBER_U8 || number == NUMBER_I8 || number == NUMBER_U16 ||
           number == NUMBER_I16 || number == NUMBER_F32;
}

/* For a cast to float32 of one float64 step on numbers that float32 holds, as in
 * (x / 255.0).astype('float32'). Since float64 has over twice the digits, its rounding never
 * changes the second one, and the step may be done in float32. False when out of memory. */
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
    uint64_t bits = bits_of(wide, sizeof *wide), exponent = bits >> 52 & 0x7FF;
    if (bits % (1 << 29) || exponent <= 1023 - 127 || exponent > 1023 + 127)
        return true;
    float narrow = (float)*wide; /* which is exact and normal, whatever the caller's modes */
    widening.to = step.from = step.to = NUMBER_F32;
    widening.size = step.size = sizeof narrow;
    widening.node = cast->node;
    step.operands[0] = widening.from == NUMBER_F32 ? widening.operands[0]
                                                   : values_find(list, widening, planner->arena);
    step.operands[1] = add_constant(list, arena_copy(planner->arena, &narrow, 1, sizeof narrow),
                                    sizeof narrow, planner->arena);
    *cast = step;
    return step.operands[0] >= 0 && step.operands[1] >= 0;
}

static int add_step(ValueList *list, const Node *node, const int *operands,
                    const Planner *planner) {
    rst_dtype from = step_operand_type(node), to = node->dtype;
    RowValue value = value_of((int)node->step, dtype_size(to));
    value.from = dtype_number(from);
    value.to = dtype_number(to);
    value.node = node;
    memcpy(value.operands, operands, sizeof value.operands);
    bool has_format = value.from == NUMBER_F8 || value.to == NUMBER_F8;
    if (has_format || (node->table.data && operands[1] == NO_TERM)) {
        value.operands[1] =
            has_format ? add_constant(list, dtype_float8_format(value.to == NUMBER_F8 ? to : from),
                                      sizeof(Float8Format), planner->arena)
                       : add_constant(list, node->table.data, dtype_size(from), planner->arena);
        if (value.operands[1] < 0)
            return -1;
    }
    if (!avoid_division(list, &value, planner->arena) || !narrow_step(list, &value, planner))
        return -1;
    const RowValue first = list->values[value.operands[0]];
    return merge_casts(&value, &first, &planner->machine->kernels) ||
                   merge_bounds(list, &value, first, planner)
               ? values_find(list, value, planner->arena)
               : -1;
}

/* These two return the value that the nest writes. */

static int add_chain(ValueList *list, const LoopNest *nest, const Planner *planner) {
    LoopNest source;
    if (!nest_crop(&source, nest, NULL, 0, false, planner->arena))
        return -1;
    nest_drop_steps(&source);
    int value = add_read(list, &source, planner->arena);
    for (const Visit *step = nest->steps; value >= 0 && step; step = step->next) {
        int other = step->form ? add_table(list, nest, step, planner->arena) : NO_TERM;
        value = step->form && other < 0
                    ? -1
                    : add_step(list, step->node, (int[]){value, other, NO_TERM}, planner);
    }
    return value;
}

static int add_formula(ValueList *list, const LoopNest *nest, const Planner *planner) {
    const Formula *formula = nest->region->route.formula;
    int values[MAX_FORMULA_READS + MAX_FORMULA_STEPS], value = 0;
    for (int t = 0; value >= 0 && t < formula->count; values[t++] = value) {
        const Term *term = &formula->terms[t];
        LoopNest read;
        int operands[MAX_STEP_OPERANDS];
        for (int i = 0; term->step && i < MAX_STEP_OPERANDS; i++)
            operands[i] = term->operands[i] == NO_TERM ? NO_TERM : values[term->operands[i]];
        value = term->step ? add_step(list, term->step, operands, planner)
                : nest_init(&read, term->read, false, planner->arena) &&
                        nest_refine(&read, nest, planner->arena)
                    ? add_read(list, &read, planner->arena)
                    : -1;
    }
    return value;
}

bool values_can_take(const ValueList *list, const LoopNest *nest) {
    const LoopNest *first = &list->ports[DST]->nest;
    int64_t bytes;
    bool fits =
        first->rank == nest->rank &&
        list->count + nest_reads(nest, &bytes) + 3 * nest->region->route.step_count <= MAX_VALUES;
    for (int i = 0; fits && i < nest->rank; i++)
        fits = first->dims[i].count == nest->dims[i].count;
    return fits;
}

bool values_add(ValueList *list, const LoopNest *nest, const Planner *planner) {
    int value = (nest->region->route.formula ? add_formula : add_chain)(list, nest, planner);
    LoopNest result;
    return simple_copy(&result, nest, SRC, SCRATCH, planner->arena) &&
           add_port(list, DST, &result, value, planner->arena);
}
