/* The largest things that are promised to work, and the first that are refused. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/coverage.h"
#include "support/trial.h"

static rst_error error;
static char text[RST_MAX_TEXT + 2];

/* Sets `text` to `before` x count, "x", `after` x count. */
static void nest(const char *before, const char *after, int count) {
    char *at = text;
    for (int i = 0; i <= 2 * count; i++)
        at = stpcpy(at, i < count ? before : i > count ? after : "x");
}

enum { SIDE = 96 };
static uint32_t from[SIDE][SIDE], to[SIDE][SIDE];

/* Plans `text`, then runs it in every way. */
static void *run_text(void *unused) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT32, RST_DIMS(SIDE, SIDE));
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    rst_plan *plan = rst_plan_new(rst_parse(graph, text).values, 1, &options, &error);
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = from;
    output.data = to;
    if (plan && !rst_copy(&output, &output, (int64_t[]){1, 0}, &options, &error) &&
        !rst_plan_run_window(plan, &input, 0, &output, (int64_t[]){0, 0}, output.shape, &error))
        rst_plan_run(plan, &input, &output, &error);
    rst_plan_free(plan);
    rst_graph_free(graph);
    return unused;
}

/* Sanitizers and unoptimised builds have larger frames. */
static void run_on_small_stack(void *(*function)(void *)) {
#if defined(__OPTIMIZE__) && !SANITIZED
    size_t size = 128 << 10;
#else
    size_t size = 4 << 20;
#endif
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, 1 << 20);
    assert_int_equal(pthread_attr_setstacksize(&attributes, size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, function, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void assert_text_is_identity(void) {
    random_bytes((uint8_t *)from, sizeof from);
    run_on_small_stack(run_text);
    assert_error(error, RST_OK, "");
    assert_memory_equal(to, from, sizeof to);
}

/* In place, where the largest move within their own memory, and then to other memory. */
static void *transpose_each_size(void *unused) {
    enum { WIDE = 601 };
    static uint8_t data[WIDE * WIDE * 4], apart[sizeof data];
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    for (int size = 1; size <= 4; size++) {
        rst_tensor square = {data, RST_OPAQUE(size, 0), 2, .shape = (int64_t[]){WIDE, WIDE}};
        rst_tensor other = square;
        other.data = apart;
        if (rst_copy(&square, &square, (int64_t[]){1, 0}, &options, &error) ||
            rst_copy(&other, &square, (int64_t[]){1, 0}, &options, &error))
            break;
    }
    return unused;
}

/* Each kind of phase, and a table in registers with computed indices, also for a window and in a
 * workspace. */
static void *run_deepest_paths(void *unused) {
    enum { ROWS = 1009, COLUMNS = 2003 };
    static const char *const texts[] = {"rot90(x) + 1", "roll(x[:, :, None], (400, 9), (0, 1))",
                                        "take(x[0, :24].reshape(8, 3), x.T.clip(0, 7), 0)"};
    static uint8_t data[ROWS * COLUMNS], apart[3 * sizeof data];
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    for (int i = 0; i < COUNT_OF(texts) && !error.status; i++) {
        rst_graph *graph = rst_graph_new(NULL);
        rst_input(graph, "x", RST_UINT8, RST_DIMS(ROWS, COLUMNS));
        rst_plan *plan = rst_plan_new(rst_parse(graph, texts[i]).values, 1, &options, &error);
        rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
        input.data = data;
        output.data = i < 2 ? data : apart;
        if (plan && !rst_plan_run(plan, &input, &output, &error) && i == 2)
            rst_plan_run_window(plan, &input, 0, &output, (int64_t[3]){0}, output.shape, &error);
        int64_t size = error.status ? -1 : rst_plan_workspace_size(plan, RST_MAY_OVERLAP, &error);
        if (size >= 0) {
            void *workspace = malloc(size);
            rst_plan_run_with_workspace(plan, &input, &output, workspace, size, &error);
            free(workspace);
        }
        rst_plan_free(plan);
        rst_graph_free(graph);
    }
    return unused;
}

TEST(phases_and_lookups_fit_a_small_stack) {
    error.status = RST_OK;
    run_on_small_stack(run_deepest_paths);
    assert_error(error, RST_OK, "");
}

TEST(streamed_copies_fit_a_small_stack) {
    pretend_large();
    run_on_small_stack(transpose_each_size);
    stop_pretending();
    assert_error(error, RST_OK, "");
}

TEST(deep_and_long_expressions_fit_a_small_stack) {
    pretend_large();
    nest("transpose(", ")", RST_MAX_NESTING);
    assert_text_is_identity();
    nest("x[:0+1*", ".size]", RST_MAX_NESTING);
    assert_text_is_identity();
    nest("roll(", ", (-96 * 7 // 200, 5), (0, 1))", 96);
    assert_text_is_identity();
    nest("", " + 7 - 7", SANITIZED ? 5000 : 50000);
    assert_text_is_identity();
    nest("x[:0+1*1**", ".size * 96]", RST_MAX_NESTING / 2);
    assert_text_is_identity();
    nest("",
         ".reshape(8, 2, 3, 64, 3).T[::-1].astype('i8').reshape(96, 96).T.reshape(64, "
         "144).T.reshape(96, 96)"
         ".T.T.reshape(144, 64).T.reshape(96, 96).T.reshape(3, 64, 3, 2, "
         "8)[::-1].T.astype('u4').reshape(96, 96)",
         1);
    assert_text_is_identity();
    nest("", ".T", 200000);
    assert_text_is_identity();
    nest("", ".T.reshape(64, 144).T.reshape(96, 96).T.T.reshape(144, 64).T.reshape(96, 96).T", 300);
    assert_text_is_identity();
    stop_pretending();
}

TEST(deeper_and_longer_ones_are_refused) {
    nest("(", ")", RST_MAX_NESTING + 1);
    run_on_small_stack(run_text);
    assert_error(error, RST_ERROR_LIMIT, "nested more than 200 deep");
    assert_int_equal(error.column, RST_MAX_NESTING + 1);
    nest("", " ", RST_MAX_TEXT - 1);
    assert_text_is_identity();
    nest("", " ", RST_MAX_TEXT);
    run_on_small_stack(run_text);
    assert_error(error, RST_ERROR_LIMIT, "longer than the limit of 1048576 bytes");
    nest("([", "] * 3000000)[0]", 2);
    run_on_small_stack(run_text);
    assert_error(error, RST_ERROR_LIMIT, "too many items");
}

/* Followed path by path, this graph would have 2^60. */
TEST(a_value_used_twice_at_each_level_plans_quickly) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, RST_UINT32, RST_DIMS(SIDE, SIDE));
    for (int level = 0; level < 60; level++) {
        rst_value halves[] = {rst_slice(x, 0, 0, SIDE, 2),
                              rst_slice(rst_add(x, rst_integer(graph, level)), 0, 1, SIDE, 2)};
        x = rst_matrix_transpose(rst_concat(graph, halves, 2, 0));
    }
    trial_run(graph, &x, 1, false);
}

TEST(a_graph_has_a_limit_on_nodes) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, RST_BOOL, RST_NO_DIMS);
    for (int i = 1; i < RST_MAX_NODES; i++)
        x = rst_ravel(x);
    assert_int_equal(rst_graph_status(graph, NULL), RST_OK);
    rst_ravel(x);
    rst_graph_status(graph, &error);
    assert_error(error, RST_ERROR_LIMIT, "at most 1048576 operations");
    rst_graph_free(graph);
}

TEST(the_most_inputs_join_and_split_again) {
    static rst_value values[RST_MAX_TENSORS];
    static rst_tensor inputs[RST_MAX_TENSORS], outputs[RST_MAX_TENSORS];
    static uint8_t before[RST_MAX_TENSORS][2], after[RST_MAX_TENSORS][2];
    random_bytes(*before, sizeof before);
    rst_graph *graph = rst_graph_new(NULL);
    for (int i = 0; i < RST_MAX_TENSORS; i++)
        values[i] = rst_input(graph, NULL, RST_UINT8, RST_DIMS(2, 1));
    rst_value joined = rst_concat(graph, values, RST_MAX_TENSORS, 1);
    rst_split(rst_flip(joined, RST_DIMS(1)), RST_MAX_TENSORS, 1, values);
    rst_plan *plan = rst_plan_new(values, RST_MAX_TENSORS, NULL, &error);
    assert_error(error, RST_OK, "");
    assert_int_equal(rst_plan_scratch_size(plan), 0);
    for (int i = 0; i < RST_MAX_TENSORS; i++) {
        inputs[i] = outputs[i] = rst_plan_input(plan, i);
        inputs[i].data = before[i];
        outputs[i].data = after[RST_MAX_TENSORS - 1 - i];
    }
    assert_int_equal(rst_plan_run(plan, inputs, outputs, NULL), RST_OK);
    assert_memory_equal(after, before, sizeof after);

    rst_input(graph, NULL, RST_UINT8, RST_NO_DIMS);
    rst_graph_status(graph, &error);
    assert_error(error, RST_ERROR_LIMIT, "at most 65536 inputs");
    rst_plan_free(plan);
    rst_graph_free(graph);
}

/* More than 2^32 bytes in little memory: all pieces but the last are the same pages. */
enum { PIECE = 1 << 24, PIECES = 257 };
static const int64_t HUGE_BYTES = (int64_t)PIECES * PIECE;

static uint8_t *map_huge(void) {
    uint8_t *bytes =
        mmap(NULL, HUGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int file = memfd_create("pieces", 0);
    assert_true(bytes != MAP_FAILED && ftruncate(file, 2 * (off_t)PIECE) == 0);
    for (int64_t i = 0; i < PIECES; i++)
        assert_true(mmap(bytes + i * PIECE, PIECE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                         file, i == PIECES - 1 ? PIECE : 0) != MAP_FAILED);
    close(file);
    return bytes;
}

/* Compares the last piece of a whole run, which lies past 2^32, with windows of the reference. */
static void check_huge(const char *expression, const uint8_t *src, uint8_t *dst) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT8, RST_DIMS(HUGE_BYTES));
    rst_results results = rst_parse(graph, expression);
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "reference";
    rst_plan *plan = rst_plan_new(results.values, 1, NULL, NULL);
    rst_plan *reference = rst_plan_new(results.values, 1, &options, NULL);
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = (void *)src;
    output.data = dst;
    assert_int_equal(rst_plan_run(plan, &input, &output, NULL), RST_OK);
    for (int i = 0; i < 1000; i++) {
        int64_t at = HUGE_BYTES - 1 - random_in(0, i < 100 ? i : PIECE - 1),
                columns = output.shape[1];
        int64_t start[] = {at / columns, at % columns}, stop[] = {start[0] + 1, start[1] + 1};
        uint8_t tuned = dst[at];
        dst[at] = ~tuned;
        assert_int_equal(rst_plan_run_window(reference, &input, 0, &output, start, stop, NULL),
                         RST_OK);
        assert_int_equal(tuned, dst[at]);
    }
    rst_plan_free(reference);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

TEST(more_than_four_billion_elements) {
    uint8_t *src = map_huge(), *dst = map_huge();
    random_bytes(src, PIECE);
    random_bytes(src + HUGE_BYTES - PIECE, PIECE);
    check_huge("x.reshape(-1, 8192).T", src, dst);
    check_huge("x[::-1].reshape(1, -1)", src, dst);
    check_huge("concatenate(split(x.reshape(-1, 1), 2), 1)", src, dst);
    munmap(src, HUGE_BYTES);
    munmap(dst, HUGE_BYTES);
}

int main(void) {
    if (SANITIZED) /* they would need shadow memory for all of it */
        cmocka_set_skip_filter("more_than_four_billion_elements");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_and_lookups_fit_a_small_stack),
        cmocka_unit_test(streamed_copies_fit_a_small_stack),
        cmocka_unit_test(deep_and_long_expressions_fit_a_small_stack),
        cmocka_unit_test(deeper_and_longer_ones_are_refused),
        cmocka_unit_test(a_value_used_twice_at_each_level_plans_quickly),
        cmocka_unit_test(a_graph_has_a_limit_on_nodes),
        cmocka_unit_test(the_most_inputs_join_and_split_again),
        cmocka_unit_test(more_than_four_billion_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
