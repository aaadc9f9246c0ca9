/* Random jobs on random boxes, against the reference on one process. */
#include "ranks.h"

enum { MAX_AXES = 6, MAX_RANKS = 8, MAX_TENSORS = 64, MAX_ELEMENTS = 6000 };

/* ---- Graphs ---- */

static rst_value inputs[MAX_TENSORS];
static int input_count;

static int64_t elements_of(rst_tensor tensor) {
    int64_t count = 1;
    for (int i = 0; i < tensor.rank; i++)
        count *= tensor.shape[i];
    return count;
}

static rst_dtype random_number(void) {
    rst_dtype dtype = (rst_dtype)PICK(RST_UINT8, RST_INT16, RST_UINT16, RST_INT32, RST_FLOAT16,
                                      RST_BFLOAT16, RST_FLOAT32, RST_FLOAT64);
    return rst_dtype_size(dtype) > 1 && one_in(8) ? RST_SWAPPED(dtype) : dtype;
}

static rst_value new_input(rst_graph *graph, rst_dtype dtype, const int64_t *shape, int axes) {
    return inputs[input_count++] = rst_input(graph, NULL, dtype, (rst_dims){shape, axes});
}

static rst_value random_join(rst_graph *graph, rst_value x, int64_t axis) {
    rst_tensor tensor = rst_value_tensor(x);
    int64_t shape[MAX_AXES];
    memcpy(shape, tensor.shape, tensor.rank * sizeof *shape);
    bool stacks = tensor.rank < MAX_AXES && one_in(4);
    shape[axis] = stacks ? shape[axis] : random_in(0, 5);
    rst_value parts[] = {one_in(4) ? rst_zeros(graph, (rst_dims){shape, tensor.rank}, tensor.dtype)
                                   : new_input(graph, tensor.dtype, shape, tensor.rank),
                         x, rst_flip(x, RST_DIMS(axis))};
    return (stacks ? rst_stack : rst_concat)(graph, parts, random_in(2, 3), axis);
}

static rst_value random_pad(rst_graph *graph, rst_value x, int64_t axis) {
    rst_tensor tensor = rst_value_tensor(x);
    int64_t widths[2 * MAX_AXES] = {0};
    widths[2 * axis] = random_in(0, PICK(2, 3 * tensor.shape[axis]));
    widths[2 * random_in(0, tensor.rank - 1) + 1] = random_in(0, 3);
    rst_pad_mode mode = (rst_pad_mode)random_in(0, RST_PAD_WRAP);
    bool has_value =
        mode == RST_PAD_CONSTANT && strcmp(rst_dtype_name(tensor.dtype), "opaque") != 0;
    return rst_pad(x, (rst_dims){widths, 2 * (int64_t)tensor.rank}, mode,
                   has_value ? rst_integer(graph, 7) : NULL);
}

/* In integers, where no NaN can differ: with a scalar, a table, a second tensor or indices. */
static rst_value random_arithmetic(rst_graph *graph, rst_value x, int64_t axis) {
    x = rst_astype(x, (rst_dtype)PICK(RST_INT16, RST_INT32));
    rst_tensor tensor = rst_value_tensor(x);
    int64_t numbers[40], extent = tensor.shape[axis], count = random_in(1, COUNT_OF(numbers));
    for (int i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = random_in(0, max64(extent, 1) - 1);
    int64_t shape[MAX_AXES] = {extent <= COUNT_OF(numbers) ? extent : 1, 1, 1, 1, 1, 1};
    rst_tensor table = {numbers, RST_INT64, tensor.rank - (int)axis, .shape = shape};
    rst_tensor indices = {numbers, RST_INT64, 1, .shape = &count};
    switch (random_in(0, 5)) {
    case 0:
        return rst_add(x, rst_flip(x, RST_DIMS(axis)));
    case 1:
        return rst_subtract(x, new_input(graph, tensor.dtype, tensor.shape + axis, table.rank));
    case 2:
        return extent && elements_of(tensor) < MAX_ELEMENTS
                   ? rst_take(x, rst_constant(graph, &indices), axis)
                   : x;
    case 3:
        return rst_view(x, RST_UINT8);
    case 4:
        return rst_multiply(x, rst_integer(graph, 3));
    default:
        return rst_astype(rst_add(x, rst_constant(graph, &table)), tensor.dtype);
    }
}

static rst_value random_step(rst_graph *graph, rst_value x) {
    rst_tensor tensor = rst_value_tensor(x);
    if (!tensor.rank)
        return rst_expand_dims(x, RST_DIMS(0));
    int64_t axis = random_in(0, tensor.rank - 1), extent = tensor.shape[axis], axes[MAX_AXES];
    bool may_grow = elements_of(tensor) && elements_of(tensor) < MAX_ELEMENTS;
    bool is_number = strcmp(rst_dtype_name(tensor.dtype), "opaque") != 0;
    random_permutation(axes, tensor.rank);
    switch (random_in(0, 14)) {
    case 0:
        return rst_flip(x, RST_DIMS(axis));
    case 1:
        return rst_slice(x, axis, random_in(0, extent / 3), extent - random_in(0, extent / 3),
                         PICK(1, 1, 2, 3));
    case 2:
        return may_grow ? random_join(graph, x, axis) : x;
    case 3:
        return rst_roll(x, RST_DIMS(random_in(-50, 50)), RST_DIMS(axis));
    case 4:
        return may_grow ? random_pad(graph, x, axis) : x;
    case 5:
    case 6:
        return !is_number ? x : one_in(6) ? rst_byteswap(x) : rst_astype(x, random_number());
    case 7:
        return tensor.rank > 1 && one_in(2) ? rst_diagonal(x, 0, 0, 1)
               : extent                     ? rst_index(x, axis, extent / 2)
                                            : x;
    case 8:
        return one_in(2) ? rst_ravel(x) : may_grow ? rst_tile(x, RST_DIMS(2)) : x;
    case 9:
        if (tensor.rank < MAX_AXES && may_grow && one_in(2))
            return rst_sliding_window_view(x, RST_DIMS(min64(extent, 2)), RST_DIMS(axis));
        return elements_of(tensor) && elements_of(tensor) % 6 == 0
                   ? rst_reshape(x, RST_DIMS(3, -1, 2))
                   : x;
    case 10:
    case 11:
        return is_number ? random_arithmetic(graph, x, axis) : x;
    default:
        return rst_transpose(x, (rst_dims){axes, tensor.rank});
    }
}

/* Returns the number of outputs. */
static int random_graph(rst_graph *graph, rst_value *outputs) {
    int64_t shape[MAX_AXES], axes = random_in(0, 4);
    for (int i = 0; i < axes; i++)
        shape[i] = one_in(60) ? 0 : random_in(1, axes < 3 ? 40 : 9);
    input_count = 0;
    rst_value x =
        new_input(graph, one_in(8) ? RST_OPAQUE(3, 0) : random_number(), shape, (int)axes);
    for (int64_t left = random_in(0, 6); left--;)
        x = random_step(graph, x);
    *outputs = x;
    if (!rst_value_tensor(x).rank || !one_in(4))
        return 1;
    rst_array_split(x, 3, -1, outputs);
    return 3;
}

/* ---- Boxes ---- */

typedef struct {
    int64_t start[MAX_AXES], stop[MAX_AXES];
} RankBox;

/* Each rank in turn takes a part, which may be empty, of an earlier one's box; or all of it too. */
static void cut_at_random(RankBox *boxes, rst_tensor global) {
    for (int i = 0; i < global.rank; i++)
        boxes->stop[i] = global.shape[i];
    for (int r = 1; r < ranks && global.rank; r++) {
        RankBox *earlier = &boxes[random_in(0, r - 1)];
        int64_t axis = random_in(0, global.rank - 1),
                cut = random_in(earlier->start[axis], earlier->stop[axis]);
        boxes[r] = *earlier;
        if (!one_in(5))
            earlier->stop[axis] = boxes[r].start[axis] = cut;
    }
}

static RankBox random_box(rst_tensor global) {
    RankBox boxes[MAX_RANKS] = {0};
    rst_dims shape = {global.shape, global.rank};
    int64_t order[MAX_RANKS], axes[MAX_AXES], grid[MAX_AXES],
        kind = global.rank < 2 ? 0 : random_in(0, 4);
    random_permutation(order, ranks);
    random_permutation(axes, global.rank);
    for (int64_t i = 0, left = ranks; i < global.rank; left /= grid[i++])
        grid[i] = random_in(1, left);
    cut_at_random(boxes, global);
    int place = (int)order[rank];
    RankBox box = boxes[place];
    if (kind == 1)
        assert_int_equal(rst_mpi_slab(shape, *axes, ranks, place, box.start, box.stop, NULL),
                         RST_OK);
    if (kind == 2)
        assert_int_equal(
            rst_mpi_pencil(shape, axes[0], axes[1], ranks, place, box.start, box.stop, NULL),
            RST_OK);
    if (kind == 3)
        assert_int_equal(
            rst_mpi_block(shape, (rst_dims){grid, global.rank}, place, box.start, box.stop, NULL),
            RST_OK);
    for (int64_t i = 0, halo = one_in(5); i < global.rank; i++) {
        box.start[i] = max64(box.start[i] - halo, 0);
        box.stop[i] = min64(box.stop[i] + halo, global.shape[i]);
    }
    return box;
}

/* ---- Tensors ---- */

/* A global tensor, and this rank's box of it: as a view of that, and in memory of its own. */
typedef struct {
    rst_tensor global, view, local;
    RankBox box;
    int64_t shape[MAX_AXES], view_strides[MAX_AXES], strides[MAX_AXES];
    uint8_t *memory;
    int64_t bytes, origin;
} TestTensor;

/* With its axes in any order and direction, and with gaps. */
static void lay_out(TestTensor *tested) {
    int64_t order[MAX_AXES];
    bool is_plain = one_in(2);
    random_permutation(order, tested->global.rank);
    tested->bytes = rst_dtype_size(tested->global.dtype);
    tested->origin = 0;
    for (int i = tested->global.rank; i--;) {
        int64_t axis = is_plain ? i : order[i], gap = PICK(0, 0, 3), backwards = one_in(4);
        int64_t stride = tested->bytes + (is_plain ? 0 : gap),
                reach = stride * max64(tested->shape[axis] - 1, 0);
        tested->strides[axis] = backwards && !is_plain ? -stride : stride;
        tested->origin += tested->strides[axis] < 0 ? reach : 0;
        tested->bytes += reach;
    }
    tested->memory = calloc(tested->bytes, 1);
    tested->local = tested->view;
    tested->local.data = tested->memory + tested->origin;
    tested->local.strides = is_plain ? NULL : tested->strides;
}

static rst_mpi_box test_tensor_init(TestTensor *tested, rst_value value) {
    rst_tensor global = rst_value_tensor(value);
    int64_t stride = rst_dtype_size(global.dtype), offset = 0;
    global.data = malloc(elements_of(global) * stride + 1);
    random_bytes(global.data, elements_of(global) * stride);
    tested->box = random_box(global);
    for (int i = global.rank; i--; stride *= global.shape[i]) {
        tested->shape[i] = tested->box.stop[i] - tested->box.start[i];
        tested->view_strides[i] = stride;
        offset += tested->box.start[i] * stride;
    }
    tested->global = tested->view = global;
    tested->view.shape = tested->shape;
    tested->view.strides = tested->view_strides;
    tested->view.data = (uint8_t *)global.data + (elements_of(tested->view) ? offset : 0);
    lay_out(tested);
    return (rst_mpi_box){tested->box.start, tested->box.stop, tested->local.strides};
}

/* Compares the gaps too. */
static void assert_holds_its_box(const TestTensor *tested) {
    uint8_t *expected = calloc(tested->bytes, 1);
    rst_tensor tensor = tested->local;
    tensor.data = expected + tested->origin;
    assert_int_equal(rst_copy(&tensor, &tested->view, NULL, NULL, NULL), RST_OK);
    if (memcmp(expected, tested->memory, tested->bytes) != 0)
        fail_msg("seed %ld: rank %d of %d has a wrong result", current_seed(), rank, ranks);
    free(expected);
}

/* ---- Trials ---- */

static int64_t messages;

static void run_on_one_process(const rst_value *outputs, int count, const rst_tensor *tensors) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "reference";
    rst_error error;
    rst_plan *plan = rst_plan_new(outputs, count, &options, &error);
    if (!plan || rst_plan_run(plan, tensors, tensors + input_count, &error))
        fail_msg("seed %ld: %s", current_seed(), error.message);
    rst_plan_free(plan);
}

static void try_job(void) {
    static TestTensor tensors_of_job[MAX_TENSORS];
    rst_graph *graph = rst_graph_new(NULL);
    rst_value outputs[3];
    int count = random_graph(graph, outputs), total = input_count + count;
    rst_mpi_box boxes[MAX_TENSORS];
    rst_tensor globals[MAX_TENSORS], locals[MAX_TENSORS];
    for (int i = 0; i < total; i++) {
        boxes[i] = test_tensor_init(&tensors_of_job[i],
                                    i < input_count ? inputs[i] : outputs[i - input_count]);
        globals[i] = tensors_of_job[i].global;
        locals[i] = tensors_of_job[i].local;
        if (i < input_count)
            assert_int_equal(rst_copy(&locals[i], &tensors_of_job[i].view, NULL, NULL, NULL),
                             RST_OK);
    }
    run_on_one_process(outputs, count, globals);

    rst_mpi_options options = RST_MPI_OPTIONS_INIT;
    options.buffer_bytes = PICK(0, 0, 256, 3000, 20000);
    rst_error error;
    rst_mpi_plan *plan = rst_mpi_plan_new(MPI_COMM_WORLD, outputs, count, boxes,
                                          boxes + input_count, &options, &error);
    rst_graph_free(graph);
    for (int run = 0; run < 2; run++) {
        if (!plan || rst_mpi_plan_run(plan, locals, locals + input_count, &error))
            fail_msg("seed %ld: %s", current_seed(), error.message);
        for (int i = 0; i < total; i++)
            assert_holds_its_box(&tensors_of_job[i]);
        for (int i = input_count; i < total; i++)
            memset(tensors_of_job[i].memory, 0, tensors_of_job[i].bytes);
    }
    assert_true(!options.buffer_bytes ||
                rst_mpi_plan_get(plan, RST_MPI_BUFFER_BYTES) <= options.buffer_bytes);
    messages += rst_mpi_plan_get(plan, RST_MPI_MESSAGES_RECEIVED);
    rst_mpi_plan_free(plan);
    for (int i = 0; i < total; i++) {
        free(tensors_of_job[i].global.data);
        free(tensors_of_job[i].memory);
    }
}

TEST(random_jobs_match_one_process) {
    assert_true(ranks <= MAX_RANKS);
    skip_seeds(1000000L * ranks);
    for_seeds(2000, try_job);
    assert_true(ranks == 1 ? messages == 0 : messages > 0);
}

int main(void) {
    start_mpi(MPI_THREAD_SINGLE);
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_jobs_match_one_process)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
