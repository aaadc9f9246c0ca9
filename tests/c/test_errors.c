/* What the C interface refuses. tests/command has the errors that an expression can reach. */
#include <stdlib.h>

#include "support/support.h"

static rst_error error;

static rst_plan *plan_text(const char *text, const rst_options *options) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_INT16, RST_DIMS(2, 3));
    rst_results results = rst_parse(graph, text);
    rst_plan *plan = rst_plan_new(results.values, results.count, options, &error);
    rst_graph_free(graph);
    return plan;
}

#define assert_graph_error(value, status, text)                                                    \
    do {                                                                                           \
        rst_graph *graph = rst_graph_new(NULL);                                                    \
        rst_value x = rst_input(graph, "x", RST_INT16, RST_DIMS(2, 3));                            \
        x = rst_flip(value, RST_DIMS(7)); /* the first error is the one that sticks */             \
        assert_null(rst_plan_new(&x, 1, NULL, &error));                                            \
        assert_error(error, status, text);                                                         \
        assert_int_equal(rst_value_tensor(x).dtype, 0);                                            \
        rst_graph_free(graph);                                                                     \
    } while (0)

TEST(operations_name_their_arguments) {
    static const int64_t ones[RST_MAX_RANK + 1] = {0};
    assert_graph_error(rst_slice(x, 1, 0, 3, 0), RST_ERROR_VALUE, "step on axis 1 is 0");
    assert_graph_error(rst_slice(x, 2, 0, 3, 1), RST_ERROR_AXIS, "slice: axis 2");
    assert_graph_error(rst_transpose(x, ((rst_dims){NULL, 2})), RST_ERROR_VALUE, "transpose");
    assert_graph_error(rst_concat(graph, (rst_value[]){x, NULL}, 2, 0), RST_ERROR_VALUE, "input 1");
    assert_graph_error(rst_input(graph, "y", 77, RST_NO_DIMS), RST_ERROR_TYPE, "y");
    assert_graph_error(rst_input(graph, "y", RST_BOOL, RST_DIMS(3, -2)), RST_ERROR_VALUE, "-2");
    assert_graph_error(rst_input(graph, "y", RST_BOOL, ((rst_dims){ones, RST_MAX_RANK + 1})),
                       RST_ERROR_LIMIT, "65");
    assert_graph_error(rst_input(graph, "y", RST_INT16, RST_DIMS(INT64_MAX / 2 + 1)),
                       RST_ERROR_LIMIT, "overflow");
}

TEST(steps_and_assignments_name_their_arguments) {
    assert_graph_error(rst_add(x, rst_ravel(x)), RST_ERROR_VALUE, "(2, 3) and (6,)");
    assert_graph_error(rst_packbits(x, 0, (rst_bit_order)2), RST_ERROR_VALUE, "2 is not an order");
    assert_graph_error(rst_take_with_mode(x, x, 0, (rst_take_mode)9), RST_ERROR_VALUE, "9");
    assert_graph_error(rst_assign(x, RST_DIMS(0), RST_DIMS(1, 1), RST_NO_DIMS, x), RST_ERROR_VALUE,
                       "1 starts, 2 stops");
    assert_graph_error(rst_assign(x, RST_DIMS(0), RST_DIMS(2), RST_DIMS(0), x), RST_ERROR_VALUE,
                       "step on axis 0 is 0");
}

static rst_value where_first(rst_value a, rst_value b) {
    return rst_where(a, b, b);
}

static rst_value where_last(rst_value a, rst_value b) {
    return rst_where(a, a, b);
}

static rst_value assign_all(rst_value a, rst_value b) {
    return rst_assign(a, RST_NO_DIMS, RST_NO_DIMS, RST_NO_DIMS, b);
}

static rst_value take_along_rows(rst_value a, rst_value b) {
    return rst_take_along_axis(a, b, 0);
}

static rst_value take_wrapped(rst_value a, rst_value b) {
    return rst_take_with_mode(a, b, 0, RST_TAKE_WRAP);
}

TEST(a_step_refuses_an_operand_that_is_null_or_of_another_graph) {
    static rst_value (*const steps[])(rst_value, rst_value) = {
        rst_add,       rst_minimum, rst_equal,  rst_less,   rst_bitwise_and, rst_left_shift,
        rst_remainder, where_first, where_last, assign_all, take_along_rows, take_wrapped};
    for (int i = 0; i < 4 * COUNT_OF(steps); i++) {
        rst_graph *graph = rst_graph_new(NULL), *other = rst_graph_new(NULL);
        rst_value x = rst_input(graph, "x", RST_INT8, RST_DIMS(2));
        rst_value y = i & 1 ? rst_input(other, "y", RST_INT8, RST_DIMS(2)) : NULL;
        rst_value result = i & 2 ? steps[i / 4](x, y) : steps[i / 4](y, x);
        assert_null(rst_plan_new(&result, 1, NULL, &error));
        assert_null(rst_plan_new((rst_value[]){steps[i / 4](NULL, NULL)}, 1, NULL, &error));
        rst_graph_free(graph);
        rst_graph_free(other);
    }
}

TEST(values_of_two_graphs_do_not_mix) {
    rst_graph *graphs[] = {rst_graph_new(NULL), rst_graph_new(NULL)};
    rst_value values[] = {rst_input(graphs[0], NULL, RST_BOOL, RST_DIMS(1)),
                          rst_input(graphs[1], NULL, RST_BOOL, RST_DIMS(1))};
    assert_null(rst_plan_new(values, 2, NULL, &error));
    assert_error(error, RST_ERROR_VALUE, "output 1 is not a value of the same graph");
    rst_concat(graphs[0], values, 2, 0);
    rst_graph_status(graphs[0], &error);
    assert_error(error, RST_ERROR_VALUE, "input 1 is not a value of this graph");
    rst_graph_free(graphs[0]);
    rst_graph_free(graphs[1]);
}

TEST(text_can_name_any_value_of_its_graph) {
    rst_graph *graph = rst_graph_new(NULL), *other = rst_graph_new(NULL);
    rst_named_value y = {"y", rst_ravel(rst_input(graph, "x", RST_INT8, RST_DIMS(2, 3)))};
    assert_int_equal(rst_value_tensor(rst_parse_with(graph, "y[1:]", &y, 1).values[0]).shape[0], 5);
    rst_parse_with(other, "y", &y, 1);
    rst_graph_status(other, &error);
    assert_error(error, RST_ERROR_VALUE, "value 0 is not a value of this graph");
    rst_parse_with(graph, "x", NULL, 0);
    rst_graph_status(graph, &error);
    assert_error(error, RST_ERROR_SYNTAX, "unknown name 'x'");
    rst_graph_free(graph);
    rst_graph_free(other);
}

TEST(options_are_checked) {
    rst_options options = {0};
    assert_null(plan_text("x", &options));
    assert_error(error, RST_ERROR_VALUE, "RST_OPTIONS_INIT");
    options.size = sizeof options;
    options.threads = -1;
    assert_null(plan_text("x", &options));
    assert_error(error, RST_ERROR_VALUE, "threads is -1");
    options.threads = 0;
    options.backend = "abacus";
    assert_null(plan_text("x", &options));
    assert_error(error, RST_ERROR_UNSUPPORTED, "'abacus'; this build has: cpu, reference, gles");

    /* A program built when the struct ended before `gles`. */
    rst_options *older =
        memset(malloc(offsetof(rst_options, gles)), 0, offsetof(rst_options, gles));
    *(size_t *)older = offsetof(rst_options, gles);
    rst_plan_free(plan_text("x", older));
    assert_error(error, RST_OK, "");
    free(older);
}

TEST(options_from_a_later_header_work_unless_they_set_more) {
    struct {
        rst_options known;
        int64_t later;
    } options = {RST_OPTIONS_INIT, 0};
    options.known.size = sizeof options;
    rst_plan *plan = plan_text("x", &options.known);
    assert_non_null(plan);
    rst_plan_free(plan);
    options.later = 1;
    assert_null(plan_text("x", &options.known));
    assert_error(error, RST_ERROR_UNSUPPORTED, "newer than this library");
}

TEST(a_run_checks_its_tensors_and_writes_nothing) {
    rst_plan *plan = plan_text("x.T", NULL);
    int16_t from[12] = {1, 2, 3, 4, 5, 6}, to[6] = {0};
    const rst_tensor input = {from, RST_INT16, 2, 0, (int64_t[]){2, 3}, NULL, 0};
    const rst_tensor output = {to, RST_INT16, 2, 0, (int64_t[]){3, 2}, NULL, 0};
    rst_tensor wrong[] = {input, input, input, input, input};
    wrong[0].dtype = RST_UINT16;
    wrong[1].shape = output.shape;
    wrong[2].strides = (int64_t[]){12, 2};
    wrong[3].data = NULL;
    wrong[4].memory = 9;
    const char *texts[] = {"input 0 has type uint16 but must have int16",
                           "input 0 has shape (3, 2) but must have (2, 3)",
                           "strides (12, 2) but the plan was made for (6, 2)", "data is NULL",
                           "memory kind 9"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        rst_status status = rst_plan_run(plan, &wrong[i], &output, &error);
        assert_int_not_equal(status, RST_OK);
        assert_error(error, status, texts[i]);
    }
    rst_plan_run(plan, &input, NULL, &error);
    assert_error(error, RST_ERROR_VALUE, "output 0 is NULL");
    rst_plan_run_window(plan, &input, 1, &output, NULL, NULL, &error);
    assert_error(error, RST_ERROR_INDEX, "no output 1");
    rst_plan_run_window(plan, &input, 0, &output, (int64_t[]){0, 1}, (int64_t[]){3, 3}, &error);
    assert_error(error, RST_ERROR_INDEX, "1:3 is no range of axis 1 of shape (3, 2)");
    assert_memory_equal(to, (int16_t[6]){0}, sizeof to);

    assert_int_equal(rst_plan_run(plan, &input, &output, &error), RST_OK);
    assert_string_equal(error.message, "");
    assert_memory_equal(to, ((int16_t[]){1, 4, 2, 5, 3, 6}), sizeof to);
    rst_plan_free(plan);
}

TEST(a_copy_checks_its_tensors) {
    uint8_t from[6] = {0}, to[6];
    rst_tensor src = {from, RST_UINT8, 2, 0, (int64_t[]){2, 3}, NULL, 0}, dst = src;
    dst.data = to;
    rst_copy(&dst, &src, (int64_t[]){1, 0}, NULL, &error);
    assert_error(error, RST_ERROR_VALUE, "dst has shape (2, 3) but must have (3, 2)");
    rst_copy(&dst, &src, (int64_t[]){1, -1}, NULL, &error);
    assert_error(error, RST_ERROR_VALUE, "copy");
    dst.strides = (int64_t[]){2, 1};
    rst_copy(&dst, &src, NULL, NULL, &error);
    assert_error(error, RST_ERROR_VALUE, "overlaps itself: shape (2, 3) with strides (2, 1)");
    src.strides = (int64_t[]){INT64_MAX, 1};
    rst_copy(&dst, &src, NULL, NULL, &error);
    assert_error(error, RST_ERROR_LIMIT, "spans more than the address space");
}

TEST(null_is_harmless) {
    rst_value parts[2], x = rst_reshape(rst_input(NULL, "x", RST_BOOL, RST_NO_DIMS), RST_DIMS(1));
    rst_split(x, 2, 0, parts);
    assert_null(rst_plan_new(parts, 2, NULL, &error));
    assert_error(error, RST_ERROR_MEMORY, "graph is NULL");
    assert_int_equal(rst_parse(NULL, "x").count, 1);
    assert_null(plan_text(NULL, NULL));
    assert_error(error, RST_ERROR_VALUE, "expression is NULL");
    assert_int_equal(rst_plan_run(NULL, NULL, NULL, NULL), RST_ERROR_VALUE);
    assert_int_equal(rst_copy(NULL, NULL, NULL, NULL, NULL), RST_ERROR_VALUE);
    assert_int_equal(rst_plan_explain(NULL, NULL, 0), 0);
    assert_int_equal(rst_plan_output(NULL, 0).dtype, 0);
    rst_plan_free(NULL);
    rst_graph_free(NULL);
}

TEST(an_error_has_its_line_and_column) {
    assert_null(plan_text("flip(  # \xC3\xA9\n  x, 5)", NULL));
    assert_error(error, RST_ERROR_AXIS, "axis 5");
    assert_int_equal(error.line, 2);
    assert_int_equal(error.column, 6);
    assert_null(plan_text("('\xC3\xA9', y)", NULL));
    assert_int_equal(error.column, 7);
}

TEST(an_explanation_is_cut_as_snprintf_cuts) {
    rst_plan *plan = plan_text("x.T", NULL);
    char whole[1024], part[10];
    size_t length = rst_plan_explain(plan, whole, sizeof whole);
    assert_int_equal(length, strlen(whole));
    assert_int_equal(rst_plan_explain(plan, part, sizeof part), length);
    assert_string_equal(part, "x: int16 ");
    rst_plan_free(plan);
}

/* Any text at all either plans or fails with a message. */
static void try_scrambled_text(void) {
    static const char *const words[] = {"x",         "x",      "x.T",
                                        "x.shape",   "flip(",  "split(",
                                        "concat([",  "np.",    "reshape(",
                                        ".reshape(", "(",      ")",
                                        ")",         "[",      "]",
                                        "]",         ",",      ",",
                                        ":",         "...",    "-",
                                        "*",         "//",     "%",
                                        "+",         "0",      "1",
                                        "2",         "axis=",  "None",
                                        "'",         " ",      "\xE2",
                                        "0x",        "1e",     "\\",
                                        "'F'",       "1.5",    "**",
                                        "/",         "pad(",   "take(",
                                        ".view(",    "'u1'",   "rearrange(x,'",
                                        "a b",       "->",     "array(",
                                        "np.int8",   "clip(",  "tile(",
                                        "roll(",     "zeros(", "9223372036854775807"};
    char text[256] = "";
    for (int64_t left = random_in(1, 10); left--;)
        strncat(text, words[random_in(0, COUNT_OF(words) - 1)], sizeof text - 1 - strlen(text));
    rst_plan *plan = plan_text(text, NULL);
    assert_true(plan ? error.status == RST_OK : error.message[0] && error.column > 0);
    rst_plan_free(plan);
}

TEST(scrambled_text_is_harmless) {
    for_seeds(200000, try_scrambled_text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_name_their_arguments),
        cmocka_unit_test(steps_and_assignments_name_their_arguments),
        cmocka_unit_test(a_step_refuses_an_operand_that_is_null_or_of_another_graph),
        cmocka_unit_test(values_of_two_graphs_do_not_mix),
        cmocka_unit_test(text_can_name_any_value_of_its_graph),
        cmocka_unit_test(options_are_checked),
        cmocka_unit_test(options_from_a_later_header_work_unless_they_set_more),
        cmocka_unit_test(a_run_checks_its_tensors_and_writes_nothing),
        cmocka_unit_test(a_copy_checks_its_tensors),
        cmocka_unit_test(null_is_harmless),
        cmocka_unit_test(an_error_has_its_line_and_column),
        cmocka_unit_test(an_explanation_is_cut_as_snprintf_cuts),
        cmocka_unit_test(scrambled_text_is_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
