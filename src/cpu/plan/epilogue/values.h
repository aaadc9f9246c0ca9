/* What some nests with the same loops compute, as a list of values. Each is made from earlier ones,
 * and none is there twice, so the channels of a pixel share what they have in common. */
#pragma once

#include "cpu/plan/loops/nest.h"
#include "cpu/plan/loops/planner.h"

/* The kinds of value besides the steps. */
enum {
    VALUE_IS_READ = STEP_KINDS,
    VALUE_IS_CONSTANT,
    VALUE_IS_CLIPPED,  /* between two integers, which are its second operand */
    VALUE_IS_REPEATED, /* its operand is the same all along a row; this has it for each element */
};

/* A formula has a constant for each step at most, and a merged pair of steps has another. */
enum { MAX_VALUES = MAX_FORMULA_READS + 3 * MAX_FORMULA_STEPS };

typedef struct {
    int kind;
    Number from, to; /* of its first operand, and its own */
    int operands[MAX_STEP_OPERANDS];
    int size;                /* of an element */
    const uint8_t *constant; /* if it is one */
    const Node *node;        /* if it is a step, for people */
} RowValue;

/* A nest that a value is read from or written to. It has no steps, and its size is the value's. */
typedef struct {
    LoopNest nest;
    int value;
    int slot; /* of a result: its value, or the one that repeats that along a row */
    int64_t
        step; /* along a row. A source may have 0, or more than its size if chains pick from it */
    bool is_staged; /* bodies move it between its tensor and the workspace */
    bool is_rare;   /* and what they stage serves many tiles in a row */
} Port;

typedef struct {
    RowValue *values;
    Port *ports[2]; /* the results, and the sources */
    int count, port_count[2];
} ValueList;

/* These return the number of a value, which is new unless the list has it; or -1 when out of
 * memory, as also for NULL bytes. */
int values_find(ValueList *list, RowValue value, Arena *arena);
int values_add_constant(ValueList *list, const void *bytes, int64_t size, Arena *arena);

/* Whether a list has room for one more nest, and that has the same loops as the others. */
bool values_can_take(const ValueList *list, const LoopNest *nest);

/* For a nest with steps. Its one source, if it has only one, becomes the list's first new port. */
bool values_add(ValueList *list, const LoopNest *nest, const Planner *planner);
