/* Runs in the caller's workspace. The random trials also use one, for every third seed. */
#include <stdatomic.h>
#include <stdlib.h>

#include "cpu/sys/pool.h"
#include "support/coverage.h"

enum { ROWS = 720, COLUMNS = 801, ELEMENTS = ROWS * COLUMNS, MAX_OUTPUTS = 40, CALLERS = 4 };
static uint16_t from[ELEMENTS], expected[ELEMENTS], to[CALLERS][ELEMENTS];
static atomic_int allocations;
static rst_error error;

static void *allocate(void *context, size_t size) {
    allocations++;
    return (void)context, malloc(size);
}

static void release(void *context, void *memory) {
    (void)context, free(memory);
}

static rst_plan *plan_text(const char *text, const char *backend) {
    rst_graph *graph = rst_graph_new(&(rst_allocator){allocate, release, NULL});
    rst_input(graph, "x", RST_UINT16, RST_DIMS(ROWS, COLUMNS));
    rst_results results = rst_parse(graph, text);
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    rst_plan *plan = rst_plan_new(results.values, results.count, &options, &error);
    assert_error(error, RST_OK, "");
    rst_graph_free(graph);
    return plan;
}

/* The outputs lie one after the other. A size below 0 means an ordinary run. */
static rst_status run(const rst_plan *plan, uint16_t *dst, uint16_t *src, void *workspace,
                      int64_t size, rst_error *failure) {
    rst_tensor input = rst_plan_input(plan, 0), outputs[MAX_OUTPUTS] = {{0}};
    input.data = src;
    for (int64_t i = 0, count = rst_plan_output_count(plan); i < count; i++) {
        outputs[i] = rst_plan_output(plan, i);
        outputs[i].data = dst + i * (ELEMENTS / count);
    }
    return size < 0 ? rst_plan_run(plan, &input, outputs, failure)
                    : rst_plan_run_with_workspace(plan, &input, outputs, workspace, size, failure);
}

static void check_text(const char *text, const char *backend) {
    rst_plan *plan = plan_text(text, backend);
    assert_int_equal(run(plan, expected, from, NULL, -1, NULL), RST_OK);
    for (int overlaps = 0; overlaps < 2; overlaps++) {
        int64_t size =
            rst_plan_workspace_size(plan, overlaps ? RST_MAY_OVERLAP : RST_NO_OVERLAP, NULL);
        Guarded workspace = guarded_new(size);
        memcpy(*to, from, sizeof from);
        allocations = 0;
        run(plan, *to, overlaps ? *to : from, workspace.data, size, &error);
        assert_error(error, RST_OK, "");
        assert_int_equal(allocations, 0);
        assert_memory_equal(*to, expected, sizeof expected);
        guarded_free(&workspace);
    }
    rst_plan_free(plan);
}

#define STAGED "x.T.reshape(720, 801).T"
#define PICKED(n) "x[:, (x[" #n ", :89] % 801)]"

TEST(a_run_in_a_workspace_allocates_nothing) {
    static const char *const texts[] = {
        "x.T",
        "x[::-1] + 1",
        "x + x[:1]",
        STAGED,
        "split(x[::-1], 40)",
        "x[x[:, 0] % 720]",
        "x.ravel()[(" STAGED " % 999).ravel()]",
        /* more takes than get programs of their own */
        "concatenate([" PICKED(0) "," PICKED(1) "," PICKED(2) "," PICKED(3) "," PICKED(
            4) "," PICKED(5) "," PICKED(6) "," PICKED(7) "," PICKED(8) "], 1)",
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        check_text(texts[i], "cpu");
    check_text("x[x[:, 0] % 720] + x", "reference");
}

TEST(the_size_is_close_to_what_is_needed) {
    rst_plan *plain = plan_text("x.T", NULL), *staged = plan_text(STAGED, NULL);
    assert_int_equal(rst_plan_workspace_size(plain, RST_NO_OVERLAP, NULL), 0);
    assert_int_equal(run(plain, *to, from, NULL, 0, NULL), RST_OK);
    assert_in_range(rst_plan_workspace_size(plain, RST_MAY_OVERLAP, NULL), sizeof from,
                    sizeof from + 32768);
    assert_in_range(rst_plan_workspace_size(staged, RST_NO_OVERLAP, NULL), sizeof from,
                    sizeof from + 256);
    rst_plan_free(plain);
    rst_plan_free(staged);
}

TEST(a_wrong_workspace_is_refused_before_any_write) {
    rst_plan *plan = plan_text(STAGED, NULL);
    int64_t size = rst_plan_workspace_size(plan, RST_NO_OVERLAP, NULL);
    memcpy(*to, from, sizeof from);
    run(plan, *to, from, to[1], size - 1, &error);
    assert_error(error, RST_ERROR_MEMORY, "bytes, but the plan needs");
    run(plan, *to, from, NULL, size, &error);
    assert_error(error, RST_ERROR_VALUE, "NULL cannot have");
    run(plan, *to, from, &to[0][ELEMENTS - 1], size, &error);
    assert_error(error, RST_ERROR_VALUE, "overlaps output 0");
    run(plan, *to, to[2], to[1], size, &error);
    assert_error(error, RST_ERROR_VALUE, "overlaps input 0");
    run(plan, *to, *to + 1, to[2], size, &error);
    assert_error(error, RST_ERROR_MEMORY, "RST_MAY_OVERLAP");
    assert_memory_equal(*to, from, sizeof from);

    assert_int_equal(rst_plan_workspace_size(NULL, RST_NO_OVERLAP, &error), -1);
    assert_error(error, RST_ERROR_VALUE, "the plan is NULL");
    assert_int_equal(rst_plan_workspace_size(plan, (rst_overlap)2, &error), -1);
    assert_error(error, RST_ERROR_VALUE, "is 2");
    rst_plan_free(plan);
}

typedef struct {
    const rst_plan *plan;
    int64_t size;
    atomic_int arrived, right;
} Callers;

static void call_often(void *argument) {
    Callers *callers = argument;
    int own = callers->arrived++;
    void *workspace = malloc(callers->size);
    while (callers->arrived < CALLERS)
        thread_yield();
    for (int i = 0; i < 3; i++) {
        memcpy(to[own], from, sizeof from);
        callers->right +=
            !run(callers->plan, to[own], i % 2 ? to[own] : from, workspace, callers->size, NULL) &&
            !memcmp(to[own], expected, sizeof expected);
    }
    free(workspace);
}

TEST(threads_share_a_plan) {
    rst_plan *plan = plan_text("(" STAGED ")[x[0] % 801]", NULL);
    assert_int_equal(run(plan, expected, from, NULL, -1, NULL), RST_OK);
    Callers callers = {plan, rst_plan_workspace_size(plan, RST_MAY_OVERLAP, NULL), 0, 0};
    allocations = 0;
    pool_run(CALLERS, call_often, &callers);
    assert_int_equal(callers.right, 3 * CALLERS);
    assert_int_equal(allocations, 0);
    rst_plan_free(plan);
}

int main(void) {
    random_bytes((uint8_t *)from, sizeof from);
    if (!HAS_THREADS)
        cmocka_set_skip_filter("threads_share_a_plan");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_in_a_workspace_allocates_nothing),
        cmocka_unit_test(the_size_is_close_to_what_is_needed),
        cmocka_unit_test(a_wrong_workspace_is_refused_before_any_write),
        cmocka_unit_test(threads_share_a_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
