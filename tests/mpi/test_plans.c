/* On three ranks: what is sent, and what every rank is told when one goes wrong. */
#include "ranks.h"

enum { ROWS = 12, COLUMNS = 30 };

/* Rows of x to rows of an expression. A test changes what it likes before it plans. */
typedef struct {
    rst_graph *graph;
    rst_value y;
    int64_t start[2][2], stop[2][2];
    rst_mpi_box boxes[2];
    rst_mpi_options options;
} SlabJob;

static rst_error error;
static SlabJob job;

static void job_init(const char *text, int64_t rows) {
    job = (SlabJob){.graph = rst_graph_new(NULL), .options = RST_MPI_OPTIONS_INIT};
    rst_value x = rst_input(job.graph, "x", RST_FLOAT32, RST_DIMS(rows, COLUMNS));
    job.y = *rst_parse(job.graph, text).values;
    for (int i = 0; i < 2; i++) {
        rst_tensor global = rst_value_tensor(i ? job.y : x);
        rst_mpi_slab((rst_dims){global.shape, global.rank}, 0, ranks, rank, job.start[i],
                     job.stop[i], NULL);
        job.boxes[i] = (rst_mpi_box){job.start[i], job.stop[i], NULL};
    }
}

static rst_mpi_plan *job_plan(void) {
    rst_mpi_plan *plan =
        rst_mpi_plan_new(MPI_COMM_WORLD, &job.y, 1, job.boxes, job.boxes + 1, &job.options, &error);
    rst_graph_free(job.graph);
    return plan;
}

static void assert_refused(rst_status status, const char *text) {
    assert_null(job_plan());
    assert_all_were_told(&error, status, text);
}

TEST(ranks_must_agree) {
    job_init("x.T", ROWS + (rank == 2));
    assert_refused(RST_ERROR_VALUE, "rank 2: mpi: the ranks disagree on inputs: it has float32 "
                                    "(13, 30), and rank 0 has float32 (12, 30)");
    job_init(rank ? "x.T" : "x.T.astype('f2')", ROWS);
    assert_refused(RST_ERROR_VALUE, "rank 1: mpi: the ranks disagree on outputs");
    job_init(rank == 1 ? "x[::-1].T" : "x.T", ROWS);
    assert_refused(RST_ERROR_VALUE, "rank 1: mpi: the ranks disagree: its operations differ");
    job_init(rank ? "pad(x, 1, constant_values=2)" : "pad(x, 1)", ROWS);
    assert_refused(RST_ERROR_VALUE, "its operations differ");
    job_init(rank ? "x.T * 2" : "x.T * 3", ROWS);
    assert_refused(RST_ERROR_VALUE, "its operations differ");
    job_init(rank ? "x[[1, 7, 2, 9, 3, 3, 8, 0, 11, 4]]" : "x[[1, 7, 2, 9, 3, 3, 8, 0, 11, 5]]",
             ROWS);
    assert_refused(RST_ERROR_VALUE, "its operations differ");
    job_init("x.T", ROWS);
    job.options.buffer_bytes = rank ? 1000 : 0;
    assert_refused(RST_ERROR_VALUE, "on buffer_bytes: it has 1000, and rank 0 has 67108864");
}

TEST(nodes_that_no_output_needs_may_differ) {
    job_init(rank ? "x" : "x.T * 2", ROWS);
    job.y = *rst_parse(job.graph, "x * 3").values;
    for (int i = 0; i < 2; i++)
        job.boxes[i] = (rst_mpi_box){job.start[0], job.stop[0], NULL};
    rst_mpi_plan *plan = job_plan();
    assert_error(error, RST_OK, "");
    rst_mpi_plan_free(plan);
}

TEST(boxes_must_cover_and_fit) {
    job_init("x.T", ROWS);
    job.stop[0][1] -= rank == 1;
    assert_refused(RST_ERROR_VALUE, "a hole in input 0, of shape (12, 30): no rank has the "
                                    "elements from (4, 29) up to (8, 30)");
    job_init("x.T", ROWS);
    job.boxes[1] = rank ? job.boxes[1] : (rst_mpi_box){0};
    assert_refused(RST_ERROR_VALUE, "a hole in output 0");
    job_init("x.T", ROWS);
    job.stop[1][0] += rank == 2;
    assert_refused(RST_ERROR_INDEX, "rank 2: mpi: 20:31 is no range of axis 0 of output 0");
    job_init("x.T", ROWS);
    job.boxes[1].strides = rank == 1 ? (const int64_t[]){4, 4} : NULL;
    assert_refused(RST_ERROR_VALUE, "rank 1: mpi: in the box of output 0");
}

TEST(one_ranks_mistake_is_everyones_error) {
    job_init(rank == 1 ? "flip(x, 5)" : "x.T", ROWS);
    assert_refused(RST_ERROR_AXIS, "rank 1: ");
    job_init("x.T", ROWS);
    job.y = rank == 2 ? NULL : job.y;
    assert_refused(RST_ERROR_VALUE, "rank 2: mpi: output 0 is NULL");
    job_init("x.T", ROWS);
    job.options.size = rank ? job.options.size : 0;
    assert_refused(RST_ERROR_VALUE, "RST_MPI_OPTIONS_INIT");
    job_init("x.T", ROWS);
    job.options.threads = -rank;
    assert_refused(RST_ERROR_VALUE, "rank 1: mpi: threads is -1");
    assert_null(rst_mpi_plan_new(MPI_COMM_NULL, NULL, 0, NULL, NULL, NULL, &error));
    assert_error(error, RST_ERROR_VALUE, "MPI_COMM_NULL");
}

TEST(indices_from_an_input_are_refused) {
    job_init("x[x[:, 0].astype('i4')]", ROWS);
    assert_refused(RST_ERROR_UNSUPPORTED, "those of shape (12,) come from an input");
}

TEST(a_wrong_run_writes_nothing_anywhere) {
    float from[ROWS * COLUMNS] = {1}, to[ROWS * COLUMNS] = {0};
    job_init("x.T", ROWS);
    rst_mpi_plan *plan = job_plan();
    rst_tensor input = rst_mpi_plan_input(plan, 0), output = rst_mpi_plan_output(plan, 0);
    input.data = from;
    output.data = rank == 1 ? NULL : to;
    rst_mpi_plan_run(plan, &input, &output, &error);
    assert_all_were_told(&error, RST_ERROR_VALUE, "rank 1: mpi: output 0 has no data");
    output.data = rank == 2 ? from + 1 : to;
    rst_mpi_plan_run(plan, &input, &output, &error);
    assert_all_were_told(&error, RST_ERROR_VALUE, "rank 2: mpi: output 0 overlaps input 0");
    output.data = to;
    rst_mpi_plan_run(plan, rank == 2 ? &output : &input, &output, &error);
    assert_all_were_told(&error, RST_ERROR_VALUE,
                         "input 0 has another layout; the plan is for float32 (4, 30)");
    assert_true(*to == 0);
    assert_int_equal(rst_mpi_plan_run(plan, &input, &output, &error), RST_OK);
    assert_true(*to == (rank ? 0 : *from));
    rst_mpi_plan_free(plan);
}

static struct { int calls, failing_call, alive; } heap;

static void *allocate(void *context, size_t size) {
    (void)context;
    if (++heap.calls == heap.failing_call)
        return NULL;
    heap.alive++;
    return malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    heap.alive--;
    free(memory);
}

static void fail_each_allocation(const char *text) {
    rst_mpi_plan *plan = NULL;
    int call = 0;
    while (!plan) {
        heap.calls = 0;
        call++;
        heap.failing_call = rank == 1 ? call : 0;
        job_init(text, ROWS);
        job.boxes[0].strides = (const int64_t[]){4, 40};
        job.options.allocator = &(rst_allocator){allocate, release, NULL};
        if (!(plan = job_plan()))
            assert_all_were_told(&error, RST_ERROR_MEMORY, "rank 1: ");
        rst_mpi_plan_free(plan);
        assert_int_equal(heap.alive, 0);
    }
    assert_true(call > 3);
}

TEST(any_allocation_may_fail_on_one_rank) {
    fail_each_allocation("pad(roll(x, 5, 0), 2).T.astype('f2')");
    fail_each_allocation("(x + flip(x, 0)).view('u1')");
}

static void assert_sends(const char *text, int64_t bytes, int64_t messages) {
    job_init(text, ROWS);
    rst_mpi_plan *plan = job_plan();
    int64_t counts[4];
    for (int i = 0; i < 4; i++)
        counts[i] = rst_mpi_plan_get(plan, (rst_mpi_count)i);
    MPI_Allreduce(MPI_IN_PLACE, counts, 4, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_memory_equal(counts, ((int64_t[]){bytes, bytes, messages, messages}), sizeof counts);
    assert_int_equal(rst_mpi_plan_get(plan, (rst_mpi_count)99), -1);
    rst_mpi_plan_free(plan);
}

TEST(only_what_must_travel_does_and_in_its_narrowest_type) {
    const int64_t moving = (int64_t)ROWS * COLUMNS * 2 / 3;
    assert_sends("flip(x, 1)", 0, 0);
    assert_sends("x.T", moving * 4, 6);
    assert_sends("roll(x, 1, 0).T", moving * 4, 6);
    assert_sends("x.T.astype('bfloat16')", moving * 2, 6);
    assert_sends("x.astype('f8').T", moving * 4, 6);
    assert_sends("x.astype('u1').T.astype('f8')", moving, 6);
    assert_sends("(x.T * 0.5 + 1).astype('f2')", moving * 2, 6);
    assert_sends("x.astype('f2').T.astype('f8') / 3", moving * 2, 6);
    assert_sends("x.reshape(-1, 20)", 0, 0);
    assert_sends("x + flip(x, 1)", 0, 0);
    assert_sends("x[0] * array([[1], [2], [3], [4], [5], [6]], 'f4')", (int64_t)2 * COLUMNS * 4, 2);
    assert_sends("broadcast_to(x[0], (999, 30))", (int64_t)2 * COLUMNS * 4, 2);
}

/* Rank 0 repeats one row, so only the receiver needs the memory. */
TEST(over_2_gib_pass_between_two_ranks) {
    enum { WIDTH = 1 << 20, HEIGHT = 2050 };
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", RST_UINT8, RST_DIMS(HEIGHT, WIDTH));
    const int64_t start[] = {0, 0}, stop[] = {HEIGHT, WIDTH}, strides[] = {1, 1};
    rst_mpi_box held = {start, rank == 0 ? stop : start, strides},
                wanted = {start, rank == 1 ? stop : start, NULL};
    rst_mpi_plan *plan = rst_mpi_plan_new(MPI_COMM_WORLD, &x, 1, &held, &wanted, NULL, &error);
    rst_graph_free(graph);
    static uint8_t from[WIDTH + HEIGHT];
    for (int i = 0; i < COUNT_OF(from); i++)
        from[i] = (uint8_t)(i % 251);
    rst_tensor input = rst_mpi_plan_input(plan, 0), output = rst_mpi_plan_output(plan, 0);
    uint8_t *to = malloc(rank == 1 ? (size_t)HEIGHT * WIDTH : 1);
    input.data = from;
    output.data = to;
    assert_int_equal(rst_mpi_plan_run(plan, &input, &output, &error), RST_OK);
    assert_true(rst_mpi_plan_get(plan, RST_MPI_BUFFER_BYTES) <= 64 << 20);
    assert_true(rank != 1 || rst_mpi_plan_get(plan, RST_MPI_BYTES_RECEIVED) > INT32_MAX);
    for (size_t row = 0; rank == 1 && row < HEIGHT; row++)
        assert_true(memcmp(to + row * WIDTH, from + row, WIDTH) == 0);
    free(to);
    rst_mpi_plan_free(plan);
}

static void assert_box(const int64_t *box, rst_dims expected) {
    assert_error(error, RST_OK, "");
    assert_memory_equal(box, expected.values, expected.count * sizeof *box);
}

TEST(the_helpers_divide_as_they_say) {
    int64_t box[6];
    rst_mpi_slab(RST_DIMS(4, 10, 2), -2, 4, 1, box, box + 3, &error);
    assert_box(box, RST_DIMS(0, 3, 0, 4, 6, 2));
    rst_mpi_slab(RST_DIMS(2), 0, 4, 3, box, box + 1, &error);
    assert_box(box, RST_DIMS(2, 2));
    rst_mpi_pencil(RST_DIMS(6, 5, 9), 2, 0, 6, 3, box, box + 3, &error);
    assert_box(box, RST_DIMS(3, 0, 3, 6, 5, 6));
    rst_mpi_block(RST_DIMS(6, 5), RST_DIMS(3, 2), 5, box, box + 2, &error);
    assert_box(box, RST_DIMS(4, 3, 6, 5));
    rst_mpi_block(RST_DIMS(6, 5), RST_DIMS(3, 2), 6, box, box + 2, &error);
    assert_box(box, RST_DIMS(0, 0, 0, 0));

    rst_mpi_slab(RST_DIMS(4), 1, 2, 0, box, box, &error);
    assert_error(error, RST_ERROR_AXIS, "slab: shape (4,) has no axis 1");
    rst_mpi_slab(RST_DIMS(4), 0, 2, 2, box, box, &error);
    assert_error(error, RST_ERROR_VALUE, "no rank 2 among 2");
    rst_mpi_pencil(RST_DIMS(4, 4), 1, -1, 2, 0, box, box, &error);
    assert_error(error, RST_ERROR_VALUE, "axis 1 is named twice");
    rst_mpi_block(RST_DIMS(4, 4), RST_DIMS(2, 0), 0, box, box, &error);
    assert_error(error, RST_ERROR_VALUE, "grid (2, 0) has a count below 1");
}

int main(void) {
    if (rst_mpi_plan_new(MPI_COMM_WORLD, NULL, 0, NULL, NULL, NULL, &error) ||
        !strstr(error.message, "MPI is not initialized"))
        return 1;
    start_mpi(MPI_THREAD_SINGLE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_must_agree),
        cmocka_unit_test(nodes_that_no_output_needs_may_differ),
        cmocka_unit_test(boxes_must_cover_and_fit),
        cmocka_unit_test(one_ranks_mistake_is_everyones_error),
        cmocka_unit_test(indices_from_an_input_are_refused),
        cmocka_unit_test(a_wrong_run_writes_nothing_anywhere),
        cmocka_unit_test(any_allocation_may_fail_on_one_rank),
        cmocka_unit_test(only_what_must_travel_does_and_in_its_narrowest_type),
        cmocka_unit_test(over_2_gib_pass_between_two_ranks),
        cmocka_unit_test(the_helpers_divide_as_they_say),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failures;
}
