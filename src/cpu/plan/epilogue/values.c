#include "cpu/plan/epilogue/values.h"

#include <string.h>

#include "cpu/plan/epilogue/simplify.h"

static RowValue value_of(int kind, int64_t size) {
    return (RowValue){kind, .operands = {NO_TERM, NO_TERM, NO_TERM}, .size = (int)size};
}

static bool are_equal(const RowValue *a, const RowValue *b) {
    return a->kind == b->kind && a->kind != VALUE_IS_READ && a->from == b->from && a->to == b->to &&
           a->size == b->size && memcmp(a->operands, b->operands, sizeof a->operands) == 0 &&
           (!a->constant || !b->constant || memcmp(a->constant, b->constant, (size_t)a->size) == 0);
}

int values_find(ValueList *list, RowValue value, Arena *arena) {
    for (int i = 0; i < list->count; i++)
        if (are_equal(&list->values[i], &value))
            return i;
    if (!(list->values = arena_grow(arena, list->values, list->count, sizeof value)))
        return -1;
    list->values[list->count] = value;
    return list->count++;
}

int values_add_constant(ValueList *list, const void *bytes, int64_t size, Arena *arena) {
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

static int add_table(ValueList *list, const LoopNest *nest, const Visit *step, Arena *arena) {
    LoopNest table;
    if (!nest_simple_copy(&table, nest, visit_operand(step), constant_buffer(step->node->id),
                          arena))
        return -1;
    table.size = dtype_size(step_operand_type(step->node));
    return add_read(list, &table, arena);
}

/* ---- Steps ---- */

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
            has_format
                ? values_add_constant(list, dtype_float8_format(value.to == NUMBER_F8 ? to : from),
                                      sizeof(Float8Format), planner->arena)
                : values_add_constant(list, node->table.data, dtype_size(from), planner->arena);
        if (value.operands[1] < 0)
            return -1;
    }
    return value_simplify(list, &value, planner) ? values_find(list, value, planner->arena) : -1;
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
    return nest_simple_copy(&result, nest, SRC, SCRATCH, planner->arena) &&
           add_port(list, DST, &result, value, planner->arena);
}
