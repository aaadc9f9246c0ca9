/* NumPy's signatures for what rearranges one array. */
#include "base/text.h"
#include "expr/functions/arguments.h"
#include "graph/constants.h"
#include "graph/ops.h"

/* Every axis, from the last or from the first. */
static rst_dims all_axes(const Node *x, int64_t *axes, bool reversed) {
    for (int i = 0; i < x->rank; i++)
        axes[i] = reversed ? x->rank - 1 - i : i;
    return (rst_dims){axes, x->rank};
}

static const Node *transpose_all(const Node *x) {
    int64_t axes[RST_MAX_RANK];
    return node_ok(x) ? rst_transpose(x, all_axes(x, axes, true)) : x;
}

#define DEFINE_UNARY(name, operation)                                                              \
    static bool name(const Call *call, Value *result) {                                            \
        const Node *x = NULL;                                                                      \
        return get_array(call, 0, &x) && value_set_array(result, operation(x));                    \
    }
DEFINE_UNARY(fliplr, rst_fliplr)
DEFINE_UNARY(flipud, rst_flipud)
DEFINE_UNARY(matrix_transpose, rst_matrix_transpose)

/* The second argument is a list. If it may be None, that means all axes. */
static bool apply_to_dims(const Call *call, Value *result,
                          rst_value operation(rst_value, rst_dims)) {
    const Node *x = NULL;
    if (!get_array(call, 0, &x))
        return false;
    int64_t all[RST_MAX_RANK];
    rst_dims dims = all_axes(x, all, true);
    return ((call->function->required < 2 && is_none(call, 1)) || get_dims(call, 1, &dims)) &&
           value_set_array(result, operation(x, dims));
}

#define DEFINE_WITH_DIMS(name, operation)                                                          \
    static bool name(const Call *call, Value *result) {                                            \
        return apply_to_dims(call, result, operation);                                             \
    }
DEFINE_WITH_DIMS(transpose, rst_transpose)
DEFINE_WITH_DIMS(flip, rst_flip)
DEFINE_WITH_DIMS(expand_dims, rst_expand_dims)
DEFINE_WITH_DIMS(broadcast_to, rst_broadcast_to)
DEFINE_WITH_DIMS(tile, rst_tile)

static bool swapaxes(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t a = 0, b = 0;
    return get_array(call, 0, &x) && get_integer(call, 1, &a) && get_integer(call, 2, &b) &&
           value_set_array(result, rst_swapaxes(x, a, b));
}

static bool moveaxis(const Call *call, Value *result) {
    const Node *x = NULL;
    rst_dims from = RST_NO_DIMS, to = RST_NO_DIMS;
    return get_array(call, 0, &x) && get_dims(call, 1, &from) && get_dims(call, 2, &to) &&
           value_set_array(result, rst_moveaxis(x, from, to));
}

static bool rot90(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t turns = 1;
    rst_dims axes = RST_DIMS(0, 1);
    if (!get_array(call, 0, &x) || !get_integer(call, 1, &turns) || !get_dims(call, 2, &axes))
        return false;
    if (axes.count != 2)
        return fail(&x->graph->error, RST_ERROR_VALUE, "rot90: needs two axes, not %s",
                    tuple_text(axes.values, axes.count).text);
    return value_set_array(result, rst_rot90(x, turns, axes.values[0], axes.values[1]));
}

static bool roll(const Call *call, Value *result) {
    const Node *x = NULL;
    rst_dims shifts = RST_NO_DIMS, axes = RST_NO_DIMS;
    if (!get_array(call, 0, &x) || !get_dims(call, 1, &shifts))
        return false;
    if (is_none(call, 2))
        return value_set_array(
            result, rst_reshape(rst_roll(rst_ravel(x), shifts, RST_DIMS(0)), node_shape(x)));
    return get_dims(call, 2, &axes) && value_set_array(result, rst_roll(x, shifts, axes));
}

/* Fortran order is C order with the axes reversed on both sides. */
static bool reshape_in_order(const Call *call, Value *result, rst_dims shape, int argument) {
    const Node *x = NULL;
    int fortran = false;
    if (!get_array(call, 0, &x) ||
        !get_choice(call, argument, (const char *[]){"C", "F", NULL}, &fortran) ||
        !value_set_array(result, rst_reshape(x, shape)))
        return false;
    if (!fortran)
        return true;
    rst_tensor reversed = rst_value_tensor(transpose_all(result->array));
    return value_set_array(
        result,
        transpose_all(rst_reshape(transpose_all(x), (rst_dims){reversed.shape, reversed.rank})));
}

static bool reshape(const Call *call, Value *result) {
    rst_dims shape = RST_NO_DIMS;
    return get_dims(call, 1, &shape) && reshape_in_order(call, result, shape, 2);
}

static bool ravel(const Call *call, Value *result) {
    return reshape_in_order(call, result, RST_DIMS(-1), 1);
}

static bool squeeze(const Call *call, Value *result) {
    const Node *x = NULL;
    if (!get_array(call, 0, &x))
        return false;
    int64_t ones[RST_MAX_RANK];
    rst_dims axes = {ones, 0};
    for (int i = 0; i < x->rank; i++)
        if (x->shape[i] == 1)
            ones[axes.count++] = i;
    if (!is_none(call, 1) && !x->rank && call->arguments[1]->kind == VALUE_INTEGER)
        x = rst_ravel(x); /* NumPy lets a scalar have this one axis */
    return (is_none(call, 1) || get_dims(call, 1, &axes)) &&
           value_set_array(result, rst_squeeze(x, axes));
}

static bool repeat(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t axis;
    rst_dims repeats = RST_NO_DIMS;
    return get_array_and_axis(call, 2, &x, &axis) && get_dims(call, 1, &repeats) &&
           value_set_array(result, rst_repeat(x, repeats, axis));
}

static bool take(const Call *call, Value *result) {
    const Node *x = NULL, *indices;
    int64_t axis;
    int mode = RST_TAKE_RAISE;
    return get_array_and_axis(call, 2, &x, &axis) &&
           value_indices(call->source, call->arguments[1], "take", &indices) &&
           get_choice(call, 3, (const char *[]){"raise", "clip", "wrap", NULL}, &mode) &&
           value_set_array(result, rst_take_with_mode(x, indices, axis, (rst_take_mode)mode));
}

static bool take_along_axis(const Call *call, Value *result) {
    const Node *x = NULL, *indices;
    int64_t axis = -1;
    return (call->arguments[2] ? get_array_and_axis(call, 2, &x, &axis) : get_array(call, 0, &x)) &&
           value_indices(call->source, call->arguments[1], "take_along_axis", &indices) &&
           value_set_array(result, rst_take_along_axis(x, indices, axis));
}

static bool assign_part(const Call *call, Value *result) {
    const Node *x = NULL, *values = NULL;
    const Value *given = call->arguments[2];
    if (!get_array(call, 0, &x))
        return false;
    if (is_sequence(given)) /* its numbers go straight to the array's type */
        values = value_literal(call->source, given, "assign", x->dtype);
    return (is_sequence(given) ? values != NULL : get_array(call, 2, &values)) &&
           value_assign(call->source, result, x, call->arguments[1], values);
}

static bool diagonal(const Call *call, Value *result) {
    const Node *x = NULL;
    int64_t offset = 0, a = 0, b = 1;
    return get_array(call, 0, &x) && get_integer(call, 1, &offset) && get_integer(call, 2, &a) &&
           get_integer(call, 3, &b) && value_set_array(result, rst_diagonal(x, offset, a, b));
}

static bool sliding_window_view(const Call *call, Value *result) {
    const Node *x = NULL;
    if (!get_array(call, 0, &x))
        return false;
    int64_t all[RST_MAX_RANK];
    rst_dims window = RST_NO_DIMS, axes = all_axes(x, all, false);
    return get_dims(call, 1, &window) && (is_none(call, 2) || get_dims(call, 2, &axes)) &&
           value_set_array(result, rst_sliding_window_view(x, window, axes));
}

static bool pad(const Call *call, Value *result) {
    static const char *const modes[] = {"constant", "edge", "reflect", "symmetric", "wrap", NULL};
    const Node *x = NULL, *widths = NULL, *values = NULL;
    int mode = RST_PAD_CONSTANT;
    if (!get_array(call, 0, &x) || !get_array(call, 1, &widths) ||
        !get_choice(call, 2, modes, &mode) || (call->arguments[3] && !get_array(call, 3, &values)))
        return false;
    if (!get_choice(call, 4, (const char *[]){"even", NULL}, &(int){0}))
        return false;
    if (values && mode != RST_PAD_CONSTANT)
        return source_fail(call->source, call->arguments[3]->at, RST_ERROR_VALUE,
                           "pad: mode '%s' takes no constant_values", modes[mode]);
    if (!widths->is_constant || widths->dtype != RST_INT64)
        return source_fail(call->source, call->arguments[1]->at, RST_ERROR_TYPE,
                           "pad: pad_width needs integers");
    widths = constant_fold("pad",
                           broadcast("pad: pad_width", widths, RST_DIMS(x->rank ? x->rank : 1, 2)));
    return (node_ok(widths) || source_blame(call->source, call->arguments[1]->at)) &&
           value_set_array(
               result,
               rst_pad(x, (rst_dims){(const int64_t *)widths->table.data, 2 * (int64_t)x->rank},
                       (rst_pad_mode)mode, values));
}

static const char *terminated(SourceText *source, Word word) {
    char *text = ARENA_NEW(&source->arena, char, word.length + 1);
    return text ? memcpy(text, word.at, (size_t)word.length) : NULL;
}

static bool rearrange(const Call *call, Value *result) {
    SourceText *source = call->source;
    const Node *x = NULL, **parts;
    int count;
    if (!is_sequence(call->arguments[0]))
        get_array(call, 0, &x);
    else if (get_parts(call, 0, &parts, &count))
        x = rst_stack(source->graph, parts, count, 0);
    const Value *pattern = call->arguments[1], *keywords = call->other_keywords.items;
    if (node_ok(x) && pattern->kind != VALUE_STRING)
        return source_fail(source, pattern->at, RST_ERROR_TYPE,
                           "rearrange: pattern needs a string, not %s", value_kind_text(pattern));
    count = call->other_keywords.count / 2;
    rst_axis_size *sizes = node_ok(x) ? ARENA_NEW(&source->arena, rst_axis_size, count) : NULL;
    for (int i = 0; sizes && i < count; i++, keywords += 2)
        if (!(sizes[i].name = terminated(source, keywords->string)) ||
            !value_integer(source, keywords + 1, "rearrange", "a size", &sizes[i].size))
            return false;
    return sizes && value_set_array(result, rst_rearrange(x, terminated(source, pattern->string),
                                                          sizes, count));
}

static bool move_blocks(const Call *call, Value *result,
                        rst_value operation(rst_value, int64_t, rst_block_order)) {
    const Node *x = NULL;
    int64_t block = 0;
    int format = 0, mode = 0;
    return get_array(call, 0, &x) && get_integer(call, 1, &block) &&
           get_choice(call, 2, (const char *[]){"NHWC", "NCHW", NULL}, &format) &&
           get_choice(call, 3, (const char *[]){"DCR", "CRD", NULL}, &mode) &&
           value_set_array(result, operation(x, block, (rst_block_order)(2 * format + mode)));
}

static bool space_to_depth(const Call *call, Value *result) {
    return move_blocks(call, result, rst_space_to_depth);
}

static bool depth_to_space(const Call *call, Value *result) {
    return move_blocks(call, result, rst_depth_to_space);
}

const Function axis_functions[] = {
    {FUNCTION, 3, "assign", {"a", "index", "values"}, assign_part},
    {FUNCTION, 2, "broadcast_to", {"array", "shape"}, broadcast_to},
    {FUNCTION, 2, "depth_to_space", {"x", "block_size", "data_format", "mode"}, depth_to_space},
    {FUNCTION | METHOD, 1, "diagonal", {"a", "offset", "axis1", "axis2"}, diagonal},
    {FUNCTION, 2, "expand_dims", {"a", "axis"}, expand_dims},
    {METHOD, 1, "flatten", {"a", "order"}, ravel},
    {FUNCTION, 1, "flip", {"m", "axis"}, flip},
    {FUNCTION, 1, "fliplr", {"m"}, fliplr},
    {FUNCTION, 1, "flipud", {"m"}, flipud},
    {FUNCTION, 1, "matrix_transpose", {"x"}, matrix_transpose},
    {FUNCTION, 3, "moveaxis", {"a", "source", "destination"}, moveaxis},
    {ATTRIBUTE, 1, "mT", {"x"}, matrix_transpose},
    {FUNCTION | 2 * BY_KEYWORD,
     2,
     "pad",
     {"array", "pad_width", "mode", "constant_values", "reflect_type"},
     pad},
    {METHOD | PACKS, 2, "permute", {"a", "axes"}, transpose},
    {FUNCTION, 1, "permute_dims", {"a", "axes"}, transpose},
    {FUNCTION | METHOD, 1, "ravel", {"a", "order"}, ravel},
    {FUNCTION | ANY_KEYWORD, 2, "rearrange", {"tensor", "pattern"}, rearrange},
    {FUNCTION | METHOD, 2, "repeat", {"a", "repeats", "axis"}, repeat},
    {FUNCTION | METHOD | PACKS | BY_KEYWORD,
     2,
     "reshape",
     {"a", "shape", "order", "copy"},
     reshape},
    {FUNCTION, 2, "roll", {"a", "shift", "axis"}, roll},
    {FUNCTION, 1, "rot90", {"m", "k", "axes"}, rot90},
    {FUNCTION, 2, "sliding_window_view", {"x", "window_shape", "axis"}, sliding_window_view},
    {FUNCTION, 2, "space_to_depth", {"x", "block_size", "data_format", "mode"}, space_to_depth},
    {FUNCTION | METHOD, 1, "squeeze", {"a", "axis"}, squeeze},
    {FUNCTION | METHOD, 3, "swapaxes", {"a", "axis1", "axis2"}, swapaxes},
    {ATTRIBUTE, 1, "T", {"a"}, transpose},
    {FUNCTION | METHOD | BY_KEYWORD, 2, "take", {"a", "indices", "axis", "mode"}, take},
    {FUNCTION, 2, "take_along_axis", {"arr", "indices", "axis"}, take_along_axis},
    {FUNCTION, 2, "tile", {"A", "reps"}, tile},
    {FUNCTION | METHOD | PACKS, 1, "transpose", {"a", "axes"}, transpose},
    {0},
};
