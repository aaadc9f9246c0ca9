/* The built-in kernels: TensorFlow.js's meaning, on NumPy's operations. */
#include "base/arith.h"
#include "base/bits.h"
#include "base/layouts/shape.h"
#include "base/numbers/dtype.h"
#include "graph/ops.h"
#include "registry/builtin.h"

#define SHAPE(x) tuple_text((x)->shape, (x)->rank).text
#define LIST(dims) tuple_text((dims).values, (dims).count).text

/* Reads a list with `count` entries, none below `least`. */
static bool read_list(KernelBuilder *builder, const char *name, int64_t count, int64_t least,
                      rst_dims *list) {
    if (!read_integers(builder, name, REQUIRED, list))
        return false;
    if (list->count != count)
        refuse(builder, "%s %s must have %" PRId64 " entries", name, LIST(*list), count);
    for (int64_t i = 0; i < list->count; i++)
        if (list->values[i] < least)
            refuse(builder, "%s %s has an entry below %" PRId64, name, LIST(*list), least);
    return graph_ok(builder->graph);
}

static bool has_rank(KernelBuilder *builder, const Node *x, int least, int most) {
    if (x->rank < least || x->rank > most)
        refuse(builder, "needs rank %d%s, not shape %s", least, least < most ? " or more" : "",
               SHAPE(x));
    return node_ok(x);
}

static bool read_axis(KernelBuilder *builder, int rank, int *resolved) {
    int64_t axis = 0;
    return read_integer(builder, "axis", OPTIONAL, &axis) &&
           axis_resolve("axis", axis, rank, resolved, &builder->graph->error);
}

static const Node **reserve_outputs(KernelBuilder *builder, int64_t count) {
    builder->output_count = count;
    return builder->outputs = part_count_check("outputs", count, &builder->graph->error)
                                  ? ARENA_NEW(&builder->graph->arena, const Node *, count)
                                  : NULL;
}

static const Node *transpose(KernelBuilder *builder, const Node *x) {
    rst_dims perm = RST_NO_DIMS;
    return read_list(builder, "perm", x->rank, 0, &perm) ? rst_transpose(x, perm) : NULL;
}

static const Node *flip_left_right(KernelBuilder *builder, const Node *x) {
    return has_rank(builder, x, 4, 4) ? rst_flip(x, RST_DIMS(2)) : NULL;
}

static const Node *reverse(KernelBuilder *builder, const Node *x) {
    int64_t all[RST_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        all[i] = i;
    rst_dims dims = {all, x->rank};
    read_integers(builder, "dims", OPTIONAL, &dims);
    for (int64_t i = 0; i < dims.count; i++)
        x = rst_flip(x, RST_DIMS(dims.values[i]));
    return x;
}

static const Node *concat(KernelBuilder *builder, const Node *unused) {
    (void)unused;
    rst_graph *graph = builder->graph;
    const Node **parts = ARENA_NEW(&graph->arena, const Node *, graph->input_count);
    for (int i = 0; parts && i < graph->input_count; i++) {
        rst_dtype dtype = dtype_native(graph->inputs[0]->dtype),
                  its = dtype_native(graph->inputs[i]->dtype);
        if (dtype_family(dtype) == FAMILY_COMPLEX && its != dtype)
            return refuse(builder, "input %d has type %s but input 0 has %s", i,
                          dtype_text(its).text, dtype_text(dtype).text);
        parts[i] = cast("concat", graph->inputs[i], dtype);
    }
    int64_t axis = 0;
    return read_integer(builder, "axis", OPTIONAL, &axis)
               ? rst_concat(graph, parts, graph->input_count, axis)
               : NULL;
}

static const Node *pack(KernelBuilder *builder, const Node *unused) {
    (void)unused;
    rst_graph *graph = builder->graph;
    for (int i = 1; i < graph->input_count; i++)
        if (graph->inputs[i]->dtype != graph->inputs[0]->dtype)
            return refuse(builder, "input %d has type %s but input 0 has %s", i,
                          dtype_text(graph->inputs[i]->dtype).text,
                          dtype_text(graph->inputs[0]->dtype).text);
    int64_t axis = 0;
    return read_integer(builder, "axis", OPTIONAL, &axis)
               ? rst_stack(graph, graph->inputs, graph->input_count, axis)
               : NULL;
}

static const Node *unpack(KernelBuilder *builder, const Node *x) {
    int axis;
    if (read_axis(builder, x->rank, &axis) && x->shape[axis] &&
        reserve_outputs(builder, x->shape[axis]))
        rst_unstack(x, x->shape[axis], axis, builder->outputs);
    return NULL;
}

static const Node *split(KernelBuilder *builder, const Node *x) {
    rst_dims sizes = RST_NO_DIMS;
    int axis;
    if (!read_integers(builder, "numOrSizeSplits", REQUIRED, &sizes) ||
        !read_axis(builder, x->rank, &axis))
        return NULL;
    const rst_attribute *how = builder_attribute(builder, "numOrSizeSplits");
    if (how->kind == RST_INTEGER && reserve_outputs(builder, how->integer))
        rst_split(x, how->integer, axis, builder->outputs);
    else if (how->kind != RST_INTEGER && reserve_outputs(builder, sizes.count))
        rst_split_sizes(x, sizes, axis, builder->outputs);
    return NULL;
}

static const Node *slice(KernelBuilder *builder, const Node *x) {
    rst_dims begin = RST_NO_DIMS, size = RST_NO_DIMS;
    if (!has_rank(builder, x, 1, RST_MAX_RANK) ||
        !read_integers(builder, "begin", REQUIRED, &begin) ||
        !read_integers(builder, "size", OPTIONAL, &size))
        return NULL;
    ViewBuilder view;
    view_begin(&view, x);
    bool fits = begin.count <= x->rank && size.count <= x->rank;
    for (int i = 0; fits && i < x->rank; i++) {
        int64_t start = i < begin.count ? begin.values[i] : 0,
                length = i < size.count ? size.values[i] : -1;
        fits = start >= 0 && start <= x->shape[i] && length >= -1 && length <= x->shape[i] - start;
        if (fits)
            view_slice(&view, i, (Slice){start, length < 0 ? INT64_MAX : start + length, 1});
    }
    return fits ? view_finish(&view, "slice")
                : refuse(builder, "begin %s and size %s are no box in shape %s", LIST(begin),
                         LIST(size), SHAPE(x));
}

static const Node *strided_slice(KernelBuilder *builder, const Node *x) {
    enum { BEGIN, END, ELLIPSIS, NEW_AXIS, SHRINK, MASKS };
    static const char *const names[MASKS] = {"beginMask", "endMask", "ellipsisMask", "newAxisMask",
                                             "shrinkAxisMask"};
    rst_dims begin = RST_NO_DIMS, end = RST_NO_DIMS, strides = RST_NO_DIMS;
    if (!read_integers(builder, "begin", REQUIRED, &begin) ||
        !read_list(builder, "end", begin.count, INT64_MIN, &end) ||
        !read_integers(builder, "strides", OPTIONAL, &strides))
        return NULL;
    if (begin.count >= RST_MAX_RANK || strides.count > begin.count)
        return refuse(builder, "begin %s or strides %s has too many entries", LIST(begin),
                      LIST(strides));
    uint64_t masks[MASKS];
    for (int m = 0; m < MASKS; m++) {
        int64_t mask = 0;
        read_integer(builder, names[m], OPTIONAL, &mask);
        masks[m] = (uint64_t)mask & ((UINT64_C(1) << begin.count) - 1);
    }
    int hidden = x->rank - (int)begin.count + count_ones(masks[ELLIPSIS] | masks[NEW_AXIS]);
    if (hidden < 0 || count_ones(masks[ELLIPSIS]) > 1)
        return refuse(builder,
                      "there is more than one ellipsis, or more indices than shape %s has axes",
                      SHAPE(x));

    ViewBuilder view;
    view_begin(&view, x);
    int axis = 0;
    for (int i = 0; i < begin.count && node_ok(x); i++) {
        int64_t step = i < strides.count ? strides.values[i] : 1;
        if (masks[ELLIPSIS] >> i & 1) {
            for (int j = 0; j < hidden; j++)
                view_keep(&view, axis++);
        } else if (masks[NEW_AXIS] >> i & 1) {
            view_new_axis(&view, 1);
        } else if (!step || (masks[SHRINK] >> i & 1 && step < 0)) {
            return refuse(builder, "entry %d cannot have the stride %" PRId64, i, step);
        } else if (masks[SHRINK] >> i & 1) {
            view_pick(&view, axis++, begin.values[i]);
        } else {
            int64_t first = step > 0 ? INT64_MIN : INT64_MAX;
            view_slice(&view, axis++,
                       (Slice){masks[BEGIN] >> i & 1 ? first : begin.values[i],
                               masks[END] >> i & 1 ? ~first : end.values[i], step});
        }
    }
    while (axis < x->rank)
        view_keep(&view, axis++);
    return node_ok(x) ? view_finish(&view, "slice") : NULL;
}

static const Node *tile(KernelBuilder *builder, const Node *x) {
    rst_dims reps = RST_NO_DIMS;
    return read_list(builder, "reps", x->rank, 0, &reps) ? rst_tile(x, reps) : NULL;
}

static bool read_paddings(KernelBuilder *builder, const Node *x, rst_dims *paddings) {
    return has_rank(builder, x, 1, RST_MAX_RANK) &&
           read_list(builder, "paddings", 2 * (int64_t)x->rank, 0, paddings);
}

static const Node *pad(KernelBuilder *builder, const Node *x) {
    rst_dims paddings = RST_NO_DIMS;
    const rst_attribute *given = builder_attribute(builder, "constantValue");
    if (given && given->kind != RST_REAL && given->kind != RST_INTEGER)
        return refuse(builder, "the attribute 'constantValue' must be a number");
    const Node *value = !given                    ? NULL
                        : given->kind == RST_REAL ? rst_real(x->graph, given->real)
                                                  : rst_integer(x->graph, given->integer);
    return read_paddings(builder, x, &paddings)
               ? rst_pad(x, paddings, RST_PAD_CONSTANT, rst_astype(value, x->dtype))
               : NULL;
}

static const Node *mirror_pad(KernelBuilder *builder, const Node *x) {
    rst_dims paddings = RST_NO_DIMS;
    bool reflect;
    if (!read_paddings(builder, x, &paddings) ||
        !read_either(builder, "mode", REQUIRED, "symmetric", "reflect", &reflect))
        return NULL;
    for (int i = 0; i < paddings.count; i++)
        if (paddings.values[i] > max64(x->shape[i / 2] - reflect, 0))
            return refuse(builder, "paddings %s are too wide for shape %s", LIST(paddings),
                          SHAPE(x));
    return rst_pad(x, paddings, reflect ? RST_PAD_REFLECT : RST_PAD_SYMMETRIC, NULL);
}

static const Node *depth_to_space(KernelBuilder *builder, const Node *x) {
    int64_t block = 0;
    bool planar;
    if (!has_rank(builder, x, 4, 4) || !read_integer(builder, "blockSize", REQUIRED, &block) ||
        !read_either(builder, "dataFormat", OPTIONAL, "NHWC", "NCHW", &planar))
        return NULL;
    if (block < 2)
        return refuse(builder, "blockSize is %" PRId64 " but must be 2 or more", block);
    return rst_depth_to_space(x, block, planar ? RST_NCHW_DCR : RST_NHWC_DCR);
}

/* Reads the block, and a pair for each of its axes. `pairs` gets one for each axis of x. */
static bool read_blocks(KernelBuilder *builder, const Node *x, const char *name, rst_dims *block,
                        int64_t *pairs) {
    rst_dims given = RST_NO_DIMS;
    if (!read_integers(builder, "blockShape", REQUIRED, block) ||
        !read_list(builder, "blockShape", block->count, 1, block) ||
        !has_rank(builder, x, 1 + (int)min64(block->count, RST_MAX_RANK), RST_MAX_RANK) ||
        !read_list(builder, name, 2 * block->count, 0, &given))
        return false;
    for (int i = 0; i < 2 * x->rank; i++)
        pairs[i] = i >= 2 && i - 2 < given.count ? given.values[i - 2] : 0;
    return true;
}

/* Moves the position within a block between an axis and the outer end of the batch. */
static const Node *move_block(KernelBuilder *builder, const Node *x, int axis, int64_t block,
                              bool to_batch) {
    if (!node_ok(x))
        return x;
    int divided = to_batch ? axis : 0, multiplied = to_batch ? 0 : axis;
    int64_t shape[RST_MAX_RANK] = {0}, before = 1, after = 1;
    for (int i = 0; i < x->rank; i++)
        shape[i] = x->shape[i];
    if (shape[divided] % block || !checked_mul(shape[multiplied], block, &shape[multiplied]))
        return refuse(builder, "axis %d of shape %s does not divide into blocks of %" PRId64,
                      divided, SHAPE(x), block);
    shape[divided] /= block;
    for (int i = 0; i < x->rank; i++)
        *(i <= axis ? &before : &after) *= i == divided ? shape[i] : x->shape[i];
    const Node *three =
        rst_reshape(x, to_batch ? RST_DIMS(before, block, after) : RST_DIMS(block, before, after));
    return rst_reshape(rst_swapaxes(three, 0, 1), (rst_dims){shape, x->rank});
}

static const Node *space_to_batch(KernelBuilder *builder, const Node *x) {
    rst_dims block = RST_NO_DIMS;
    int64_t paddings[2 * RST_MAX_RANK];
    if (!read_blocks(builder, x, "paddings", &block, paddings))
        return NULL;
    x = rst_pad(x, (rst_dims){paddings, 2 * (int64_t)x->rank}, RST_PAD_CONSTANT, NULL);
    for (int axis = (int)block.count; axis > 0; axis--)
        x = move_block(builder, x, axis, block.values[axis - 1], true);
    return x;
}

static const Node *batch_to_space(KernelBuilder *builder, const Node *x) {
    rst_dims block = RST_NO_DIMS;
    int64_t crops[2 * RST_MAX_RANK];
    if (!read_blocks(builder, x, "crops", &block, crops))
        return NULL;
    for (int axis = 1; axis <= block.count &&
                       node_ok(x = move_block(builder, x, axis, block.values[axis - 1], false));
         axis++) {
        const int64_t *crop = crops + 2 * (ptrdiff_t)axis;
        if (crop[0] > x->shape[axis] - crop[1])
            return refuse(builder,
                          "crops of %" PRId64 " and %" PRId64 " are more than axis %d of shape %s",
                          crop[0], crop[1], axis, SHAPE(x));
        x = rst_slice(x, axis, crop[0], x->shape[axis] - crop[1], 1);
    }
    return x;
}

static const Node *gather_batched(KernelBuilder *builder, const Node *x) {
    const Node *indices = builder_input(builder, "indices");
    Take take = {.who = "indices", .from_start_only = true};
    int64_t batch = 0;
    if (!read_axis(builder, x->rank, &take.axis) ||
        !read_integer(builder, "batchDims", OPTIONAL, &batch))
        return NULL;
    int64_t shared = batch < 0 ? batch + indices->rank : batch;
    bool fits = shared >= 0 && shared <= min64(take.axis, indices->rank);
    for (int i = 0; fits && i < shared; i++)
        fits = x->shape[i] == indices->shape[i];
    if (!fits)
        return refuse(
            builder, "batchDims %" PRId64 " does not fit axis %d, shape %s and indices of shape %s",
            batch, take.axis, SHAPE(x), SHAPE(indices));
    return gather(x, indices, take, (int)shared);
}

const Builtin builtins[] = {
    {"BatchToSpaceND", "x", batch_to_space},
    {"Concat", NULL, concat},
    {"DepthToSpace", "x", depth_to_space},
    {"FlipLeftRight", "image", flip_left_right},
    {"GatherV2", "x", gather_batched},
    {"MirrorPad", "x", mirror_pad},
    {"Pack", NULL, pack},
    {"PadV2", "x", pad},
    {"Reverse", "x", reverse},
    {"Slice", "x", slice},
    {"SpaceToBatchND", "x", space_to_batch},
    {"SplitV", "x", split},
    {"StridedSlice", "x", strided_slice},
    {"Tile", "x", tile},
    {"Transpose", "x", transpose},
    {"Unpack", "value", unpack},
    {0},
};
