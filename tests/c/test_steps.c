/* Every step kernel against the meaning of its step, and steps under the caller's strange modes. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#include "base/numbers/element.h"
#include "base/numbers/floats.h"
#include "base/numbers/promote.h"
#include "kernels/kernels.h"
#include "support/coverage.h"
#include "support/numbers.h"
#include "support/trial.h"

static Kernels kernels;

static bool is_nan(const uint8_t *bytes, rst_dtype dtype) {
    float single;
    double twice;
    return dtype == RST_FLOAT32
               ? memcpy(&single, bytes, 4) && __builtin_isnan(single)
               : dtype == RST_FLOAT64 && memcpy(&twice, bytes, 8) && __builtin_isnan(twice);
}

static void zero_nans(uint8_t *data, rst_dtype dtype, int64_t count) {
    int64_t word = dtype_word_size(dtype);
    for (uint8_t *at = data; at < data + count * dtype_size(dtype); at += word)
        if (is_nan(at, dtype_part(dtype)))
            memset(at, 0, word);
}

static Guarded second_operands(StepKind step, rst_dtype dtype, const Guarded *first,
                               int64_t count) {
    Guarded elements = awkward_elements(dtype, count);
    int64_t size = dtype_size(dtype), word = dtype_word_size(dtype);
    for (int64_t i = 0; i < count; i++) {
        uint8_t *element = elements.data + i * size;
        if (step >= STEP_EQUAL && one_in(3))
            memcpy(element, first->data + i * size, size);
        if (step >= STEP_SHIFT_LEFT && step <= STEP_REMAINDER && !one_in(4))
            memcpy(element, &(int64_t){random_in(-1, 8 * size)}, size);
        if (word < size && (step == STEP_MULTIPLY || step == STEP_DIVIDE))
            memset(element + word, 0, word);
    }
    if (step < STEP_AT_LEAST) /* which of two NaNs wins is not promised */
        zero_nans(elements.data, dtype, count);
    return elements;
}

static void check_kernel(StepKernel *kernel, StepKind step, rst_dtype from, rst_dtype to,
                         bool each) {
    int64_t count = random_in(1, 200), size = dtype_size(to);
    Guarded src = awkward_elements(from, count);
    Guarded constants = second_operands(step, from, &src, each ? count : 1);
    Guarded expected = guarded_new(count * size), actual = guarded_clone(&expected);
    rst_dtype float8 = dtype_family(from) == FAMILY_FLOAT8 ? from : to;
    kernel(actual.data, src.data,
           step == STEP_CAST && dtype_family(float8) == FAMILY_FLOAT8
               ? (const uint8_t *)dtype_float8_format(float8)
               : constants.data,
           count);
    for (int64_t i = 0; i < count; i++) {
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, src.data + i * dtype_size(from), dtype_size(from));
        element_step(element, step, from, to, constants.data + (each ? i * dtype_size(from) : 0));
        memcpy(expected.data + i * size, element, size);
    }
    if (dtype_family(to) == FAMILY_COMPLEX && (step == STEP_MULTIPLY || step == STEP_DIVIDE)) {
        for (int64_t at = 0, word = size / 2; at < count * size;
             at += word) /* as the parts' may meet */
            if (is_nan(actual.data + at, dtype_part(to)) &&
                is_nan(expected.data + at, dtype_part(to)))
                memcpy(actual.data + at, expected.data + at, word);
    }
    char what[128];
    snprintf(what, sizeof what, "%s from %s to %s", step_name(step), rst_dtype_name(from),
             rst_dtype_name(to));
    assert_same_area(&actual, &expected, what);
    Guarded *all[] = {&src, &constants, &expected, &actual};
    for (int i = 0; i < COUNT_OF(all); i++)
        guarded_free(all[i]);
}

static void check_select(int64_t size) {
    int64_t count = random_in(1, 200);
    Guarded a = guarded_new(count * size), b = guarded_new(count * size), mask = guarded_new(count);
    Guarded expected = guarded_new(count * size), actual = guarded_clone(&expected);
    for (int64_t i = 0; i < count; i++) {
        mask.data[i] = one_in(2) ? 0 : mask.data[i];
        memcpy(expected.data + i * size, (mask.data[i] ? a : b).data + i * size, size);
    }
    kernels.select[size](actual.data, a.data, b.data, mask.data, count);
    assert_same_area(&actual, &expected, "select");
    Guarded *all[] = {&a, &b, &mask, &expected, &actual};
    for (int i = 0; i < COUNT_OF(all); i++)
        guarded_free(all[i]);
}

static void check_clip(StepKernel *kernel, rst_dtype dtype) {
    int64_t count = random_in(1, 200), size = dtype_size(dtype);
    Guarded src = awkward_elements(dtype, count), bounds = awkward_elements(dtype, 2);
    Guarded expected = guarded_clone(&src), actual = guarded_clone(&src);
    kernel(actual.data, src.data, bounds.data, count);
    for (uint8_t *at = expected.data; at < expected.data + count * size; at += size) {
        element_step(at, STEP_AT_LEAST, dtype, dtype, bounds.data);
        element_step(at, STEP_AT_MOST, dtype, dtype, bounds.data + size);
    }
    assert_same_area(&actual, &expected, "clip");
    Guarded *all[] = {&src, &bounds, &expected, &actual};
    for (int i = 0; i < COUNT_OF(all); i++)
        guarded_free(all[i]);
}

static rst_dtype any_of_kind(int number) {
    return number == NUMBER_F8 ? RST_FLOAT8_(random_in(0, 7)) : numbers[number];
}

static rst_dtype result_type(StepKind step, rst_dtype dtype) {
    return step >= STEP_EQUAL                            ? RST_BOOL
           : step == STEP_REAL || step == STEP_IMAGINARY ? dtype_part(dtype)
                                                         : dtype;
}

static void check_all_kernels(void) {
    for (int a = 0; a < NUMBER_KINDS; a++) {
        rst_dtype from = any_of_kind(a);
        for (int b = 0; b < NUMBER_KINDS; b++) {
            rst_dtype to = any_of_kind(b);
            bool drops_imaginary =
                dtype_family(from) == FAMILY_COMPLEX && dtype_family(to) != FAMILY_COMPLEX;
            if (a == b || drops_imaginary || (!cast_is_direct(from, to) && !kernels.cast[a][b]))
                continue;
            assert_non_null(kernels.cast[a][b]);
            check_kernel(kernels.cast[a][b], STEP_CAST, from, to, false);
        }
        if (kernels.clip[a])
            check_clip(kernels.clip[a], from);
        for (int i = 0; i < 2 * STEP_KINDS; i++)
            if (kernels.step[i / 2][a][i % 2])
                check_kernel(kernels.step[i / 2][a][i % 2], i / 2, from, result_type(i / 2, from),
                             i % 2);
    }
    for (int64_t size = 1; size <= MAX_SIZED; size *= 2)
        check_select(size);
}

/* A load, some steps, and perhaps a second load, to which the first result is added. */
static void check_chain(void) {
    enum { STEPS = 3, SOURCE = STEPS, KEPT, RESULT, LONGEST = 5 * CHAIN_ELEMENTS };
    Number number =
        PICK(NUMBER_F32, NUMBER_F16, NUMBER_BF16, NUMBER_U8, NUMBER_I8, NUMBER_I16, NUMBER_F8);
    rst_dtype from = any_of_kind(number);
    int64_t spacing = number == NUMBER_U8 && one_in(2) ? random_in(2, MAX_SPACING) : 0;
    Link links[STEPS + 5] = {{spacing ? LINK_PICK : LINK_LOAD(number), SOURCE, 0}};
    Chain chain = {links,
                   1,
                   RESULT,
                   PICK(NUMBER_F32, NUMBER_F16, NUMBER_BF16, NUMBER_U8, NUMBER_I8, NUMBER_I16),
                   number == NUMBER_F8 ? dtype_float8_format(from) : NULL,
                   spacing};
    if (chain.format && !chain_loads_float8(chain.format))
        return;
    bool streams = kernels.stream_chain && one_in(3), adds = one_in(4);
    int64_t count = streams ? CHAIN_ELEMENTS * random_in(1, 5)
                            : PICK(CHAIN_ELEMENTS, random_in(CHAIN_ELEMENTS, LONGEST));
    float constants[STEPS][LONGEST], kept[LONGEST];
    StepKind kinds[STEPS];
    for (int s = 0; s < STEPS; s++)
        for (int i = 0; i < LONGEST; i++)
            constants[s][i] = (float)random_in(-9, 9) / (float)PICK(-1, 2, 7);
    int steps = (int)random_in(0, STEPS);
    for (int s = 0; s < steps; s++) {
        kinds[s] = PICK(STEP_RINT, STEP_ADD, STEP_SUBTRACT, STEP_MULTIPLY, STEP_DIVIDE,
                        STEP_AT_LEAST, STEP_AT_MOST, STEP_AND, STEP_XOR);
        bool each = kinds[s] >= STEP_ADD && kinds[s] <= STEP_DIVIDE && one_in(3);
        links[chain.count++] =
            (Link){each ? LINK_WITH_EACH(kinds[s]) : LINK_WITH_ONE(kinds[s]), s, 0};
    }
    if (adds) {
        links[chain.count++] = (Link){LINK_KEEP, KEPT, 0};
        links[chain.count++] = (Link){LINK_LOAD(NUMBER_F32), 0, 0};
        links[chain.count++] = (Link){LINK_WITH_EACH(STEP_ADD), KEPT, 0};
    }
    bool adds_scaled = number == NUMBER_U8 && one_in(2);
    if (adds_scaled)
        links[chain.count++] = (Link){LINK_ADD_SCALED(links->kind), SOURCE, 1};
    rst_dtype to = numbers[chain.to];
    Guarded src = awkward_elements(from, spacing ? (count - 1) * spacing + 1 : count),
            expected = guarded_new(count * dtype_size(to) + (streams ? CACHE_LINE : 0)),
            actual = guarded_clone(&expected);
    ptrdiff_t skipped = streams ? to_next_line(actual.data) : 0;
    uint8_t *operands[] = {(uint8_t *)constants[0], (uint8_t *)constants[1],
                           (uint8_t *)constants[2], src.data,
                           (uint8_t *)kept,         actual.data + skipped};
    (streams ? kernels.stream_chain : kernels.chain)(&chain, operands, count, &IDLE_PREFETCHER);
    kernels.fence();
    for (int64_t i = 0; i < count; i++) {
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, src.data + i * (spacing ? spacing : dtype_size(from)), dtype_size(from));
        element_cast(element, from, RST_FLOAT32);
        float term;
        memcpy(&term, element, sizeof term);
        term *= constants[1][0];
        for (int s = 0; s < steps; s++)
            element_step(element, kinds[s], RST_FLOAT32, RST_FLOAT32,
                         operands[s] + (links[1 + s].kind >= LINK_WITH_EACH(0) ? 4 * i : 0));
        if (adds)
            element_step(element, STEP_ADD, RST_FLOAT32, RST_FLOAT32, operands[0] + 4 * i);
        if (adds_scaled)
            element_step(element, STEP_ADD, RST_FLOAT32, RST_FLOAT32, (uint8_t *)&term);
        element_cast(element, RST_FLOAT32, to);
        memcpy(expected.data + skipped + i * dtype_size(to), element, dtype_size(to));
    }
    assert_same_area(&actual, &expected, "chain");
    guarded_free(&src);
    guarded_free(&expected);
    guarded_free(&actual);
}

TEST(kernels_mean_what_steps_mean) {
    for (int isa = 0; isa <= isa_select(NULL); isa++) {
        kernels_init(&kernels, isa);
        kernels_add_steps(&kernels, isa);
        for_seeds(40, check_all_kernels);
        if (kernels.chain)
            for_seeds(5000, check_chain);
    }
}

static rst_value cast_twice(rst_graph *graph, int from, int via, int seen, int to) {
    rst_value x = rst_input(graph, NULL, numbers[from], RST_DIMS(70));
    return rst_astype(rst_view(rst_astype(x, numbers[via]), numbers[seen]), numbers[to]);
}

/* One kernel may do two casts, but not if the bits are read as another type between them. */
TEST(casts_in_a_row_match_the_reference) {
    static const int stops[][2] = {{NUMBER_F32, NUMBER_F32},
                                   {NUMBER_F32, NUMBER_I32},
                                   {NUMBER_F64, NUMBER_F64},
                                   {NUMBER_F64, NUMBER_U64}};
    for (int from = 0; from < NUMBER_C64; from++) {
        for (int i = 0; i < NUMBER_KINDS * COUNT_OF(stops); i++) {
            rst_graph *graph = rst_graph_new(NULL);
            const int *stop = stops[i / NUMBER_KINDS];
            rst_value result = cast_twice(graph, from, stop[0], stop[1], i % NUMBER_KINDS);
            trial_run(graph, &result, 1, false);
        }
    }
}

static void try_text(const char *text, rst_dtype dtype, rst_dims shape) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", dtype, shape);
    trial_run(graph, rst_parse(graph, text).values, 1, false);
}

/* Each becomes a multiplication, but for those whose reciprocal is no normal number. */
TEST(divisions_by_powers_of_two_match_the_reference) {
    static const int exponents[] = {-1074, -1023, -1022, -149, -127, -126, -1,
                                    0,     1,     15,    126,  127,  1022, 1023};
    for (int i = 0; i < 4 * COUNT_OF(exponents); i++) {
        char text[64];
        snprintf(text, sizeof text, "x / %.17e", ldexp(i % 2 ? -1 : 1, exponents[i / 4]));
        try_text(text, i / 2 % 2 ? RST_FLOAT32 : RST_FLOAT64, RST_DIMS(2000));
    }
}

TEST(one_float64_step_between_float32_matches_the_reference) {
    static const char *const constants[] = {"255.0", "0.1",       "-1.5",    "16777217.0",
                                            "0.0",   "2.0**-130", "2.0**127"};
    static const rst_dtype types[] = {RST_UINT8, RST_INT16, RST_UINT16, RST_INT32, RST_FLOAT32};
    for (int i = 0; i < 4 * COUNT_OF(constants) * COUNT_OF(types); i++) {
        char text[96];
        snprintf(text, sizeof text, "(x.astype('float64') %c %s).astype('float32')", "+-*/"[i % 4],
                 constants[i / 4 % COUNT_OF(constants)]);
        try_text(text, types[i / 4 / COUNT_OF(constants)], RST_DIMS(2000));
    }
}

TEST(a_mask_before_a_cast_matches_the_reference) {
    static const rst_dtype types[] = {RST_INT16, RST_UINT16, RST_INT32, RST_UINT64};
    static const char *const targets[] = {"bool", "int8", "uint8", "int16", "uint32", "float16"};
    for (int i = 0; i < COUNT_OF(types) * COUNT_OF(targets); i++) {
        char text[64];
        snprintf(text, sizeof text, "(x >> 1 & 0x3F8F).astype('%s')", targets[i / COUNT_OF(types)]);
        try_text(text, types[i % COUNT_OF(types)], RST_DIMS(2000));
    }
}

static void try_slow_steps_on_bytes(void) {
    static const char *const texts[] = {
        "x / 255",
        "(x / 0.3).astype('float32')[::-1]",
        "(7 / x).astype('float16')[:, 1:]",
        "(x / 3 + x).astype('uint8').T",
        "((x / 255 - [0.4, 0.5, 0.6]) / [0.1, 0.2, 0.3]).astype('float32').transpose(2, 0, 1)",
        "(x / x[:, :1, :1]).astype('float32')",
    };
    try_text(texts[random_in(0, COUNT_OF(texts) - 1)], PICK(RST_UINT8, RST_INT8),
             RST_DIMS(random_in(1, 9), random_in(80, 1200), 3));
}

TEST(slow_steps_on_bytes_are_looked_up) {
    coverage = (Coverage){0};
    for_seeds(150, try_slow_steps_on_bytes);
    assert_true(coverage.tabulated > 30);
}

static void run_text(const char *text, const char *backend, const float *from, float *to) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_FLOAT32, RST_DIMS(3));
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    rst_plan *plan = rst_plan_new(rst_parse(graph, text).values, 1, &options, NULL);
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = (void *)from;
    output.data = to;
    assert_int_equal(rst_plan_run(plan, &input, &output, NULL), RST_OK);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

TEST(the_callers_modes_change_nothing_and_are_kept) {
    const char *text = "x / (array([3, 7, 11], 'float32') * 0.1 * (1 / 3))";
    const float from[] = {1, 1e-40F, 5};
    float expected[3], actual[3];
    for (int i = 0; i < 2; i++) {
        run_text(text, i ? "cpu" : "reference", from, expected);
        fesetround(FE_TOWARDZERO);
#ifdef __x86_64__
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); /* flush tiny values to zero */
#endif
        run_text(text, i ? "cpu" : "reference", from, actual);
        int mode = fegetround();
        fesetenv(FE_DFL_ENV);
        assert_int_equal(mode, FE_TOWARDZERO);
        assert_memory_equal(actual, expected, sizeof actual);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_mean_what_steps_mean),
        cmocka_unit_test(casts_in_a_row_match_the_reference),
        cmocka_unit_test(divisions_by_powers_of_two_match_the_reference),
        cmocka_unit_test(one_float64_step_between_float32_matches_the_reference),
        cmocka_unit_test(a_mask_before_a_cast_matches_the_reference),
        cmocka_unit_test(slow_steps_on_bytes_are_looked_up),
        cmocka_unit_test(the_callers_modes_change_nothing_and_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
