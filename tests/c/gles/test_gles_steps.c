/* The shaders' integer code for each cast and each step, against the reference. */
#include <stdio.h>

#include "base/numbers/dtype.h"
#include "graph/graph.h"
#include "support/numbers.h"
#include "support/resident.h"

enum { COUNT = 20000 };

static rst_gles *gles;

/* Floats whose exponents are extreme or near 1, and whose digits are few, all ones, or random. */
static Guarded awkward_operands(rst_dtype dtype) {
    Guarded elements = awkward_elements(dtype, COUNT);
    int size = (int)dtype_size(dtype);
    if (dtype_family(dtype) != FAMILY_FLOAT)
        return elements;
    int digits = size == 8 ? 52 : size == 4 ? 23 : dtype == RST_FLOAT16 ? 10 : 7;
    int64_t top = (1 << (8 * size - 1 - digits)) - 1, ones = (INT64_C(1) << digits) - 1;
    for (int64_t i = 0; i < COUNT; i += random_in(1, 2)) {
        int64_t near = top / 2 + PICK(0, 0, 0, -14, -24, 15, -126, -149, 127) + random_in(-3, 3);
        int64_t field =
            clamp64(PICK(0, random_in(0, 30), top - random_in(0, 2), near, near, near), 0, top);
        int64_t dropped = random_in(0, digits), few = random_in(0, ones) >> dropped << dropped;
        uint64_t bits =
            (uint64_t)random_in(0, 1) << (8 * size - 1) | (uint64_t)field << digits |
            (uint64_t)(PICK(0, ones, few, few - 1, few + 1, random_in(0, ones) >> dropped) & ones);
        memcpy(elements.data + i * size, &bits, size);
    }
    return elements;
}

static void compare(const char *backend, rst_graph *graph, rst_value y, const Guarded *x,
                    const char *what) {
    rst_tensor output = rst_value_tensor(y);
    Guarded results[2] = {guarded_new(COUNT * dtype_size(output.dtype))};
    results[1] = guarded_clone(&results[0]);
    for (int i = 0; i < 2; i++) {
        rst_options options = RST_OPTIONS_INIT;
        options.backend = i ? backend : "reference";
        options.gles = gles;
        rst_error error;
        rst_plan *plan = rst_plan_new(&y, 1, &options, &error);
        assert_error(error, RST_OK, "");
        rst_tensor input = rst_plan_input(plan, 0);
        input.data = x->data;
        output.data = results[i].data;
        assert_int_equal(rst_plan_run(plan, &input, &output, NULL), RST_OK);
        rst_plan_free(plan);
    }
    assert_same_area(&results[1], &results[0], what);
    guarded_free(&results[0]);
    guarded_free(&results[1]);
    rst_graph_free(graph);
}

static void check_casts(void) {
    for (int a = 0; a < NUMBER_KINDS; a++) {
        Guarded x = awkward_operands(numbers[a]);
        for (int b = dtype_family(numbers[a]) == FAMILY_COMPLEX ? NUMBER_C64 : 0; b < NUMBER_F8;
             b++) {
            rst_graph *graph = rst_graph_new(NULL);
            rst_value input = rst_input(graph, NULL, numbers[a], RST_DIMS(COUNT));
            compare(
                (a + b + current_seed()) % 2 ? "gles" : "gles-fragment", graph,
                a == b ? rst_byteswap(input) : rst_astype(input, numbers[b]), &x,
                phrase("%s to %s", rst_dtype_name(numbers[a]), rst_dtype_name(numbers[b])).text);
        }
        guarded_free(&x);
    }
}

enum {
    ADD,
    SUBTRACT,
    SUBTRACT_FROM,
    MULTIPLY,
    DIVIDE,
    DIVIDE_INTO,
    RINT,
    LOW,
    HIGH,
    NEGATIVE,
    ABSOLUTE,
    EQUAL,
    LAST_COMPARISON = EQUAL + 5,
    BOTH,
    AND,
    SHIFT_LEFT = AND + 3,
    SHIFT_RIGHT,
    OPERATIONS
};

static rst_value apply(int operation, rst_value x, rst_value c) {
    static rst_value (*const binary[OPERATIONS])(rst_value, rst_value) = {
        [EQUAL] = rst_equal,     rst_not_equal,  rst_less,
        rst_less_equal,          rst_greater,    rst_greater_equal,
        [AND] = rst_bitwise_and, rst_bitwise_or, rst_bitwise_xor,
        rst_left_shift,          rst_right_shift};
    if (operation >= SHIFT_LEFT) /* from -1 up to counts that are too large */
        c = rst_subtract(rst_bitwise_and(c, rst_integer(c->graph, 63)), rst_integer(c->graph, 1));
    if (binary[operation])
        return binary[operation](x, c);
    switch (operation) {
    case NEGATIVE:
        return rst_negative(x);
    case ABSOLUTE:
        return rst_abs(x);
    case ADD:
        return rst_add(x, c);
    case SUBTRACT:
        return rst_subtract(x, c);
    case SUBTRACT_FROM:
        return rst_subtract(c, x);
    case MULTIPLY:
        return rst_multiply(x, c);
    case DIVIDE:
        return rst_divide(x, c);
    case DIVIDE_INTO:
        return rst_divide(c, x);
    case RINT:
        return rst_rint(x);
    case BOTH:
        return rst_clip(x, rst_index(c, 0, 0), rst_index(c, 0, 1));
    default:
        return rst_clip(x, operation == LOW ? c : NULL, operation == HIGH ? c : NULL);
    }
}

/* Which of two NaNs wins is not promised. */
static void make_nans_plain(Guarded *constants, rst_dtype dtype) {
    for (float *c = (float *)constants->data, value;
         dtype == RST_FLOAT32 && c < (float *)constants->data + COUNT; c++)
        if (__builtin_isnan(*(float *)memcpy(&value, c, sizeof value)))
            memset(c, 0, sizeof value);
}

static void check_operation(const char *backend, rst_dtype dtype, int operation) {
    Guarded x = awkward_operands(dtype), constants = awkward_operands(dtype);
    if (operation < RINT)
        make_nans_plain(&constants, dtype);
    rst_graph *graph = rst_graph_new(NULL);
    rst_value input = rst_input(graph, NULL, dtype, RST_DIMS(COUNT));
    rst_tensor table = rst_value_tensor(input);
    table.data = constants.data;
    compare(backend, graph, apply(operation, input, rst_constant(graph, &table)), &x,
            phrase("operation %d on %s", operation, rst_dtype_name(dtype)).text);
    guarded_free(&x);
    guarded_free(&constants);
}

static void check_others(void) {
    static const rst_dtype dtypes[] = {RST_INT8,   RST_UINT8, RST_INT16,  RST_UINT16, RST_INT32,
                                       RST_UINT32, RST_INT64, RST_UINT64, RST_FLOAT64};
    for (int i = 0; i < COUNT_OF(dtypes); i++)
        for (int operation = dtypes[i] == RST_FLOAT64 ? RINT : ADD;
             operation < (dtypes[i] == RST_FLOAT64     ? AND
                          : dtype_size(dtypes[i]) == 8 ? SHIFT_LEFT
                                                       : OPERATIONS);
             operation++)
            if (operation != DIVIDE && operation != DIVIDE_INTO)
                check_operation((i + current_seed()) % 2 ? "gles" : "gles-fragment", dtypes[i],
                                operation);
}

static void check_float32(void) {
    for (int operation = ADD; operation < BOTH; operation++)
        check_operation(current_seed() % 2 ? "gles" : "gles-fragment", RST_FLOAT32, operation);
}

TEST(casts_are_exact) {
    for_seeds(SANITIZED ? 4 : 1, check_casts);
}

TEST(arithmetic_is_exact) {
    for_seeds(SANITIZED ? 4 : 1, check_others);
    for_seeds(20, check_float32);
}

TEST(float64_arithmetic_is_refused_unless_a_table_can_do_it) {
    rst_error error;
    assert_null(plan_on("gles", gles, "x / 255", RST_INT16, RST_DIMS(9), &error));
    assert_error(error, RST_ERROR_UNSUPPORTED,
                 "divide: float64 arithmetic is not supported on a GPU");
    rst_plan_free(plan_on("gles", gles, "pad(x / 255, 1) - 0.5", RST_UINT8, RST_DIMS(9), NULL));
    rst_plan_free(
        plan_on("gles", gles, "x.astype('int8') * [0.1, 0.2]", RST_FLOAT32, RST_DIMS(9, 2), NULL));
}

TEST(missing_steps_are_refused_by_name) {
    static const char *const refusals[][2] = {
        {"x + x[::-1]", "add: a step between two tensors"},
        {"where(x > 0, x, 0)", "where: a step between two tensors"},
        {"x // 3", "floor_divide: this step on int16"},
        {"floor(x.astype('float32'))", "floor: this step on float32"},
        {"x.astype('int64') << 1", "left_shift: this step on int64"},
        {"x.astype('complex64') * 2", "multiply: complex arithmetic"},
        {"x.astype('float8_e5m2')", "astype: this cast from float32 to float8_e5m2"}};
    for (int i = 0; i < COUNT_OF(refusals); i++) {
        rst_error error;
        assert_null(plan_on("gles", gles, refusals[i][0], RST_INT16, RST_DIMS(9), &error));
        assert_error(error, RST_ERROR_UNSUPPORTED, refusals[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(casts_are_exact),
        cmocka_unit_test(arithmetic_is_exact),
        cmocka_unit_test(float64_arithmetic_is_refused_unless_a_table_can_do_it),
        cmocka_unit_test(missing_steps_are_refused_by_name),
    };
    gles = open_device(RST_MEMORY_GL_TEXTURE, "");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rst_gles_close(gles);
    return failures;
}
