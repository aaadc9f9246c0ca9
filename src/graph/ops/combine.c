/* What the element steps share: their operands' types, broadcasting, and tables of constants. */
#include "base/arith.h"
#include "base/numbers/promote.h"
#include "graph/constants.h"
#include "graph/ops.h"

rst_dtype common_type(const Node *const *values, int count) {
    /* Promotion is not associative: NumPy holds each type against the one of the highest family. */
    const Node *highest = values[0];
    for (int i = 1; i < count; i++)
        if (highest->is_weak != values[i]->is_weak
                ? highest->is_weak
                : dtype_family(values[i]->dtype) > dtype_family(highest->dtype))
            highest = values[i];
    rst_dtype dtype = dtype_native(highest->dtype);
    for (int weak = 0; weak < 2; weak++)
        for (int i = 0; i < count; i++)
            if (values[i]->is_weak == weak)
                dtype = (weak ? dtype_promote_weak : dtype_promote)(dtype, values[i]->dtype);
    return dtype;
}

bool family_check(const char *who, const Node *x, Family highest) {
    if (!node_ok(x) || dtype_family(x->dtype) <= highest)
        return node_ok(x);
    Family family = dtype_family(x->dtype);
    return fail(&x->graph->error, RST_ERROR_UNSUPPORTED, "%s: %s %s is not supported%s", who,
                family > FAMILY_COMPLEX ? "arithmetic on" : "an operand of type",
                dtype_text(x->dtype).text,
                family == FAMILY_FLOAT8  ? "; use .astype('float32') first"
                : highest < FAMILY_FLOAT ? "; it takes integers or bools"
                                         : "");
}

bool pair_check(const char *who, const Node *a, const Node *b, Family highest) {
    return same_graph(who, a, b) && family_check(who, a, highest) && family_check(who, b, highest);
}

const Node *as_native(const char *who, const Node *x) {
    return node_ok(x) ? cast(who, x, dtype_native(x->dtype)) : node_failed(x);
}

const Node *unary_step(const char *who, StepKind kind, const Node *x, rst_dtype dtype) {
    return node_ok(x) ? node_step(who, x, kind, dtype, (Table){0}) : node_failed(x);
}

/* ---- Broadcasting ---- */

/* Axes are counted from the last. */
static int64_t extent_of(const Node *x, int from_last) {
    return from_last < x->rank ? x->shape[x->rank - 1 - from_last] : 1;
}

/* Returns the rank, or -1. */
static int common_shape(const char *who, const Node *const *values, int count, int64_t *shape) {
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = (int)max64(rank, values[i]->rank);
    for (int axis = 0; axis < rank; axis++) {
        const Node *a = values[0];
        for (int i = 1; i < count; i++) {
            const Node *b = values[i];
            if (extent_of(a, axis) == 1)
                a = b;
            if (extent_of(b, axis) == 1 || extent_of(b, axis) == extent_of(a, axis))
                continue;
            error_set(&a->graph->error, RST_ERROR_VALUE,
                      "%s: shapes %s and %s do not broadcast together", who,
                      tuple_text(a->shape, a->rank).text, tuple_text(b->shape, b->rank).text);
            return -1;
        }
        shape[rank - 1 - axis] = extent_of(a, axis);
    }
    return rank;
}

bool broadcast_together(const char *who, const Node **values, int count) {
    int64_t shape[RST_MAX_RANK];
    int rank = node_ok(values[0]) ? common_shape(who, values, count, shape) : -1;
    for (int i = 0; rank >= 0 && i < count; i++)
        values[i] = broadcast(who, values[i], (rst_dims){shape, rank});
    return node_ok(values[0]);
}

/* ---- Steps with two operands ---- */

static const Node *step_with_table(const char *who, StepKind kind, const Node *x,
                                   const Node *constant, rst_dims shape, rst_dtype dtype) {
    constant = constant_fold(who, constant);
    x = broadcast(who, x, shape);
    if (!node_ok(x))
        return node_failed(x);
    int64_t strides[RST_MAX_RANK];
    for (int i = 0, its = constant->rank - x->rank; i < x->rank; i++, its++)
        strides[i] = its >= 0 && constant->shape[its] != 1 ? constant->table.strides[its] : 0;
    return node_step(who, x, kind, dtype, (Table){constant->table.data, strides});
}

/* NumPy computes 16-bit floats as float32 and rounds each result. Bools count as 0 and 1. */
static rst_dtype working_type(StepKind kind, rst_dtype dtype) {
    return kind >= STEP_AND && kind <= STEP_XOR            ? dtype
           : dtype == RST_FLOAT16 || dtype == RST_BFLOAT16 ? RST_FLOAT32
           : dtype == RST_BOOL                             ? RST_UINT8
                                                           : dtype;
}

const Node *combine(const char *who, StepKind kind, const Node *a, const Node *b) {
    int64_t shape[RST_MAX_RANK];
    int rank = node_ok(a) ? common_shape(who, (rst_value[]){a, b}, 2, shape) : -1;
    if (rank < 0)
        return node_failed(a);
    rst_dtype working = working_type(kind, a->dtype);
    rst_dtype given = kind >= STEP_EQUAL ? RST_BOOL : working;
    rst_dtype wanted = kind >= STEP_EQUAL ? RST_BOOL : a->dtype;
    bool mirrors = a->is_constant && (!b->is_constant || a->elements < b->elements) &&
                   step_mirrored(kind) != STEP_KINDS &&
                   !(kind == STEP_DIVIDE && dtype_family(working) == FAMILY_COMPLEX);
    const Node *operands[] = {cast(who, mirrors ? b : a, working),
                              cast(who, mirrors ? a : b, working)};
    kind = mirrors ? step_mirrored(kind) : kind;
    const Node *result =
        operands[1]->is_constant
            ? step_with_table(who, kind, operands[0], operands[1], (rst_dims){shape, rank}, given)
        : broadcast_together(who, operands, 2) ? node_step_between(who, operands, 2, kind, given)
                                               : node_failed(a);
    return cast(who, result, wanted);
}
