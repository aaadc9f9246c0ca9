/* Each class of layout that has a fast path, at sizes of several tiles and blocks. */
#include <stdio.h>

#include "support/graphs.h"

/* Often at or next to a power of two. */
static int64_t awkward(int64_t most) {
    int64_t near_power = ((int64_t)1 << random_in(2, 12)) + PICK(-1, 0, 0, 0, 1);
    return near_power <= most && one_in(2) ? near_power : random_in(1, max64(most, 1));
}

static rst_value maybe_flip(rst_value x, int64_t axis) {
    return one_in(3) ? rst_flip(x, RST_DIMS(axis)) : x;
}

static void run_with_steps(rst_graph *graph, rst_value x) {
    if (one_in(6) && rst_dtype_from_name(rst_dtype_name(rst_value_tensor(x).dtype)) &&
        rst_dtype_size(rst_value_tensor(x).dtype) <= 4)
        x = random_element_step(rst_astype(x, RST_FLOAT32));
    for (int64_t left = one_in(3) ? random_in(1, 3) : 0; left--;)
        x = random_element_step(x);
    trial_run(graph, &x, 1, one_in(4));
}

void try_matrix(void) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_dtype dtype = one_in(8) ? RST_OPAQUE(PICK(random_in(60, 300), 16 * random_in(4, 100)), 0)
                                : random_dtype();
    int64_t room = min64(200000, 1000000 / rst_dtype_size(dtype)), batch = PICK(1, 1, 2, 3);
    int64_t first = awkward(min64(room / batch, 2100)), second = awkward(room / batch / first);
    if (one_in(4)) { /* strides of whole lines, or of many */
        int64_t grain = PICK(16, 64, 128);
        first = ceil_div(min64(first, 1700), grain) * grain;
        second = ceil_div(min64(second, 1700), grain) * grain;
        batch = 1;
    }
    rst_value x =
        rst_input(graph, NULL, dtype,
                  one_in(2) ? RST_DIMS(batch, first, second) : RST_DIMS(batch, second, first));
    x = rst_transpose(maybe_flip(maybe_flip(x, 1), 2),
                      one_in(4) ? RST_DIMS(2, 0, 1) : RST_DIMS(0, 2, 1));
    run_with_steps(graph, x);
}

void try_cast_matrix(void) {
    static const rst_dtype types[] = {RST_UINT8,   RST_INT16,   RST_FLOAT16,
                                      RST_FLOAT32, RST_FLOAT32, RST_FLOAT64};
    rst_graph *graph = rst_graph_new(NULL);
    rst_dtype from = types[random_in(0, COUNT_OF(types) - 1)];
    int64_t columns = 256 / rst_dtype_size(from) + PICK(0, 64, random_in(1, 40));
    rst_value x =
        rst_input(graph, NULL, from, RST_DIMS(PICK(256, 512, random_in(256, 700)), columns));
    x = rst_transpose(maybe_flip(maybe_flip(x, 0), 1), RST_DIMS(1, 0));
    if (one_in(2))
        x = rst_rint(rst_astype(x, RST_FLOAT32));
    x = rst_astype(x, one_in(8) ? RST_COMPLEX128 : types[random_in(0, COUNT_OF(types) - 1)]);
    trial_run(graph, &x, 1, one_in(4));
}

void try_permutation(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t shape[16], axes[16], rank = 0, largest = PICK(2, 3, 8, 40);
    for (int64_t room = 60000; rank < 16 && room >= largest; room /= shape[rank++])
        shape[rank] = random_in(2, largest);
    random_permutation(axes, (int)rank);
    rst_value x = rst_input(graph, NULL, random_dtype(), (rst_dims){shape, rank});
    x = maybe_flip(maybe_flip(x, random_in(0, rank - 1)), rank - 1);
    x = rst_transpose(x, (rst_dims){axes, rank});
    run_with_steps(graph, x);
}

void try_pixels(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t channels = PICK(1, 3, 3, 4, random_in(1, 20)), width = awkward(6000 / channels);
    int64_t height = awkward(30000 / channels / width);
    bool planar = one_in(3);
    rst_value x =
        rst_input(graph, NULL, random_dtype(),
                  planar ? RST_DIMS(channels, height, width) : RST_DIMS(height, width, channels));
    if (planar)
        x = rst_transpose(x, RST_DIMS(1, 2, 0));
    if (one_in(5))
        x = rst_slice(x, random_in(1, 2), random_in(0, 1), INT64_MAX, random_in(1, 3));
    x = maybe_flip(maybe_flip(maybe_flip(x, 0), 1), 2);
    if (one_in(2))
        x = rst_transpose(x, one_in(4) ? RST_DIMS(1, 0, 2) : RST_DIMS(2, 0, 1));
    run_with_steps(graph, x);
}

/* The widths of the parts of a concat or a split. Returns their sum. */
static int64_t random_widths(int64_t *widths, int64_t *count) {
    *count = one_in(3) ? random_in(9, 100) : random_in(2, 8);
    int64_t widest = PICK(1, 2, 4, 16, 2000 / *count), same = one_in(2) ? random_in(1, widest) : 0,
            sum = 0;
    for (int i = 0; i < *count; i++)
        sum += widths[i] = same ? same : random_in(1, widest);
    return max64(sum, 1);
}

void try_concat(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t widths[100], count, outer = PICK(1, 2, 3);
    int64_t rows = awkward(40000 / outer / random_widths(widths, &count));
    rst_dtype dtype = random_dtype();
    bool may_swap = rst_dtype_name(RST_SWAPPED(dtype)) && one_in(5), mixed = one_in(4);
    rst_value parts[100];
    for (int i = 0; i < count; i++) {
        parts[i] = rst_input(graph, NULL, may_swap && one_in(2) ? RST_SWAPPED(dtype) : dtype,
                             RST_DIMS(outer, rows, widths[i]));
        parts[i] = mixed ? maybe_flip(parts[i], random_in(0, 2)) : parts[i];
    }
    rst_value x = maybe_flip(rst_concat(graph, parts, count, -1), 1);
    run_with_steps(graph, x);
}

void try_split(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t widths[100], count, outer = PICK(1, 2, 3), width = random_widths(widths, &count);
    rst_value x = rst_input(graph, NULL, random_dtype(),
                            RST_DIMS(outer, awkward(40000 / outer / width), width));
    rst_value parts[100];
    rst_split_sizes(maybe_flip(maybe_flip(x, 1), 2), (rst_dims){widths, count}, -1, parts);
    if (one_in(4))
        parts[0] = rst_flip(parts[0], RST_DIMS(0));
    trial_run(graph, parts, (int)count - one_in(5), one_in(4));
}

void try_runs(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t length = awkward(40000);
    rst_value x = rst_input(graph, NULL, random_dtype(), RST_DIMS(awkward(40000 / length), length));
    x = maybe_flip(rst_slice(x, 1, random_in(0, 3), INT64_MAX, 1), 0);
    trial_run(graph, &x, 1, false);
}

void try_planes(void) {
    rst_graph *graph = rst_graph_new(NULL);
    int64_t count = random_in(2, 8), width = awkward(3000), height = awkward(10000 / width);
    rst_dtype dtype = random_dtype();
    rst_value planes[8];
    for (int i = 0; i < count; i++)
        planes[i] = rst_input(graph, NULL, dtype, RST_DIMS(height, width));
    rst_value x = maybe_flip(maybe_flip(rst_stack(graph, planes, count, -1), 1), 2);
    run_with_steps(graph, random_element_step(one_in(5) ? rst_swapaxes(x, 0, 1) : x));
}

void try_pad(void) {
    static const char *const modes[] = {"constant", "constant", "reflect", "edge", "wrap"};
    static const char *const orders[] = {"0, 1, 2", "2, 0, 1", "1, 0, 2", "1, 2, 0"};
    rst_graph *graph = rst_graph_new(NULL);
    int64_t channels = PICK(1, 3, 3, 4, random_in(1, 40)), width = 1 + awkward(2000 / channels);
    rst_input(graph, "x", PICK(RST_UINT8, RST_INT16, RST_FLOAT32, RST_FLOAT64),
              RST_DIMS(1 + awkward(20000 / channels / width), width, channels));
    char text[160];
    snprintf(text, sizeof text, "pad(x, ((%d, 1), (%d, %d), (0, %d)), mode='%s').transpose(%s)",
             (int)random_in(0, 4), (int)random_in(0, 4), (int)random_in(0, 4), one_in(4),
             modes[random_in(0, COUNT_OF(modes) - 1)], orders[random_in(0, COUNT_OF(orders) - 1)]);
    run_with_steps(graph, *rst_parse(graph, text).values);
}

/* Steps between the channels of an image and other tensors, whose results are joined again. */
void try_formula(void) {
    enum { MAX_PARTS = 4 };
    rst_graph *graph = rst_graph_new(NULL);
    int64_t channels = PICK(2, 3, 4, 6, 32), columns = random_in(1, 1500 / channels);
    rst_value image =
        rst_input(graph, NULL, PICK(RST_UINT8, RST_INT16, RST_FLOAT32),
                  RST_DIMS(random_in(1, 4000 / channels / columns + 1), columns, channels));
    image = one_in(2) ? rst_astype(image, RST_FLOAT32) : image;
    rst_value parts[MAX_PARTS];
    int count = (int)random_in(1, MAX_PARTS);
    for (int64_t i = 0, width = PICK(1, 1, channels / 2); i < count; i++) {
        width = one_in(6) ? random_in(1, channels) : width;
        int64_t first = random_in(0, channels - width), second = random_in(0, channels - width);
        rst_value x = rst_slice(image, 2, first, first + width, 1);
        for (int64_t steps = random_in(0, 2); steps--;)
            x = one_in(4) ? random_element_step(x)
                : one_in(2)
                    ? random_step_between(x, random_partner(x))
                    : random_step_between(x, rst_slice(image, 2, second, second + width, 1));
        parts[i] = rst_astype(x, rst_value_tensor(image).dtype);
    }
    rst_value y = rst_concat(graph, parts, count, 2);
    y = one_in(2) ? random_step_between(y, random_partner(y)) : y;
    y = one_in(4) ? rst_transpose(y, RST_DIMS(2, 0, 1)) : y;
    trial_run(graph, &y, 1, one_in(3));
}
