/* Random chains of every operation. */
#include "base/numbers/dtype.h"
#include "graph/graph.h"
#include "support/graphs.h"

enum { MAX_ELEMENTS = 20000, MAX_PARTS = 5 };

typedef struct {
    rst_graph *graph;
    rst_dtype dtype;
} RandomChain;

static int64_t elements(rst_value x) {
    rst_tensor tensor = rst_value_tensor(x);
    int64_t count = 1;
    for (int i = 0; i < tensor.rank; i++)
        count *= tensor.shape[i];
    return count;
}

static rst_value new_input(const RandomChain *chain, rst_dtype dtype, const int64_t *shape,
                           int rank) {
    if (rst_dtype_name(RST_SWAPPED(dtype)) && one_in(8))
        dtype = RST_SWAPPED(dtype);
    return rst_input(chain->graph, NULL, dtype, (rst_dims){shape, rank});
}

static rst_value random_input(const RandomChain *chain) {
    int64_t shape[RST_MAX_RANK], room = MAX_ELEMENTS / 4;
    int rank = (int)(one_in(20) ? random_in(0, RST_MAX_RANK) : random_in(0, 5));
    for (int i = 0; i < rank; i++) {
        int64_t extent =
            rank > 5 ? PICK(1, 1, 1, 2, 2, 3) : PICK(1, 2, 3, 4, 6, 12, random_in(1, 70));
        shape[i] = one_in(150) ? 0 : extent <= room ? extent : 1;
        room /= max64(shape[i], 1);
    }
    return new_input(chain, chain->dtype, shape, rank);
}

static rst_value random_transpose(rst_value x, int rank) {
    int64_t axes[RST_MAX_RANK];
    random_permutation(axes, rank);
    return rst_transpose(x, (rst_dims){axes, rank});
}

static rst_value random_flip(rst_value x, int rank) {
    int64_t axes[RST_MAX_RANK];
    random_permutation(axes, rank);
    return rst_flip(x, (rst_dims){axes, random_in(0, rank)});
}

static rst_value random_slice(rst_value x, int64_t axis, int64_t extent) {
    int64_t low = random_in(0, extent / 3), high = extent - random_in(0, extent / 3);
    int64_t step = PICK(1, 1, 1, 2, 3);
    return one_in(3) ? rst_slice(x, axis, high, low ? low - 1 : INT64_MIN, -step)
                     : rst_slice(x, axis, low, high, step);
}

/* Deals the prime factors out among new axes. */
static rst_value random_reshape(rst_value x) {
    int64_t shape[5] = {1, 1, 1, 1, 1}, rank = random_in(1, 5), left = elements(x);
    for (int64_t factor = 2; left > 1; factor++)
        for (; left % factor == 0; left /= factor)
            shape[random_in(0, rank - 1)] *= factor;
    shape[random_in(0, rank - 1)] *= left;
    return rst_reshape(x, (rst_dims){shape, rank});
}

static rst_value random_concat(const RandomChain *chain, rst_value x, int64_t axis) {
    rst_tensor tensor = rst_value_tensor(x);
    rst_value parts[MAX_PARTS];
    int count = (int)random_in(1, clamp64(MAX_ELEMENTS / max64(elements(x), 1), 1, MAX_PARTS));
    for (int i = 0; i < count; i++) {
        int64_t shape[RST_MAX_RANK];
        memcpy(shape, tensor.shape, tensor.rank * sizeof *shape);
        shape[axis] = random_in(0, shape[axis]);
        parts[i] = one_in(3)   ? new_input(chain, tensor.dtype, shape, tensor.rank)
                   : one_in(2) ? random_slice(x, axis, tensor.shape[axis])
                               : random_flip(x, tensor.rank);
    }
    parts[random_in(0, count - 1)] = x;
    return rst_concat(chain->graph, parts, count, axis);
}

/* With constant indices, or with an input that is clipped to the range. */
static rst_value random_take(const RandomChain *chain, rst_value x, int64_t axis, int64_t extent) {
    int64_t values[40], count = random_in(1, min64(extent + 2, 40));
    for (int i = 0; i < count; i++)
        values[i] = random_in(-extent, extent - 1);
    rst_value indices =
        one_in(2)
            ? rst_constant(chain->graph, &(rst_tensor){values, RST_INT64, 1, 0, &count, NULL, 0})
            : rst_clip(new_input(chain, RST_INT8, &count, 1), rst_integer(chain->graph, -extent),
                       rst_integer(chain->graph, extent - 1));
    return rst_take(x, indices, axis);
}

/* With indices that may be out of range, or with one for each element. */
static rst_value random_other_take(const RandomChain *chain, rst_value x, int64_t axis,
                                   int64_t extent) {
    int64_t shape[RST_MAX_RANK], count = random_in(1, extent + 2);
    if (one_in(2))
        return rst_take_with_mode(x, new_input(chain, PICK(RST_UINT8, RST_INT16), &count, 1), axis,
                                  one_in(2) ? RST_TAKE_CLIP : RST_TAKE_WRAP);
    for (int i = 0; i < x->rank; i++)
        shape[i] = i == axis ? count : one_in(4) ? 1 : x->shape[i];
    rst_value indices = new_input(chain, RST_INT16, shape, x->rank);
    return rst_take_along_axis(x, rst_remainder(indices, rst_integer(chain->graph, extent)), axis);
}

static rst_value random_assignment(const RandomChain *chain, rst_value x) {
    int64_t starts[3], stops[3], steps[3];
    int count = (int)min64(x->rank, random_in(1, 3));
    rst_value part = x;
    for (int i = 0; i < count; i++) {
        steps[i] = PICK(1, 1, 2, 3, -1, -2);
        *(steps[i] > 0 ? &starts[i] : &stops[i]) = random_in(0, x->shape[i] / 2);
        *(steps[i] > 0 ? &stops[i] : &starts[i]) = random_in(x->shape[i] / 2, x->shape[i]);
        part = rst_slice(part, i, starts[i], stops[i], steps[i]);
    }
    rst_value values =
        one_in(2) ? random_flip(part, x->rank) : new_input(chain, x->dtype, part->shape, x->rank);
    return rst_assign(x, (rst_dims){starts, count}, (rst_dims){stops, count},
                      (rst_dims){steps, count}, values);
}

/* With a new input, or with x itself at the same or at other indices. */
static rst_value random_combination(rst_value x, int64_t axis) {
    if (x->graph->input_count > MAX_TENSORS / 2)
        return x;
    return random_step_between(x, one_in(2)   ? random_partner(x)
                                  : one_in(3) ? random_element_step(x)
                                  : one_in(2) ? random_flip(x, x->rank)
                                              : rst_roll(x, RST_DIMS(1), RST_DIMS(axis)));
}

static rst_value random_bits(rst_value x, int64_t axis) {
    rst_bit_order order = (rst_bit_order)random_in(0, 1);
    if (x->dtype == RST_UINT8 && elements(x) < MAX_ELEMENTS / 8)
        return rst_unpackbits(x, axis, order);
    return dtype_family(x->dtype) < FAMILY_FLOAT && !trials_are_on_gpu()
               ? rst_packbits(x, axis, order)
               : x;
}

static rst_value random_growth(rst_value x, int64_t axis, rst_tensor tensor) {
    int64_t widths[2 * RST_MAX_RANK] = {0}, extent = tensor.shape[axis];
    widths[2 * axis] = random_in(0, 2 * extent);
    widths[2 * random_in(0, tensor.rank - 1) + 1] = 1;
    switch (random_in(0, 4)) {
    case 0:
        return rst_repeat(x, RST_DIMS(random_in(2, 3)), axis);
    case 1:
        return rst_tile(x, RST_DIMS(2));
    case 2:
        return tensor.rank < 8
                   ? rst_sliding_window_view(x, RST_DIMS(min64(extent, 3)), RST_DIMS(axis))
                   : x;
    default:
        return rst_pad(x, (rst_dims){widths, 2 * (int64_t)tensor.rank},
                       (rst_pad_mode)random_in(0, RST_PAD_WRAP), NULL);
    }
}

static rst_value random_view(rst_value x, rst_tensor tensor) {
    int64_t size = rst_dtype_size(tensor.dtype), row = size * tensor.shape[tensor.rank - 1];
    if (x->depth.reinterpretations > 1 || size > 16)
        return x;
    return rst_view(x, row % 4 == 0 && 4 % size == 0 ? RST_INT32 : RST_UINT8);
}

static rst_value random_step(const RandomChain *chain, rst_value x) {
    rst_tensor tensor = rst_value_tensor(x);
    if (!tensor.rank)
        return random_reshape(x);
    int64_t axis = random_in(0, tensor.rank - 1), extent = tensor.shape[axis];
    bool may_grow = elements(x) > 0 && elements(x) < MAX_ELEMENTS / 2;
    switch (random_in(0, 17)) {
    case 0:
        return random_flip(x, tensor.rank);
    case 1:
        return random_slice(x, axis, extent);
    case 2:
        return random_concat(chain, x, axis);
    case 3:
        return rst_roll(x, RST_DIMS(random_in(-99, 99)), RST_DIMS(axis));
    case 4:
    case 5:
        return random_reshape(x);
    case 6:
        return may_grow ? random_take(chain, x, axis, extent) : x;
    case 7:
        return may_grow ? random_growth(x, axis, tensor) : x;
    case 8:
    case 9:
    case 10:
        return random_element_step(x);
    case 11:
        return one_in(2) && tensor.rank > 1 ? rst_diagonal(x, random_in(-1, 0), 0, 1)
                                            : random_view(x, tensor);
    case 12:
    case 13:
    case 14:
        return random_combination(x, axis);
    case 15:
        return one_in(3)               ? random_bits(x, axis)
               : may_grow && one_in(2) ? random_other_take(chain, x, axis, extent)
                                       : random_assignment(chain, x);
    default:
        return random_transpose(x, tensor.rank);
    }
}

void try_chain(int64_t length) {
    RandomChain chain = {rst_graph_new(NULL), random_dtype()};
    rst_value x = random_input(&chain), outputs[MAX_PARTS];
    int count = 0;
    for (int64_t i = 0; i < length; i++) {
        if (count < 2 && one_in(15))
            outputs[count++] = x;
        x = random_step(&chain, x);
    }
    rst_tensor tensor = rst_value_tensor(x);
    if (tensor.rank && one_in(3)) {
        int64_t axis = random_in(0, tensor.rank - 1), extent = tensor.shape[axis];
        rst_split_at(x, RST_DIMS(random_in(0, extent / 2), random_in(0, extent)), axis,
                     outputs + count);
        count += 3;
    } else {
        outputs[count++] = x;
    }
    trial_run(chain.graph, outputs, count, one_in(2));
}

void try_short_chain(void) {
    try_chain(random_in(0, 6));
}

void try_long_chain(void) {
    try_chain(random_in(10, 60));
}
