/* The caller's allocator: what is asked of it, and what happens when it says no. */
#include <stdlib.h>

#include "api/execute.h"
#include "api/options.h"
#include "support/coverage.h"
#include "support/trial.h"

static struct { int calls, failing_call, alive; } heap;

static void *allocate(void *context, size_t size) {
    assert_ptr_equal(context, &heap);
    if (++heap.calls == heap.failing_call)
        return NULL;
    heap.alive++;
    return malloc(size);
}

static void release(void *context, void *memory) {
    assert_ptr_equal(context, &heap);
    heap.alive--;
    free(memory);
}

static const rst_allocator allocator = {allocate, release, &heap};

enum { ROWS = 200, COLUMNS = 201, MAX_OUTPUTS = 40 };
static uint16_t from[ROWS * COLUMNS], to[ROWS * COLUMNS];

/* The outputs lie one after the other in `to`, which is also the input if `in_place`. */
static rst_status run_text(const char *text, bool in_place, bool window, rst_error *error) {
    rst_graph *graph = rst_graph_new(&allocator);
    rst_input(graph, "x", RST_UINT16, RST_DIMS(ROWS, COLUMNS));
    rst_results results = rst_parse(graph, text);
    rst_plan *plan = rst_plan_new(results.values, results.count, NULL, error);
    rst_graph_free(graph);
    if (!plan)
        return error->status;
    rst_tensor input = rst_plan_input(plan, 0), outputs[MAX_OUTPUTS] = {{0}};
    input.data = in_place ? to : from;
    int64_t count = rst_plan_output_count(plan);
    for (int i = 0; i < count; i++) {
        outputs[i] = rst_plan_output(plan, i);
        outputs[i].data = to + i * (COUNT_OF(to) / count);
    }
    if (window)
        rst_plan_run_window(plan, &input, 0, outputs, (int64_t[]){1, 1}, outputs->shape, error);
    else
        rst_plan_run(plan, &input, outputs, error);
    rst_plan_free(plan);
    return error->status;
}

static void fail_each_allocation(const char *text, bool in_place, bool window) {
    random_bytes((uint8_t *)from, sizeof from);
    memcpy(to, from, sizeof to);
    rst_error error;
    for (heap.failing_call = 1;; heap.failing_call++) {
        heap.calls = 0;
        rst_status status = run_text(text, in_place, window, &error);
        assert_int_equal(heap.alive, 0);
        if (heap.calls < heap.failing_call)
            break;
        assert_int_equal(status, RST_ERROR_MEMORY);
        assert_error(error, RST_ERROR_MEMORY, "out of memory");
        assert_memory_equal(to, from, sizeof to);
    }
    assert_error(error, RST_OK, "");
    assert_memory_not_equal(to, from, sizeof to);
    assert_true(heap.failing_call > 3);
    heap.failing_call = 0;
}

TEST(any_allocation_may_fail) {
    static const char *const texts[] = {
        "x.T",
        "x.T.reshape(200, 201).T",
        "concatenate(split(x, 67, 1)[::-1], 1)",
        "flip(x.reshape(-1, 3), 1)",
        "split(x[::-1], 40)",
        "x.reshape(5, 4, 10, 67, 3).transpose(3, 0, 4, 2, 1)[:, :, ::-1].reshape(200, 201)",
        "(pad(x[1:], ((1, 0), (0, 0))).T.astype('f4') * array([2.5] * 200, 'f4')).astype('u2')",
        "x[clip(x[:, 0], 0, 199)]",
        "rearrange(x, '(a b) c -> (b a) c', a=2).view('u1')[::-1].view('u2')",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        fail_each_allocation(texts[i], false, false);
        fail_each_allocation(texts[i], true, false);
        fail_each_allocation(texts[i], false, true);
    }
}

static void try_copy(void) {
    int64_t shape[32], strides[32], axes[32], permuted[32], rank = random_in(0, 32),
                                                            room = COUNT_OF(to);
    for (int i = 0; i < rank; room /= shape[i++]) {
        shape[i] = min64(PICK(1, 2, 2, 2, 3, 20), room);
        strides[i] = random_in(0, 500 / shape[i]) * 2;
    }
    random_permutation(axes, (int)rank);
    for (int i = 0; i < rank; i++)
        permuted[i] = shape[axes[i]];
    rst_tensor src = {from, RST_UINT16, (int)rank, 0, shape, strides, 0};
    rst_tensor dst = {to, RST_UINT16, (int)rank, 0, permuted, NULL, 0};
    rst_options options = RST_OPTIONS_INIT;
    options.allocator = &allocator;
    heap.calls = 0;
    assert_int_equal(rst_copy(&dst, &src, axes, &options, NULL), RST_OK);
    assert_int_equal(heap.calls, 0);

    int64_t flat = 0, offset = 0;
    for (int i = 0; i < rank; i++) {
        int64_t index = random_in(0, permuted[i] - 1);
        flat = flat * permuted[i] + index;
        offset += index * strides[axes[i]];
    }
    assert_int_equal(to[flat], from[offset / 2]);
}

/* Large enough for the longest tables. */
static void try_dense_copy(void) {
    enum { BYTES = 2 << 20 };
    static uint8_t large[2][BYTES];
    int64_t shape[32], axes[32], permuted[32], size = PICK(1, 1, 2, 3, 4, 8),
                                               longest = PICK(2, 3, 8, 40, 600);
    int rank = 0;
    for (int64_t room = BYTES / size; rank < 32 && (room > 1 || one_in(2)); room /= shape[rank++])
        shape[rank] = min64(random_in(1, longest), room);
    random_permutation(axes, rank);
    for (int i = 0; i < rank; i++)
        permuted[i] = shape[axes[i]];
    rst_tensor src = {large[0], RST_OPAQUE(size, 0), rank, 0, shape, NULL, 0};
    rst_tensor dst = {large[1], src.dtype, rank, 0, permuted, NULL, 0};
    rst_options options = RST_OPTIONS_INIT;
    options.allocator = &allocator;
    options.threads = 1;
    heap.calls = 0;
    assert_int_equal(rst_copy(&dst, &src, axes, &options, NULL), RST_OK);
    assert_int_equal(heap.calls, 0);
}

/* Too large to run, so it is only planned, in the memory that rst_copy has. */
static void plan_huge_copy(void) {
    int64_t shape[32], strides[32], order[32], size = PICK(1, 1, 2, 4, 8);
    int rank = (int)random_in(8, 32);
    for (int64_t i = 0, room = INT64_C(1) << random_in(20, 40); i < rank; room /= shape[i++])
        shape[i] = min64(PICK(2, 3, 4, 4, random_in(2, 21), random_in(2, 700)), room);
    random_permutation(order, rank);
    for (int64_t i = 0, stride = size; i < rank; stride *= shape[order[i++]] + one_in(16))
        strides[order[i]] = one_in(8) ? -stride : stride;

    rst_error error;
    Settings settings;
    CopySeed seed;
    Arena arena = arena_new(&allocator, &error);
    arena_seed(&arena, seed, sizeof seed - 2 * sizeof shape); /* less what its axes take */
    rst_tensor src = {NULL, RST_OPAQUE(size, 0), rank, 0, shape, strides, 0}, dst = src;
    dst.strides = NULL;
    Layout layouts[2];
    heap.calls = 0;
    assert_true(
        settings_init(&settings, NULL, NULL, &error) &&
        layout_init(&layouts[0], &dst, "dst", &arena) &&
        layout_init(&layouts[1], &src, "src", &arena) &&
        prepare_copy(settings.backend, &settings.resources, &layouts[0], &layouts[1], &arena));
    assert_int_equal(heap.calls, 0);
}

TEST(a_copy_allocates_nothing) {
    for_seeds(20000, plan_huge_copy);
    random_bytes((uint8_t *)from, sizeof from);
    for_seeds(2000, try_copy);
    for_seeds(200, try_dense_copy);
    pretend_large();
    for_seeds(400, try_dense_copy);
    stop_pretending();
}

TEST(only_a_staged_run_allocates) {
    const char *texts[] = {"flip(x, 0).T", "x.T.reshape(200, 201).T"};
    for (int staged = 0; staged < 2; staged++) {
        rst_graph *graph = rst_graph_new(&allocator);
        rst_input(graph, "x", RST_UINT16, RST_DIMS(ROWS, COLUMNS));
        rst_plan *plan = rst_plan_new(rst_parse(graph, texts[staged]).values, 1, NULL, NULL);
        rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
        input.data = from;
        output.data = to;
        heap.calls = 0;
        assert_int_equal(rst_plan_run(plan, &input, &output, NULL), RST_OK);
        assert_int_equal(heap.calls, staged);
        assert_int_equal(rst_plan_scratch_size(plan), staged * sizeof to);
        rst_plan_free(plan);
        rst_graph_free(graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_copy_allocates_nothing),
        cmocka_unit_test(only_a_staged_run_allocates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
