/* Tensors that share a buffer, against a count of the bytes that each touches. */
#include "support/trial.h"

enum { BUFFER = 400, MAX_VIEWS = 4, MAX_BYTES = 4 * 4 * 4 * 3 };

typedef struct {
    int64_t shape[3], strides[3];
    rst_tensor tensor;
    int offsets[MAX_BYTES], bytes; /* of each byte, in C order */
} RandomView;

static uint8_t buffer[BUFFER];

/* With the shape and type of `like`, and its strides too if `parallel`; or with new ones. */
static void view_init(RandomView *view, const RandomView *like, bool parallel) {
    int size = (int)(like ? rst_dtype_size(like->tensor.dtype) : random_in(1, 3));
    for (int i = 0; i < 3; i++) {
        view->shape[i] = like ? like->shape[i] : random_in(1, 4);
        view->strides[i] = parallel ? like->strides[i] : random_in(-8, 8) * PICK(1, 2, 2);
    }
    int64_t origin = BUFFER / 2 + random_in(-40, 40);
    view->tensor =
        (rst_tensor){buffer + origin, RST_OPAQUE(size, 0), 3, 0, view->shape, view->strides, 0};
    view->bytes = (int)(size * view->shape[0] * view->shape[1] * view->shape[2]);
    for (int byte = 0; byte < view->bytes; byte++) {
        int64_t offset = origin + byte % size, element = byte / size;
        for (int i = 3; i--; element /= view->shape[i])
            offset += element % view->shape[i] * view->strides[i];
        view->offsets[byte] = (int)offset;
    }
}

static bool any_byte_twice(const RandomView *views, int count) {
    bool touched[BUFFER] = {false};
    for (const RandomView *view = views; view < views + count; view++) {
        for (int i = 0; i < view->bytes; i++) {
            if (touched[view->offsets[i]])
                return true;
            touched[view->offsets[i]] = true;
        }
    }
    return false;
}

static bool share_a_byte(const RandomView *a, const RandomView *b) {
    for (int i = 0; i < a->bytes * b->bytes; i++)
        if (a->offsets[i % a->bytes] == b->offsets[i / a->bytes])
            return true;
    return false;
}

static int refusals, reads_first;

static void try_views(void) {
    RandomView input, outputs[MAX_VIEWS];
    int count = (int)random_in(1, MAX_VIEWS);
    view_init(&input, NULL, false);
    rst_graph *graph = rst_graph_new(NULL);
    rst_value values[MAX_VIEWS],
        x = rst_input(graph, NULL, input.tensor.dtype, (rst_dims){input.shape, 3});
    rst_tensor tensors[MAX_VIEWS];
    for (int i = 0; i < count; i++) {
        view_init(&outputs[i], i ? outputs : &input, i && !one_in(4));
        tensors[i] = outputs[i].tensor;
        values[i] = x;
    }
    uint8_t expected[BUFFER];
    random_bytes(buffer, BUFFER);
    memcpy(expected, buffer, BUFFER);
    bool refused = any_byte_twice(outputs, count), aliased = share_a_byte(&input, outputs);
    for (int i = 0; !refused && i < count * input.bytes; i++)
        expected[outputs[i % count].offsets[i / count]] = buffer[input.offsets[i / count]];

    rst_overlap overlap = RST_NO_OVERLAP;
    for (int i = 0; i < count; i++)
        overlap = share_a_byte(&input, &outputs[i]) ? RST_MAY_OVERLAP : overlap;

    rst_options options = RST_OPTIONS_INIT;
    options.backend = one_in(4) ? "reference" : "cpu";
    options.inputs = &input.tensor;
    options.outputs = tensors;
    rst_error error;
    rst_plan *plan = rst_plan_new(values, count, &options, &error);
    if (plan) {
        static const int64_t zeros[3];
        rst_plan_run_window(plan, &input.tensor, 0, tensors, zeros, zeros, &error);
        assert_error(error, aliased ? RST_ERROR_VALUE : RST_OK, aliased ? "overlaps input 0" : "");
        if (count == 1 && one_in(2))
            rst_copy(tensors, &input.tensor, NULL, &options, &error);
        else
            run_whole(plan, &input.tensor, tensors, overlap, &error);
    }
    assert_error(error, refused ? RST_ERROR_VALUE : RST_OK, refused ? "overlap" : "");
    assert_memory_equal(buffer, expected, BUFFER);
    refusals += refused && plan;
    reads_first += !refused && aliased;
    rst_plan_free(plan);
    rst_graph_free(graph);
}

TEST(overlap_is_judged_by_the_byte) {
    for_seeds(60000, try_views);
    assert_true(refusals > 100 && reads_first > 100);
}

TEST(the_columns_of_one_matrix_may_all_be_outputs) {
    enum { ROWS = 3, COLUMNS = 20000 };
    static uint16_t from[COLUMNS][ROWS], to[ROWS][COLUMNS];
    static rst_value parts[COLUMNS];
    static rst_tensor outputs[COLUMNS];
    random_bytes((uint8_t *)from, sizeof from);
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, RST_UINT16, RST_DIMS((int64_t)COLUMNS * ROWS));
    rst_split(x, COLUMNS, 0, parts);
    const int64_t shape[] = {ROWS}, strides[] = {sizeof to[0]};
    for (int i = 0; i < COLUMNS; i++)
        outputs[i] = (rst_tensor){&to[0][i], RST_UINT16, 1, 0, shape, strides, 0};
    rst_options options = RST_OPTIONS_INIT;
    options.outputs = outputs;
    rst_plan *plan = rst_plan_new(parts, COLUMNS, &options, NULL);
    rst_tensor input = rst_value_tensor(x);
    input.data = from;
    assert_int_equal(rst_plan_run(plan, &input, outputs, NULL), RST_OK);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal(to[i % ROWS][i / ROWS], from[i / ROWS][i % ROWS]);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_is_judged_by_the_byte),
        cmocka_unit_test(the_columns_of_one_matrix_may_all_be_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
