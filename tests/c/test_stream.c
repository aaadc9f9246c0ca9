/* Streams: random graphs against the reference, the windows of large jobs, and failures. */
#include <stdlib.h>

#include "support/graphs.h"
#include "support/streamed.h"

TEST(random_graphs_match_the_reference) {
    trials_use_streams(true);
    for_seeds(1500, try_short_chain);
    for_seeds(40, try_long_chain);
    for_seeds(100, try_permutation);
    for_seeds(60, try_split);
    assert_true(streams_in_windows() > 0 && streams_spilled() > 0);
}

/* Counts what a stream moves, and how much it holds. The data is never looked at. */
typedef struct {
    int64_t read, reads, held, most_held;
    int64_t countdown; /* to the call or allocation that fails; never, from 0 */
} Meter;

static bool fails(Meter *meter) {
    return meter->countdown && !--meter->countdown;
}

static void *allocate(void *context, size_t size) {
    Meter *meter = context;
    int64_t *block = fails(meter) ? NULL : malloc(size + 16);
    if (block)
        meter->most_held = max64(meter->most_held, meter->held += *block = (int64_t)size);
    return block ? block + 2 : NULL;
}

static void release(void *context, void *memory) {
    ((Meter *)context)->held -= ((int64_t *)memory)[-2];
    free((int64_t *)memory - 2);
}

static rst_status answer(Meter *meter, rst_error *error) {
    if (fails(meter))
        error_set(error, RST_ERROR_SYSTEM, "the disk is gone");
    return error->status;
}

static rst_status read_zeros(void *context, int64_t input, const int64_t *start,
                             const rst_tensor *box, rst_error *error) {
    Meter *meter = context;
    int64_t bytes = rst_dtype_size(box->dtype);
    for (int i = 0; i < box->rank; i++)
        bytes *= box->shape[i];
    (void)input, (void)start;
    memset(box->data, 0, (size_t)bytes);
    meter->read += bytes;
    meter->reads++;
    return answer(meter, error);
}

static rst_status spill(void *context, int64_t offset, const void *bytes, size_t size,
                        rst_error *error) {
    (void)offset, (void)bytes, (void)size;
    return answer(context, error);
}

static rst_status unspill(void *context, int64_t offset, void *bytes, size_t size,
                          rst_error *error) {
    return spill(context, offset, memset(bytes, 0, size), size, error);
}

/* Streams an expression over bytes. Returns the size of the temporary store, or -1 on failure. */
static int64_t measure(Meter *meter, const char *text, rst_dims shape, int64_t memory, bool runs,
                       rst_error *error) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT8, shape);
    rst_results results = rst_parse(graph, text);
    rst_options planning = RST_OPTIONS_INIT;
    planning.allocator = &(rst_allocator){allocate, release, meter};
    rst_plan *plan = rst_plan_new(results.values, results.count, &planning, error);
    rst_stream_options options = {sizeof options, memory, read_zeros, spill, unspill,
                                  meter,          NULL,   NULL,       0};
    rst_stream *stream = plan ? rst_stream_new(plan, &options, error) : NULL;
    int64_t store = rst_stream_get(stream, RST_STREAM_SPILL_BYTES);
    for (rst_piece piece; stream && runs && rst_stream_next(stream, &piece, error);)
        continue;
    rst_stream_free(stream);
    rst_plan_free(plan);
    rst_graph_free(graph);
    assert_int_equal(meter->held, 0);
    return error->status ? -1 : store;
}

TEST(inputs_are_read_about_once_within_the_memory) {
    enum { ROWS = 1500, COLUMNS = 6000, MEMORY = 1 << 20, PLANS = 200 << 10 };
    static const struct {
        const char *text;
        double most_read; /* as a share of the input */
    } jobs[] = {
        {"x.T", 1},
        {"x[::-1, ::-1].astype('float16')", 1},
        {"roll(x, (700, 3001), (0, 1))", 1.01},
        {"unstack(x.reshape(-1, 3), axis=1)", 1.05},
        {"concatenate([x[:10], x[-10:]])", 0.014},
        {"pad(x, 50, 'wrap')", 1.2},
        {"x.T.reshape(1500, -1).T", 4}, /* which costs less than runs of a few bytes */
        {"x.reshape(-1).reshape(3000, 3000).T", 1.5},
        {"x.view('int32').T", 1.01},
        {"x.T.ravel().astype('int16')", 1},
        {"x[[1400, 3, 900, 5, 1499, 0, 700, 20, 1000, 2, 800]]", 0.008},
    };
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        Meter meter = {0};
        rst_error error;
        if (measure(&meter, jobs[i].text, RST_DIMS(ROWS, COLUMNS), MEMORY, true, &error) < 0 ||
            (double)meter.read > jobs[i].most_read * ROWS * COLUMNS ||
            meter.most_held > MEMORY + PLANS)
            fail_msg("%s: read %" PRId64 ", held %" PRId64 "; %s", jobs[i].text, meter.read,
                     meter.most_held, error.message);
    }
}

/* The number of reads stands for the time. */
TEST(chains_with_several_shapes_are_cut) {
    enum { ROWS = 3000, COLUMNS = 6001, MEMORY = 1 << 19, PLANS = 200 << 10 };
    static const struct {
        const char *text;
        double most_read, most_stored; /* as shares of the input */
    } jobs[] = {
        {"x.T.ravel()[7:]", 1, 2},
        {"x.T.ravel()[6000000:9000000]", 0.2, 0.4},
        {"roll(x.T, 5).T", 1, 2},
        {"concatenate([x.T.ravel(), x[::-1].T.ravel()])", 2, 3},
        {"roll(take(roll(x.reshape(30, 100, -1), 99), arange(100) * 37 % 100, 1), 23)", 1.1, 2},
    };
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        Meter meter = {0};
        rst_error error;
        int64_t stored =
            measure(&meter, jobs[i].text, RST_DIMS(ROWS, COLUMNS), MEMORY, true, &error);
        if (stored < 0 || (double)stored > jobs[i].most_stored * ROWS * COLUMNS ||
            (double)meter.read > jobs[i].most_read * ROWS * COLUMNS || meter.reads > 500 ||
            meter.most_held > MEMORY + PLANS)
            fail_msg("%s: stored %" PRId64 ", read %" PRId64 " in %" PRId64 ", held %" PRId64
                     "; %s",
                     jobs[i].text, stored, meter.read, meter.reads, meter.most_held, error.message);
    }
}

TEST(a_second_pass_is_for_short_runs_only) {
    const int64_t side = 1 << 20, memory = 256 << 20;
    Meter meter = {0};
    rst_error error;
    assert_int_equal(measure(&meter, "x[::-1]", RST_DIMS(side, side), memory, false, &error), 0);
    assert_int_equal(measure(&meter, "x.T", RST_DIMS(side * side, 3), memory, false, &error), 0);
    assert_int_equal(measure(&meter, "x.T", RST_DIMS(side, side), 64 * memory, false, &error), 0);
    assert_int_equal(measure(&meter, "x.T", RST_DIMS(side, side), memory / 4, false, &error),
                     side * side);
    assert_int_equal(meter.reads, 0);
}

static void fail_in_turn(const char *text, int64_t side, int64_t memory) {
    int refusals = 0;
    rst_error error;
    for (int64_t countdown = 1;; countdown += 1 + countdown / 50) {
        Meter meter = {.countdown = countdown};
        int64_t store = measure(&meter, text, RST_DIMS(side, side), memory, true, &error);
        if (meter.countdown) {
            assert_true(store > 0 && refusals > 0);
            break;
        }
        refusals += error.status == RST_ERROR_SYSTEM;
        assert_error(error, error.status == RST_ERROR_SYSTEM ? RST_ERROR_SYSTEM : RST_ERROR_MEMORY,
                     error.status == RST_ERROR_SYSTEM ? "the disk is gone" : "out of memory");
    }
}

TEST(each_allocation_and_each_call_may_fail) {
    fail_in_turn("x.T, x[x[0, :3]]", 300, 20000);
    fail_in_turn("x.T.ravel()[7:], x.T[x[0, :3]]", 600, 1 << 16);
}

TEST(wrong_calls_are_refused) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", RST_UINT8, RST_DIMS(4));
    rst_error error;
    rst_plan *plan = rst_plan_new(&x, 1, NULL, &error);
    rst_stream_options options = RST_STREAM_OPTIONS_INIT;
    assert_null(rst_stream_new(NULL, &options, &error));
    assert_error(error, RST_ERROR_VALUE, "the plan is NULL");
    assert_null(rst_stream_new(plan, NULL, &error));
    assert_error(error, RST_ERROR_VALUE, "need `read`");
    options.read = read_zeros;
    options.input_chunks = (const int64_t *[]){(int64_t[]){0}};
    assert_null(rst_stream_new(plan, &options, &error));
    assert_error(error, RST_ERROR_VALUE, "chunks of shape (0,)");
    options.memory = -1;
    assert_null(rst_stream_new(plan, &options, &error));
    assert_error(error, RST_ERROR_VALUE, "memory is -1");
    assert_false(rst_stream_next(NULL, NULL, &error));
    assert_error(error, RST_ERROR_VALUE, "NULL");
    rst_plan_free(plan);
    rst_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_match_the_reference),
        cmocka_unit_test(inputs_are_read_about_once_within_the_memory),
        cmocka_unit_test(chains_with_several_shapes_are_cut),
        cmocka_unit_test(a_second_pass_is_for_short_runs_only),
        cmocka_unit_test(each_allocation_and_each_call_may_fail),
        cmocka_unit_test(wrong_calls_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
