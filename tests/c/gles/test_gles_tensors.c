/* Tensors on a device that the library opened: chaining, overlap, threads, fork and wrong calls. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/resident.h"

enum { SIDE = 60, ELEMENTS = SIDE * SIDE };

static const struct {
    const char *backend;
    int memory;
} ways[] = {{"gles", RST_MEMORY_GL_BUFFER},
            {"gles-fragment", RST_MEMORY_GL_TEXTURE},
            {"gles-fragment", RST_MEMORY_GL_PACKED}};

static const int64_t square[] = {SIDE, SIDE};
static int32_t from[ELEMENTS], to[ELEMENTS];
static const rst_tensor source = {from, RST_INT32, 2, RST_MEMORY_HOST, square, NULL, 0};
static const rst_tensor result = {to, RST_INT32, 2, RST_MEMORY_HOST, square, NULL, 0};
static rst_gles *gles;
static rst_error error;

static rst_plan *plan_text(const char *backend, rst_gles *device, const char *text) {
    return plan_on(backend, device, text, RST_INT32, RST_DIMS(SIDE, SIDE), NULL);
}

static void assert_result(const char *text) {
    static int32_t expected[ELEMENTS];
    rst_tensor output = result;
    output.data = expected;
    rst_plan *plan = plan_text("reference", NULL, text);
    assert_int_equal(rst_plan_run(plan, &source, &output, NULL), RST_OK);
    assert_memory_equal(to, expected, sizeof to);
    rst_plan_free(plan);
    memset(to, 0, sizeof to);
}

static rst_tensor uploaded(rst_gles *device, int memory) {
    rst_tensor tensor = source;
    assert_int_equal(rst_gles_tensor_new(device, memory, &tensor, NULL), RST_OK);
    assert_int_equal(rst_gles_transfer(device, &tensor, &source, NULL), RST_OK);
    return tensor;
}

TEST(plans_chain_on_the_device_and_run_in_place) {
    for (int i = 0; i < 2 * COUNT_OF(ways); i++) {
        rst_gles *device = open_device(0, i % 2 ? "block=4096,side=16" : "");
        rst_plan *first = plan_text(ways[i / 2].backend, device, "x.T");
        rst_plan *second = plan_text(ways[i / 2].backend, device, "roll(x, 7, 0)[::-1]");
        rst_tensor a = uploaded(device, ways[i / 2].memory),
                   b = uploaded(device, ways[i / 2].memory);
        assert_int_equal(rst_plan_run(first, &a, &b, NULL), RST_OK);
        assert_int_equal(rst_plan_run(second, &b, &b, NULL), RST_OK);
        assert_int_equal(rst_gles_transfer(device, &a, &b, NULL), RST_OK);
        assert_int_equal(rst_gles_transfer(device, &result, &a, NULL), RST_OK);
        assert_result("roll(x.T, 7, 0)[::-1]");

        rst_plan_run_window(first, &a, 0, &a, (int64_t[]){0, 0}, square, &error);
        assert_error(error, RST_ERROR_VALUE, "the output overlaps input 0");
        rst_gles_tensor_free(device, &a);
        rst_gles_tensor_free(device, &b);
        assert_int_equal(a.handle, 0);

        rst_gles_close(device); /* which the plans keep open */
        memcpy(to, from, sizeof to);
        assert_int_equal(rst_plan_run(first, &result, &result, NULL), RST_OK);
        assert_result("x.T");
        rst_plan_free(first);
        rst_plan_free(second);
    }
}

TEST(outputs_may_share_a_buffer_but_no_byte) {
    rst_plan *plan = plan_text("gles", gles, "split(x, 2)[::-1]");
    rst_tensor whole = uploaded(gles, RST_MEMORY_GL_BUFFER), halves[2];
    for (int i = 0; i < 2; i++) {
        halves[i] = whole;
        halves[i].shape = rst_plan_output(plan, i).shape;
    }
    rst_plan_run(plan, &source, halves, &error);
    assert_error(error, RST_ERROR_VALUE, "outputs 0 and 1 overlap");
    halves[1].data = buffer_offset(sizeof to / 2);
    assert_int_equal(rst_plan_run(plan, &whole, halves, NULL), RST_OK);
    assert_int_equal(rst_gles_transfer(gles, &result, &whole, NULL), RST_OK);
    assert_result("roll(x, 30, 0)");
    rst_gles_tensor_free(gles, &whole);
    rst_plan_free(plan);
}

TEST(loops_of_a_destination_may_interleave) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "gles";
    options.gles = gles;
    rst_tensor whole = uploaded(gles, RST_MEMORY_GL_BUFFER), dst = whole, src = source;
    dst.shape = src.shape = (int64_t[]){2, 3};
    dst.strides = (int64_t[]){12, 8};
    assert_int_equal(rst_copy(&dst, &src, NULL, &options, NULL), RST_OK);
    assert_int_equal(rst_gles_transfer(gles, &result, &whole, NULL), RST_OK);
    int32_t expected[] = {from[0], from[1], from[1], from[3], from[2], from[4], from[6], from[5]};
    assert_memory_equal(to, expected, sizeof expected);
    rst_gles_tensor_free(gles, &whole);
}

TEST(indices_on_the_device_are_checked_before_any_write) {
    for (int i = 0; i < COUNT_OF(ways); i++) {
        rst_plan *plan = plan_text(ways[i].backend, gles, "x[clip(x[0], 0, 60)]");
        rst_tensor x = uploaded(gles, ways[i].memory);
        rst_plan_run(plan, &x, &x, &error);
        assert_error(error, RST_ERROR_INDEX, "index 60");
        assert_int_equal(rst_gles_transfer(gles, &result, &x, NULL), RST_OK);
        assert_result("x");
        rst_gles_tensor_free(gles, &x);
        rst_plan_free(plan);
    }
}

TEST(small_jobs_on_the_host_go_to_the_cpu) {
    for (int above = 0; above < 2; above++) {
        rst_gles_options options = RST_GLES_OPTIONS_INIT;
        options.cpu_threshold = 2 * (int64_t)sizeof from + above;
        rst_gles *device = rst_gles_open(&options, NULL);
        rst_plan *plan = plan_text("gles", device, "x.T");
        assert_int_equal(rst_plan_run(plan, &source, &result, NULL), RST_OK);
        assert_result("x.T");
        assert_int_equal(rst_gles_get(device, RST_GLES_COMPILED), !above);
        assert_int_equal(rst_gles_get(device, RST_GLES_LAUNCHED), !above);

        rst_tensor x = uploaded(device, RST_MEMORY_GL_BUFFER);
        assert_int_equal(rst_plan_run(plan, &x, &result, NULL), RST_OK);
        assert_result("x.T");
        assert_int_equal(rst_gles_get(device, RST_GLES_LAUNCHED), !above + 1);
        rst_gles_tensor_free(device, &x);
        rst_plan_free(plan);
        rst_gles_close(device);
    }
}

/* No width is a power of two in texels, since llvmpipe recompiles for each pattern of those. */
TEST(a_concat_of_thousands_needs_few_programs) {
    enum { PARTS = 2000 };
    static rst_value parts[PARTS];
    static rst_tensor inputs[PARTS];
    static uint8_t joined[2][9 * PARTS * 11];
    rst_graph *graph = rst_graph_new(NULL);
    for (int i = 0; i < PARTS; i++) {
        inputs[i] = rst_value_tensor(
            parts[i] = rst_input(graph, NULL, RST_UINT8, RST_DIMS(9, PICK(5, 6, 9, 11))));
        inputs[i].data = from + i;
    }
    rst_value y = rst_concat(graph, parts, PARTS, 1);
    static const char *const backends[] = {"cpu", "gles", "gles-fragment"};
    for (int i = 0; i < COUNT_OF(backends); i++) {
        rst_options options = RST_OPTIONS_INIT;
        options.backend = backends[i];
        options.gles = gles;
        int64_t compiled = rst_gles_get(gles, RST_GLES_COMPILED);
        rst_plan *plan = rst_plan_new(&y, 1, &options, NULL);
        rst_tensor output = rst_value_tensor(y);
        output.data = memset(joined[i > 0], 0, sizeof joined[0]);
        assert_int_equal(rst_plan_run(plan, inputs, &output, NULL), RST_OK);
        assert_in_range(rst_gles_get(gles, RST_GLES_COMPILED) - compiled, i > 0, 4);
        assert_memory_equal(joined[0], joined[i > 0], sizeof joined[0]);
        rst_plan_free(plan);
    }
    rst_graph_free(graph);
}

static void *run_rows(void *plan) {
    static _Atomic int64_t next;
    for (int64_t row; (row = next++) < SIDE;)
        if (rst_plan_run_window(plan, &source, 0, &result, (int64_t[]){row, 0},
                                (int64_t[]){row + 1, SIDE}, NULL))
            return plan;
    return NULL;
}

TEST(threads_take_turns) {
    rst_plan *plan = plan_text("gles", gles, "x.T");
    pthread_t threads[3];
    for (int i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_rows, plan), 0);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        assert_null(failed);
    }
    assert_result("x.T");
    rst_plan_free(plan);
}

TEST(a_child_of_fork_is_refused) {
    rst_plan *plan = plan_text("gles", gles, "x.T");
    pid_t child = fork();
    if (!child) {
        bool refused = rst_plan_run(plan, &source, &result, &error) == RST_ERROR_SYSTEM &&
                       strstr(error.message, "after fork()") && !rst_gles_open(NULL, NULL);
        rst_plan_free(plan);
        rst_gles_close(gles);
        _exit(!refused);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    rst_plan_free(plan);
}

static struct { int calls, failing_call, alive; } heap;

static void *allocate(void *context, size_t size) {
    (void)context;
    return ++heap.calls == heap.failing_call ? NULL : (heap.alive++, malloc(size));
}

static void release(void *context, void *memory) {
    (void)context;
    heap.alive--;
    free(memory);
}

static rst_status run_with_heap(const char *backend, const char *text) {
    static const rst_allocator allocator = {allocate, release, NULL};
    rst_gles_options device = RST_GLES_OPTIONS_INIT;
    device.allocator = &allocator;
    device.cpu_threshold = 0;
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    options.allocator = &allocator;
    if (!(options.gles = rst_gles_open(&device, &error)))
        return error.status;
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_INT32, RST_DIMS(SIDE, SIDE));
    rst_plan *plan = rst_plan_new(rst_parse(graph, text).values, 1, &options, &error);
    if (plan)
        rst_plan_run(plan, &source, &result, &error);
    rst_plan_free(plan);
    rst_graph_free(graph);
    rst_gles_close(options.gles);
    return error.status;
}

TEST(any_allocation_may_fail) {
    const char *text = "x.T.view('u1').view('i4')[clip(x[0], 0, 59)] + arange(60, dtype='i4')";
    for (int i = 0; i < 2; i++) {
        memset(to, 0, sizeof to);
        for (heap.failing_call = 1; heap.calls = 0, run_with_heap(ways[i].backend, text);
             heap.failing_call++) {
            assert_error(error, RST_ERROR_MEMORY, "out of memory");
            assert_int_equal(heap.alive, 0);
            assert_int_equal(to[1], 0);
        }
        assert_true(heap.calls < heap.failing_call && heap.failing_call > 8);
        assert_int_equal(heap.alive, 0);
        assert_result(text);
    }
}

TEST(wrong_calls_are_refused) {
    rst_tensor buffer = uploaded(gles, RST_MEMORY_GL_BUFFER),
               texture = uploaded(gles, RST_MEMORY_GL_PACKED), other = source;
    for (int i = 0; i < 2; i++) {
        rst_plan *plan = plan_text(i ? "cpu" : "gles-fragment", gles, "x");
        rst_plan_run(plan, &buffer, &result, &error);
        assert_error(error, RST_ERROR_UNSUPPORTED,
                     "input 0: memory kind 1 is not supported here; only RST_MEMORY_HOST");
        rst_plan_free(plan);
    }
    rst_plan *elsewhere = plan_text("gles", NULL, "x");
    rst_plan_run(elsewhere, &buffer, &result, &error);
    assert_error(error, RST_ERROR_VALUE, "rst_options.gles must name that");
    rst_plan_free(elsewhere);
    rst_gles_transfer(gles, &texture, &buffer, &error);
    assert_error(error, RST_ERROR_UNSUPPORTED, "from memory kind 1 to 3");
    rst_gles_transfer(gles, &buffer, &buffer, &error);
    assert_error(error, RST_ERROR_VALUE, "dst and src overlap");
    other.dtype = RST_FLOAT32;
    rst_gles_transfer(gles, &buffer, &other, &error);
    assert_error(error, RST_ERROR_TYPE, "has type int32 but must have float32");
    other.strides = (int64_t[]){4, 4 * (int64_t)SIDE};
    rst_gles_tensor_new(gles, RST_MEMORY_GL_TEXTURE, &other, &error);
    assert_error(error, RST_ERROR_VALUE, "a texture must be in C order");
    other = (rst_tensor){.dtype = RST_UINT8, .rank = 1, .shape = (int64_t[]){INT64_C(1) << 50}};
    rst_gles_tensor_new(gles, RST_MEMORY_GL_TEXTURE, &other, &error);
    assert_error(error, RST_ERROR_LIMIT, "above the limit of one texture");
    rst_gles_tensor_new(gles, RST_MEMORY_GL_BUFFER, &other, &error);
    assert_error(error, RST_ERROR_MEMORY, "while allocating 1.0 PiB");
    assert_int_equal(other.memory, RST_MEMORY_HOST);
    assert_int_equal(rst_gles_transfer(NULL, &result, &buffer, NULL), RST_ERROR_VALUE);
    rst_gles_tensor_free(gles, &buffer);
    rst_gles_transfer(gles, &result, &buffer, &error);
    assert_error(error, RST_ERROR_VALUE, "its handle is 0");
    rst_gles_tensor_free(gles, &texture);

    rst_gles_options options = RST_GLES_OPTIONS_INIT;
    options.device = 63;
    assert_null(rst_gles_open(&options, &error));
    assert_error(error, RST_ERROR_INDEX, "there is no device 63");
    assert_null(rst_gles_open(&(rst_gles_options){0}, &error));
    assert_error(error, RST_ERROR_VALUE, "RST_GLES_OPTIONS_INIT");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_chain_on_the_device_and_run_in_place),
        cmocka_unit_test(outputs_may_share_a_buffer_but_no_byte),
        cmocka_unit_test(loops_of_a_destination_may_interleave),
        cmocka_unit_test(indices_on_the_device_are_checked_before_any_write),
        cmocka_unit_test(small_jobs_on_the_host_go_to_the_cpu),
        cmocka_unit_test(a_concat_of_thousands_needs_few_programs),
        cmocka_unit_test(threads_take_turns),
        cmocka_unit_test(a_child_of_fork_is_refused),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(wrong_calls_are_refused),
    };
    random_bytes((uint8_t *)from, sizeof from);
    gles = open_device(0, "");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rst_gles_close(gles);
    return failures;
}
