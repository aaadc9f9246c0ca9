/* Every step kernel against the meaning of its step, and steps under the caller's strange modes. */
#include <fenv.h>
#include <stdio.h>

#include "base/element.h"
#include "base/floats.h"
#include "base/promote.h"
#include "kernels/kernels.h"
#include "numbers.h"
#include "trial.h"

static Kernels kernels;

static bool is_nan(const uint8_t *bytes, rst_dtype dtype) {
    float single;
    double twice;
    return dtype == RST_FLOAT32
               ? memcpy(&single, bytes, 4) && __builtin_isnan(single)
               : dtype == RST_FLOAT64 && memcpy(&twice, bytes, 8) && __builtin_isnan(twice);
}

static void check_kernel(StepKernel *kernel, StepKind step, rst_dtype from, rst_dtype to,
                         bool each) {
    int64_t count = random_in(1, 200), size = dtype_size(to);
    Guarded src = awkward_elements(from, count), constants = awkward_elements(to, each ? count : 1);
    for (int64_t i = 0; i < (each ? count : 1); i++) /* which of two NaNs wins is not promised */
        if (step < STEP_AT_LEAST && is_nan(constants.data + i * size, to))
            memset(constants.data + i * size, 0, size);
    Guarded expected = guarded_new(count * size), actual = guarded_clone(&expected);
    kernel(actual.data, src.data, constants.data, count);
    for (int64_t i = 0; i < count; i++) {
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, src.data + i * dtype_size(from), dtype_size(from));
        element_step(element, step, from, to, constants.data + (each ? i * size : 0));
        memcpy(expected.data + i * size, element, size);
    }
    char what[128];
    snprintf(what, sizeof what, "step %d from %s to %s", step, rst_dtype_name(from),
             rst_dtype_name(to));
    assert_same_area(&actual, &expected, what);
    Guarded *all[] = {&src, &constants, &expected, &actual};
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

static void check_all_kernels(void) {
    for (int a = 0; a < NUMBER_KINDS; a++) {
        for (int b = 0; b < NUMBER_KINDS; b++) {
            bool drops_imaginary = a >= NUMBER_C64 && b < NUMBER_C64;
            if (a == b || drops_imaginary ||
                (!cast_is_direct(numbers[a], numbers[b]) && !kernels.cast[a][b]))
                continue;
            assert_non_null(kernels.cast[a][b]);
            check_kernel(kernels.cast[a][b], STEP_CAST, numbers[a], numbers[b], false);
        }
        if (kernels.clip[a])
            check_clip(kernels.clip[a], numbers[a]);
        for (int i = 0; i < 2 * STEP_KINDS; i++)
            if (kernels.step[i / 2][a][i % 2])
                check_kernel(kernels.step[i / 2][a][i % 2], i / 2, numbers[a], numbers[a], i % 2);
    }
}

static void check_chain(void) {
    Link links[3];
    Chain chain = {PICK(NUMBER_F32, NUMBER_F16, NUMBER_U8, NUMBER_I16),
                   PICK(NUMBER_F32, NUMBER_F16, NUMBER_U8, NUMBER_I8), links, (int)random_in(0, 3)};
    rst_dtype from = numbers[chain.from], to = numbers[chain.to];
    bool streams = kernels.stream_chain && one_in(3);
    int64_t count =
        streams ? CHAIN_ELEMENTS * random_in(1, 3)
                : PICK(CHAIN_ELEMENTS, random_in(CHAIN_ELEMENTS, (int64_t)3 * CHAIN_ELEMENTS));
    float constants[3][3 * CHAIN_ELEMENTS];
    for (int s = 0; s < 3; s++) {
        links[s] = (Link){PICK(STEP_RINT, STEP_ADD, STEP_SUBTRACT, STEP_MULTIPLY, STEP_DIVIDE,
                               STEP_AT_LEAST, STEP_AT_MOST, LINK_NEGATE),
                          one_in(3), (uint8_t *)constants[s]};
        for (int i = 0; i < COUNT_OF(constants[s]); i++)
            constants[s][i] = (float)random_in(-9, 9) / (float)PICK(-1, 2, 7);
    }
    Guarded src = awkward_elements(from, count),
            expected = guarded_new(count * dtype_size(to) + (streams ? CACHE_LINE : 0)),
            actual = guarded_clone(&expected);
    ptrdiff_t skipped = streams ? to_next_line(actual.data) : 0;
    (streams ? kernels.stream_chain : kernels.chain)(actual.data + skipped, src.data, &chain, count,
                                                     &IDLE_PREFETCHER);
    kernels.fence();
    for (int64_t i = 0; i < count; i++) {
        uint8_t element[LARGEST_NUMBER];
        memcpy(element, src.data + i * dtype_size(from), dtype_size(from));
        element_cast(element, from, RST_FLOAT32);
        for (const Link *link = links; link < links + chain.count; link++) {
            if (link->kind == LINK_NEGATE)
                element_step(element, STEP_ADD, RST_INT32, RST_INT32,
                             (uint8_t *)&(int32_t){INT32_MIN});
            else
                element_step(element, link->kind, RST_FLOAT32, RST_FLOAT32,
                             link->constant + (link->each ? 4 * i : 0));
        }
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
        cmocka_unit_test(the_callers_modes_change_nothing_and_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
