/* restride: rearranges tensors at the speed of a copy, bit for bit as NumPy does.
 *
 * One call copies or transposes a strided buffer:
 *
 *     rst_copy(&dst, &src, (int64_t[]){1, 0}, NULL, &error);
 *
 * A chain of operations is described once, planned into one pass, and run many times:
 *
 *     rst_graph *graph = rst_graph_new(NULL);
 *     rst_value x = rst_input(graph, "x", RST_UINT8, RST_DIMS(8, 720, 1280, 3));
 *     rst_value y = rst_transpose(rst_flip(x, RST_DIMS(2)), RST_DIMS(0, 3, 1, 2));
 *     rst_plan *plan = rst_plan_new(&y, 1, NULL, &error);   // reports any error above
 *     rst_graph_free(graph);
 *     rst_plan_run(plan, &input, &output, &error);
 *     rst_plan_free(plan);
 *
 * Axes, negative indices, empty and 0-d tensors mean what they mean in NumPy 2. The library never
 * aborts, prints or exits. It keeps no pointer to an argument unless this file says so, and every
 * call fits a stack of 128 KiB. */
#ifndef RESTRIDE_H
#define RESTRIDE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#include <initializer_list>
extern "C" {
#endif

/* On Windows, the linker is given the list of exports, so one header serves both libraries. */
#if defined(__GNUC__) && !defined(_WIN32)
#define RST_API __attribute__((visibility("default")))
#else
#define RST_API
#endif

/* ---- Version and limits --------------------------------------------------------------------- */

#define RST_VERSION "0.1.0"
#define RST_VERSION_MAJOR 0
#define RST_VERSION_MINOR 1
#define RST_VERSION_PATCH 0

/* For comparisons, as in `#if RST_VERSION_NUMBER >= RST_MAKE_VERSION(0, 1, 0)`. */
#define RST_MAKE_VERSION(major, minor, patch) ((major)*1000000 + (minor)*1000 + (patch))
#define RST_VERSION_NUMBER RST_MAKE_VERSION(RST_VERSION_MAJOR, RST_VERSION_MINOR, RST_VERSION_PATCH)

/* The version of the library that is linked, which may be newer than RST_VERSION. */
RST_API const char *rst_version(void);

/* Past any of these, or past 2^63 - 1 bytes in a tensor or 2^62 in a run, a call fails with
 * RST_ERROR_LIMIT. */
#define RST_MAX_RANK 64
#define RST_MAX_TENSORS 65536 /* inputs of a graph, outputs of a plan, parts of a join or split */
#define RST_MAX_NODES 1048576 /* inputs and operations in a graph; a split counts once per part */
#define RST_MAX_AXES 8388608  /* the sum of their ranks */
#define RST_MAX_TEXT 1048576  /* bytes in an expression */
#define RST_MAX_NESTING 200   /* open brackets in an expression */
#define RST_MAX_THREADS 1024

/* ---- Errors --------------------------------------------------------------------------------- */

/* Later versions may add codes: treat any value but RST_OK as a failure. */
typedef enum rst_status {
    RST_OK = 0,
    RST_ERROR_VALUE = 1,       /* an argument is wrong: shapes that disagree, a repeated axis */
    RST_ERROR_AXIS = 2,        /* an axis is out of range */
    RST_ERROR_INDEX = 3,       /* an index or a window is out of range */
    RST_ERROR_TYPE = 4,        /* an element type, or the kind of an argument, is wrong */
    RST_ERROR_SYNTAX = 5,      /* an expression cannot be read, or uses an unknown name */
    RST_ERROR_LIMIT = 6,       /* see the limits above */
    RST_ERROR_UNSUPPORTED = 7, /* the call has a meaning, but this version does not offer it */
    RST_ERROR_MEMORY = 8,      /* an allocation failed */
    RST_ERROR_SYSTEM = 9,      /* the environment, a device or a file failed */
} rst_status;

/* Every function that takes one fills it, on success too, and accepts NULL. A call that fails has
 * written nothing to its outputs. */
typedef struct rst_error {
    rst_status status;
    int32_t line, column; /* in the expression, from 1 and in characters; otherwise 0 */
    char message[500];    /* names the operation, the argument and the values */
} rst_error;

/* ---- Element types -------------------------------------------------------------------------- */

/* Types are equal when their values are. Build them with these macros only. */
typedef uint64_t rst_dtype;

#define RST_DTYPE_(kind, size) ((rst_dtype)(size) << 32 | (kind))
#define RST_BOOL RST_DTYPE_(1, 1)
#define RST_INT8 RST_DTYPE_(2, 1)
#define RST_INT16 RST_DTYPE_(2, 2)
#define RST_INT32 RST_DTYPE_(2, 4)
#define RST_INT64 RST_DTYPE_(2, 8)
#define RST_UINT8 RST_DTYPE_(3, 1)
#define RST_UINT16 RST_DTYPE_(3, 2)
#define RST_UINT32 RST_DTYPE_(3, 4)
#define RST_UINT64 RST_DTYPE_(3, 8)
#define RST_FLOAT16 RST_DTYPE_(4, 2)
#define RST_FLOAT32 RST_DTYPE_(4, 4)
#define RST_FLOAT64 RST_DTYPE_(4, 8)
#define RST_BFLOAT16 RST_DTYPE_(5, 2)
#define RST_COMPLEX64 RST_DTYPE_(6, 8)
#define RST_COMPLEX128 RST_DTYPE_(6, 16)

/* The 8-bit floats of the package ml_dtypes. They are moved and cast, but take no arithmetic. */
#define RST_FLOAT8_(format) (RST_DTYPE_(8, 1) | (rst_dtype)(format) << 16)
#define RST_FLOAT8_E4M3FN RST_FLOAT8_(0)
#define RST_FLOAT8_E5M2 RST_FLOAT8_(1)
#define RST_FLOAT8_E4M3FNUZ RST_FLOAT8_(2)
#define RST_FLOAT8_E5M2FNUZ RST_FLOAT8_(3)
#define RST_FLOAT8_E8M0FNU RST_FLOAT8_(4)
#define RST_FLOAT8_E4M3B11FNUZ RST_FLOAT8_(5)
#define RST_FLOAT8_E4M3 RST_FLOAT8_(6)
#define RST_FLOAT8_E3M4 RST_FLOAT8_(7)

/* Elements of 1 to 2^32 - 1 bytes that are only ever moved: strings, records, dates. The tag (0 to
 * 65535) is yours: it tells types of one size apart, so that a concat cannot mix them. */
#define RST_OPAQUE(size, tag) (RST_DTYPE_(7, size) | (rst_dtype)(uint16_t)(tag) << 16)

/* A number of two bytes or more, in the byte order that this machine does not use. */
#define RST_SWAPPED(dtype) ((dtype) | 0x100)

/* The bytes in one element. */
RST_API int64_t rst_dtype_size(rst_dtype dtype);

/* NumPy's name ("float32") whatever the byte order; "opaque"; or NULL for what is no type. */
RST_API const char *rst_dtype_name(rst_dtype dtype);

/* The number type with this name, or 0. */
RST_API rst_dtype rst_dtype_from_name(const char *name);

/* ---- Tensors -------------------------------------------------------------------------------- */

#define RST_MEMORY_HOST 0

/* A view of memory that the caller owns. Inputs are never written. Zero the fields you omit. */
typedef struct rst_tensor {
    void *data; /* the element at index (0, ..., 0), at any alignment; may be NULL if empty */
    rst_dtype dtype;
    int32_t rank;
    int32_t memory;         /* RST_MEMORY_HOST, or a kind from restride_gles.h */
    const int64_t *shape;   /* `rank` extents */
    const int64_t *strides; /* `rank` steps in bytes, of any sign; NULL means C order, no gaps */
    uint64_t handle;        /* names the buffer when `memory` is a device's; otherwise 0 */
} rst_tensor;

/* A list of integers: a shape, axes or sizes. */
typedef struct rst_dims {
    const int64_t *values;
    int64_t count;
} rst_dims;

/* RST_DIMS(0, 2, 1) writes such a list as an argument. In C++ it lasts only for that call. */
#ifdef __cplusplus
inline rst_dims rst_dims_of_(std::initializer_list<int64_t> list) {
    return rst_dims{list.begin(), static_cast<int64_t>(list.size())};
}
#define RST_DIMS(...) rst_dims_of_({__VA_ARGS__})
#define RST_NO_DIMS (rst_dims{nullptr, 0})
#else
#define RST_DIMS(...)                                                                              \
    ((rst_dims){(const int64_t[]){__VA_ARGS__},                                                    \
                sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})
#define RST_NO_DIMS ((rst_dims){NULL, 0})
#endif

/* ---- Options -------------------------------------------------------------------------------- */

/* Replaces malloc and free. `allocate` returns memory aligned for any type, or NULL. Both are
 * called from whichever threads call the library. */
typedef struct rst_allocator {
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *memory);
    void *context;
} rst_allocator;

/* Replaces the library's threads. `run` calls `work(argument)` `count` times, at once if it can,
 * and returns when all have. Calls never wait for each other, so one after another is right too. */
typedef struct rst_pool {
    void (*run)(void *context, int count, void (*work)(void *argument), void *argument);
    void *context;
} rst_pool;

/* A GPU: see restride_gles.h. */
typedef struct rst_gles rst_gles;

/* Start from `rst_options options = RST_OPTIONS_INIT;`. NULL options mean the same. A plan copies
 * all of this, and keeps only the `context` pointers. */
typedef struct rst_options {
    size_t size; /* of this struct, so that it can grow */

    /* "cpu" (the default); "reference", which is slow and plainly right; or, on a GPU, "gles" for
     * compute shaders and "gles-fragment" for fragment shaders. */
    const char *backend;

    /* The most threads that one run uses, the caller's included; small jobs use fewer. 0 means
     * RESTRIDE_THREADS if that is set, and otherwise the least of the CPUs that the calling thread
     * may run on, the cgroup's quota and OMP_NUM_THREADS. */
    int64_t threads;

    const rst_pool *pool;

    /* For the plan and its runs. NULL means the graph's, or malloc for rst_copy. */
    const rst_allocator *allocator;

    /* For rst_plan_new: the tensors that the plan will run on, one for each input of the graph and
     * one for each output. Only their layouts are read. NULL means C order with no gaps. */
    const rst_tensor *inputs, *outputs;

    /* For the GPU's back ends. NULL means one device for the whole process, opened at its first use
     * with the default options. */
    rst_gles *gles;
} rst_options;

#define RST_OPTIONS_INIT                                                                           \
    { sizeof(rst_options), NULL, 0, NULL, NULL, NULL, NULL, NULL }

/* ---- One call ------------------------------------------------------------------------------- */

/* dst[...] = transpose(src, axes), or dst[...] = src if `axes` is NULL. Types must be equal, and
 * `axes` has one entry for each axis. Strides express flips, crops and broadcasts. Tensors
 * that overlap give the result of reading first; others, up to rank 32, need no allocation. */
RST_API rst_status rst_copy(const rst_tensor *dst, const rst_tensor *src, const int64_t *axes,
                            const rst_options *options, rst_error *error);

/* ---- Graphs --------------------------------------------------------------------------------- */

/* A graph records operations on shapes, and touches no data. One thread at a time may use it.
 *
 * The first error sticks to the graph: later operations do nothing, and rst_plan_new reports it.
 * That holds for the NULL of a failed rst_graph_new too, so one check at the end serves. */
typedef struct rst_graph rst_graph;

/* An input, or the result of an operation. It lasts as long as its graph. */
typedef const struct rst_node *rst_value;

/* `allocator` may be NULL. Returns NULL when out of memory. */
RST_API rst_graph *rst_graph_new(const rst_allocator *allocator);

/* Plans stay valid: the memory goes back to the graph's allocator when the last is freed. NULL is
 * ignored. */
RST_API void rst_graph_free(rst_graph *graph);

/* The error that has stuck to the graph, or RST_OK. */
RST_API rst_status rst_graph_status(const rst_graph *graph, rst_error *error);

/* The type and shape of a value, as a C-order tensor that lacks only `data`. Its shape belongs to
 * the graph. All zero for the result of a failed operation. */
RST_API rst_tensor rst_value_tensor(rst_value value);

/* Declares the next input: runs take their tensors in the order of these calls. The name, which
 * may be NULL, is for rst_parse and rst_plan_explain. All inputs named "x[]" make up the list x. */
RST_API rst_value rst_input(rst_graph *graph, const char *name, rst_dtype dtype, rst_dims shape);

/* A copy of a tensor, kept in the graph. */
RST_API rst_value rst_constant(rst_graph *graph, const rst_tensor *tensor);

/* Python's int and float: constants that take the type of what they are combined with. */
RST_API rst_value rst_integer(rst_graph *graph, int64_t value);
RST_API rst_value rst_real(rst_graph *graph, double value);

RST_API rst_value rst_zeros(rst_graph *graph, rst_dims shape, rst_dtype dtype);
RST_API rst_value rst_full(rst_dims shape, rst_value fill, rst_dtype dtype);

/* ---- Operations ------------------------------------------------------------------------------ */

/* Each means what NumPy's function of that name does, unless a comment says more. */

/* Axis i of the result is axis axes[i] of x. */
RST_API rst_value rst_transpose(rst_value x, rst_dims axes);
RST_API rst_value rst_matrix_transpose(rst_value x);
RST_API rst_value rst_swapaxes(rst_value x, int64_t axis1, int64_t axis2);
RST_API rst_value rst_moveaxis(rst_value x, rst_dims source, rst_dims destination);

/* Reverses each of `axes`. Axis 2 of an NHWC batch mirrors its images. */
RST_API rst_value rst_flip(rst_value x, rst_dims axes);
RST_API rst_value rst_fliplr(rst_value x);
RST_API rst_value rst_flipud(rst_value x);
RST_API rst_value rst_rot90(rst_value x, int64_t turns, int64_t from, int64_t towards);

/* One shift for each axis, or one for all. */
RST_API rst_value rst_roll(rst_value x, rst_dims shifts, rst_dims axes);

/* x[start:stop:step] along one axis. As in Python, negative bounds count from the end and all
 * bounds are clamped, so INT64_MAX and INT64_MIN stand for the two ends. */
RST_API rst_value rst_slice(rst_value x, int64_t axis, int64_t start, int64_t stop, int64_t step);

/* x[index] along one axis, which is dropped. */
RST_API rst_value rst_index(rst_value x, int64_t axis, int64_t index);

/* Constant indices are checked now. Others are checked by each run before it writes anything, and
 * fail it with RST_ERROR_INDEX. */
RST_API rst_value rst_take(rst_value x, rst_value indices, int64_t axis);

/* With an index for each element of the result. Along the other axes, the two broadcast. */
RST_API rst_value rst_take_along_axis(rst_value x, rst_value indices, int64_t axis);

/* What a take does with an index that is out of range. */
typedef enum rst_take_mode {
    RST_TAKE_RAISE = 0, /* as rst_take */
    RST_TAKE_CLIP = 1,  /* picks the nearer end, which for any negative index is the start */
    RST_TAKE_WRAP = 2,
} rst_take_mode;

RST_API rst_value rst_take_with_mode(rst_value x, rst_value indices, int64_t axis,
                                     rst_take_mode mode);

/* What x would be after x[starts[0]:stops[0]:steps[0], starts[1]:...] = values. The lists are
 * equally long, but `steps` may be empty for ones; they read as in rst_slice. `values` broadcast to
 * that part, and are cast to the type of x. */
RST_API rst_value rst_assign(rst_value x, rst_dims starts, rst_dims stops, rst_dims steps,
                             rst_value values);

RST_API rst_value rst_diagonal(rst_value x, int64_t offset, int64_t axis1, int64_t axis2);
RST_API rst_value rst_sliding_window_view(rst_value x, rst_dims window, rst_dims axes);

/* The same elements in C order. One extent may be -1, for whatever fits. */
RST_API rst_value rst_reshape(rst_value x, rst_dims shape);
RST_API rst_value rst_ravel(rst_value x);
RST_API rst_value rst_squeeze(rst_value x, rst_dims axes); /* only these axes */
RST_API rst_value rst_expand_dims(rst_value x, rst_dims axes);

RST_API rst_value rst_broadcast_to(rst_value x, rst_dims shape);
RST_API rst_value rst_tile(rst_value x, rst_dims reps);

/* One count for all elements along the axis, or one for each. */
RST_API rst_value rst_repeat(rst_value x, rst_dims repeats, int64_t axis);

typedef enum rst_pad_mode {
    RST_PAD_CONSTANT = 0,
    RST_PAD_EDGE = 1,
    RST_PAD_REFLECT = 2,
    RST_PAD_SYMMETRIC = 3,
    RST_PAD_WRAP = 4,
} rst_pad_mode;

/* `widths` has two for each axis: before, then after. `values` is for RST_PAD_CONSTANT, and
 * broadcasts to (rank, 2); NULL means zeros. */
RST_API rst_value rst_pad(rst_value x, rst_dims widths, rst_pad_mode mode, rst_value values);

typedef struct rst_axis_size {
    const char *name;
    int64_t size;
} rst_axis_size;

/* As in einops: rst_rearrange(x, "b (h p) c -> b h (p c)", &(rst_axis_size){"p", 16}, 1). */
RST_API rst_value rst_rearrange(rst_value x, const char *pattern, const rst_axis_size *sizes,
                                int64_t count);

/* Where the channels are, and how depth divides: DCR is (block row, block column, channel), as in
 * TensorFlow, and CRD is (channel, block row, block column), as in PyTorch's pixel shuffle. */
typedef enum rst_block_order {
    RST_NHWC_DCR = 0,
    RST_NHWC_CRD = 1,
    RST_NCHW_DCR = 2,
    RST_NCHW_CRD = 3,
} rst_block_order;

RST_API rst_value rst_space_to_depth(rst_value x, int64_t block, rst_block_order order);
RST_API rst_value rst_depth_to_space(rst_value x, int64_t block, rst_block_order order);

/* The joins promote mixed types, and give numbers in native byte order. */
RST_API rst_value rst_concat(rst_graph *graph, const rst_value *parts, int64_t count, int64_t axis);
RST_API rst_value rst_stack(rst_graph *graph, const rst_value *parts, int64_t count, int64_t axis);
RST_API rst_value rst_hstack(rst_graph *graph, const rst_value *parts, int64_t count);
RST_API rst_value rst_vstack(rst_graph *graph, const rst_value *parts, int64_t count);
RST_API rst_value rst_dstack(rst_graph *graph, const rst_value *parts, int64_t count);

/* ---- Splits ---------------------------------------------------------------------------------- */

/* These fill `parts`, also when they fail. */

/* Into `count` equal parts. */
RST_API void rst_split(rst_value x, int64_t count, int64_t axis, rst_value *parts);

/* Into `count` parts, of which the first may be longer by one. */
RST_API void rst_array_split(rst_value x, int64_t count, int64_t axis, rst_value *parts);

/* Before each of `cuts`, into cuts.count + 1 parts. Cuts are read as the bounds of slices. */
RST_API void rst_split_at(rst_value x, rst_dims cuts, int64_t axis, rst_value *parts);

/* Into sizes.count parts. Sizes add up to the extent; one may be -1, for the remainder. */
RST_API void rst_split_sizes(rst_value x, rst_dims sizes, int64_t axis, rst_value *parts);

/* Into parts that lack the axis. `count` must be its extent. */
RST_API void rst_unstack(rst_value x, int64_t count, int64_t axis, rst_value *parts);

/* ---- Element steps -------------------------------------------------------------------------- */

/* These join the same pass, and each operand may be any value. Shapes broadcast and types promote
 * as in NumPy 2. Each step rounds in its own type, whatever the caller's rounding and flush-to-zero
 * modes. A NaN that a step handles may come out with any payload. A plan for a GPU fails with
 * RST_ERROR_UNSUPPORTED for the steps that docs/gpu.md lists, such as those between two inputs. */

/* Between numbers, but not from complex to real. Where NumPy leaves the result undefined, a float
 * that is out of an integer type's range saturates, and NaN gives 0. */
RST_API rst_value rst_astype(rst_value x, rst_dtype dtype);

/* The same bytes as another type. If its size differs, the last axis makes up for that. */
RST_API rst_value rst_view(rst_value x, rst_dtype dtype);

/* Reverses the bytes of each number, and keeps the type. */
RST_API rst_value rst_byteswap(rst_value x);

/* A complex number is multiplied or divided only by a real one. */
RST_API rst_value rst_add(rst_value a, rst_value b);
RST_API rst_value rst_subtract(rst_value a, rst_value b);
RST_API rst_value rst_multiply(rst_value a, rst_value b);
RST_API rst_value rst_divide(rst_value a, rst_value b);

RST_API rst_value rst_minimum(rst_value a, rst_value b);
RST_API rst_value rst_maximum(rst_value a, rst_value b);
RST_API rst_value rst_clip(rst_value x, rst_value low, rst_value high); /* NULL is no bound */

/* Of a float, these two change only the sign bit. */
RST_API rst_value rst_negative(rst_value x);
RST_API rst_value rst_abs(rst_value x); /* not of a complex number */

RST_API rst_value rst_rint(rst_value x);
RST_API rst_value rst_floor(rst_value x);
RST_API rst_value rst_ceil(rst_value x);

RST_API rst_value rst_conj(rst_value x);
RST_API rst_value rst_real_part(rst_value x);
RST_API rst_value rst_imag_part(rst_value x);

/* These give bools. Complex numbers have no order. */
RST_API rst_value rst_equal(rst_value a, rst_value b);
RST_API rst_value rst_not_equal(rst_value a, rst_value b);
RST_API rst_value rst_less(rst_value a, rst_value b);
RST_API rst_value rst_less_equal(rst_value a, rst_value b);
RST_API rst_value rst_greater(rst_value a, rst_value b);
RST_API rst_value rst_greater_equal(rst_value a, rst_value b);

/* `a` where the condition is not zero, and `b` elsewhere. */
RST_API rst_value rst_where(rst_value condition, rst_value a, rst_value b);

/* On integers and bools. Nothing traps: a division by zero gives 0, and a shift by a count that is
 * negative or too large shifts every bit out. */
RST_API rst_value rst_bitwise_and(rst_value a, rst_value b);
RST_API rst_value rst_bitwise_or(rst_value a, rst_value b);
RST_API rst_value rst_bitwise_xor(rst_value a, rst_value b);
RST_API rst_value rst_invert(rst_value x);
RST_API rst_value rst_left_shift(rst_value x, rst_value count);
RST_API rst_value rst_right_shift(rst_value x, rst_value count);
RST_API rst_value rst_floor_divide(rst_value a, rst_value b);
RST_API rst_value rst_remainder(rst_value a, rst_value b);

typedef enum rst_bit_order {
    RST_BITS_BIG = 0, /* the first element is a byte's highest bit */
    RST_BITS_LITTLE = 1,
} rst_bit_order;

/* Between uint8, and eight times as many elements along the axis that are zero or not. */
RST_API rst_value rst_packbits(rst_value x, int64_t axis, rst_bit_order order);
RST_API rst_value rst_unpackbits(rst_value x, int64_t axis, rst_bit_order order);

/* ---- Expressions ---------------------------------------------------------------------------- */

typedef struct rst_results {
    const rst_value *values; /* belongs to the graph */
    int32_t count;           /* at least 1: a failure gives one failed value */
    int32_t is_sequence;     /* whether the expression gave a list or tuple, even of one */
} rst_results;

/* Adds the operations of a NumPy expression (docs/expressions.md) over the graph's named inputs:
 *
 *     rst_results y = rst_parse(graph, "split(flip(x, 2), 3, axis=-1)");
 *     rst_plan *plan = rst_plan_new(y.values, y.count, NULL, &error);   */
RST_API rst_results rst_parse(rst_graph *graph, const char *expression);

typedef struct rst_named_value {
    const char *name;
    rst_value value;
} rst_named_value;

/* The same over any values of the graph, in place of its inputs. So text can go on from the results
 * of calls, or of other text. */
RST_API rst_results rst_parse_with(rst_graph *graph, const char *expression,
                                   const rst_named_value *values, int64_t count);

/* ---- Plans ---------------------------------------------------------------------------------- */

/* A plan fixes types, shapes and strides; pointers arrive with each run. It never changes, so any
 * number of threads may run it at once. A plan for the CPU also works after fork(). */
typedef struct rst_plan rst_plan;

/* Plans `count` values of one graph. Returns NULL on failure. An output whose strides make it
 * overlap itself is refused. */
RST_API rst_plan *rst_plan_new(const rst_value *outputs, int64_t count, const rst_options *options,
                               rst_error *error);

/* NULL is ignored. */
RST_API void rst_plan_free(rst_plan *plan);

RST_API int64_t rst_plan_input_count(const rst_plan *plan);
RST_API int64_t rst_plan_output_count(const rst_plan *plan);

/* The tensor that a run expects, lacking only `data`. Its shape and strides belong to the plan.
 * All zero if there is no such index. */
RST_API rst_tensor rst_plan_input(const rst_plan *plan, int64_t index);
RST_API rst_tensor rst_plan_output(const rst_plan *plan, int64_t index);

/* Writes every output. The tensors must have the planned layouts. An output that overlaps an input
 * gets the result of reading first; outputs that share a byte are refused. On the CPU, a lone
 * output with the very bytes of its input is computed in place, if the chain has only flips, rolls,
 * transposes, reshapes, and steps that leave the size of an element as it was. Any other overlap
 * takes a temporary of the output's size. rst_plan_explain tells which applies. Either way, all
 * memory is obtained before the first write. */
RST_API rst_status rst_plan_run(const rst_plan *plan, const rst_tensor *inputs,
                                const rst_tensor *outputs, rst_error *error);

/* What a caller knows about the tensors of its runs. */
typedef enum rst_overlap {
    RST_MAY_OVERLAP = 0, /* an output may share bytes with an input */
    RST_NO_OVERLAP = 1,
} rst_overlap;

/* The bytes of a workspace that is enough for every run of the plan, on any number of threads: for
 * intermediate results, indices and checks. That is 0 for most plans. With RST_MAY_OVERLAP it also
 * holds a copy of the outputs, and this call takes about as long as planning did. Returns -1 on
 * failure, as for a plan on a GPU. */
RST_API int64_t rst_plan_workspace_size(const rst_plan *plan, rst_overlap overlap,
                                        rst_error *error);

/* As rst_plan_run, but it allocates nothing. The workspace may have any alignment and contents, and
 * must not overlap a tensor. One that is too small is an RST_ERROR_MEMORY. Any number of threads
 * may run a plan at once, each in a workspace of its own.
 *
 * The library's own threads start when a run first needs them, and the system then gives them
 * stacks. With `threads` = 1 or a `pool` in the plan's options, not even that happens. */
RST_API rst_status rst_plan_run_with_workspace(const rst_plan *plan, const rst_tensor *inputs,
                                               const rst_tensor *outputs, void *workspace,
                                               int64_t size, rst_error *error);

/* Writes the box start[i] <= index[i] < stop[i] of output `index`, and no other byte. `output` is
 * that whole tensor, and must not overlap an input. Windows that partition an output may run in any
 * order, from any threads. Each call plans its box, which takes a few microseconds. */
RST_API rst_status rst_plan_run_window(const rst_plan *plan, const rst_tensor *inputs,
                                       int64_t index, const rst_tensor *output,
                                       const int64_t *start, const int64_t *stop, rst_error *error);

/* The bytes of intermediate results that each run allocates: 0 for a plan of one pass. A run may
 * also copy the indices of a take, at up to 8 bytes each. The CPU reads those of an input in C
 * order where they lie. For a bound on all of it, see rst_plan_workspace_size. */
RST_API int64_t rst_plan_scratch_size(const rst_plan *plan);

/* Describes the plan for people: passes, regions, kernels or shaders, bytes moved. The wording may
 * change. As snprintf does, it writes at most `capacity` bytes and returns the length of the whole
 * text. */
RST_API size_t rst_plan_explain(const rst_plan *plan, char *text, size_t capacity);

/* ---- Devices -------------------------------------------------------------------------------- */

typedef struct rst_device {
    char backend[32];      /* for rst_options.backend */
    char description[472]; /* for people */
    int64_t threads;       /* what rst_options.threads = 0 means on it */
} rst_device;

/* Describes the devices from index 0, and fails with RST_ERROR_INDEX past the last. The CPU's
 * come first. A GPU is listed for each back end that works on it; rst_gles_open says why none is.
 *
 * The CPU's kernels use the best instruction set that it has, or no more than RESTRIDE_ISA ("c",
 * "ssse3", "neon", "simd128", "avx2", "avx512bw", "avx512"). RESTRIDE_TUNING, as `restride tune`
 * prints it, changes their speed but never a result. The environment is read once, and a value that
 * makes no sense in the CPU's variables is an RST_ERROR_SYSTEM here and in every plan for the CPU.
 */
RST_API rst_status rst_device_get(int64_t index, rst_device *device, rst_error *error);

#ifdef __cplusplus
}
#endif

#endif
