/* Indices that arrive with a run: where they are read from, and what wrong ones do. */
#include <stdlib.h>

#include "base/numbers/element.h"
#include "graph/graph.h"
#include "support/coverage.h"

static const rst_dtype index_types[] = {RST_BOOL,  RST_INT8,   RST_UINT8, RST_INT16, RST_UINT16,
                                        RST_INT32, RST_UINT32, RST_INT64, RST_UINT64};

typedef struct {
    rst_graph *graph;
    rst_value result;
    rst_tensor inputs[2], output;
    Guarded table, indices;
    int64_t extent, count;
    int width;
} Lookup;

static void set_index(const Lookup *lookup, int64_t position, int64_t value) {
    memcpy(lookup->indices.data + position * lookup->width, &value, lookup->width);
}

/* A table whose rows are picked by valid indices, which are given as they are or are computed. */
static void lookup_init(Lookup *lookup, int64_t extent, rst_dtype dtype, bool may_compute) {
    int64_t size = PICK(1, 1, 2, 3, 4, 8, 12, 100), count = PICK(1, 40, random_in(500, 3000));
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, RST_UINT8, RST_DIMS(extent, size));
    rst_value indices = rst_input(graph, NULL, dtype, RST_DIMS(count));
    *lookup = (Lookup){graph,
                       NULL,
                       {rst_value_tensor(x), rst_value_tensor(indices)},
                       {0},
                       guarded_new(extent * size),
                       guarded_new(count * dtype_size(dtype)),
                       extent,
                       count,
                       (int)dtype_size(dtype)};
    indices = one_in(3) ? rst_astype(indices, RST_INT64) : indices;
    indices = may_compute && one_in(3) ? rst_flip(indices, RST_DIMS(0)) : indices;
    lookup->result = rst_take(x, indices, 0);
    lookup->output = rst_value_tensor(lookup->result);
    lookup->inputs[0].data = lookup->table.data;
    lookup->inputs[1].data = lookup->indices.data;
    int64_t least = one_in(3) ? max64(-extent, integer_least(dtype)) : 0;
    int64_t greatest =
        (int64_t)(integer_greatest(dtype) < (uint64_t)extent ? integer_greatest(dtype)
                                                             : (uint64_t)extent - 1);
    for (int64_t i = 0; i < count; i++)
        set_index(lookup, i,
                  PICK(greatest, random_in(least, greatest), random_in(least, greatest)));
}

static void lookup_free(Lookup *lookup) {
    guarded_free(&lookup->table);
    guarded_free(&lookup->indices);
    rst_graph_free(lookup->graph);
    stop_pretending();
}

static Guarded output_new(const Lookup *lookup) {
    return guarded_new(lookup->result->elements);
}

static rst_error run(Lookup *lookup, rst_options options, uint8_t *output) {
    rst_error error;
    rst_plan *plan = rst_plan_new(&lookup->result, 1, &options, &error);
    assert_non_null(plan);
    lookup->output.data = output;
    rst_plan_run(plan, lookup->inputs, &lookup->output, &error);
    rst_plan_free(plan);
    return error;
}

static int refusals;

static void try_lookup(void) {
    Lookup lookup;
    lookup_init(&lookup, PICK(2, 16, 17, 64, 127, 128, 129, 256, 257, 9000),
                index_types[random_in(0, COUNT_OF(index_types) - 1)], true);
    if (one_in(3))
        set_index(&lookup, random_in(0, lookup.count - 1),
                  PICK(lookup.extent, -lookup.extent - 1, INT64_MIN, INT64_C(1) << 32, INT32_MIN));
    Guarded before = output_new(&lookup), expected = guarded_clone(&before),
            actual = guarded_clone(&before);
    rst_options options = RST_OPTIONS_INIT;
    options.backend = "reference";
    rst_error wanted = run(&lookup, options, expected.data);
    pretend_anything();
    rst_error error = run(&lookup, (rst_options)RST_OPTIONS_INIT, actual.data);
    assert_error(error, wanted.status, wanted.status ? wanted.message : "");
    assert_same_area(&actual, error.status ? &before : &expected, "a lookup");
    refusals += error.status == RST_ERROR_INDEX;
    guarded_free(&before);
    guarded_free(&expected);
    guarded_free(&actual);
    lookup_free(&lookup);
}

TEST(results_and_errors_are_those_of_the_reference) {
    for_seeds(2000, try_lookup);
    assert_true(refusals);
}

static int changes;

/* A pool is called after the check, so it can play the thread that changes the indices. */
static void change_indices_and_run(void *context, int threads, void (*work)(void *),
                                   void *argument) {
    const Lookup *lookup = context;
    (void)threads;
    random_bytes(lookup->indices.data, lookup->count * lookup->width);
    changes++;
    work(argument);
}

static void try_changing(void) {
    Lookup lookup;
    lookup_init(&lookup, PICK(2, 16, 100, 200, 9000), index_types[random_in(1, 8)], false);
    Guarded output = output_new(&lookup);
    pretend_anything();
    machine_get(NULL)->tuning.thread_traffic = 16;
    rst_options options = RST_OPTIONS_INIT;
    options.threads = 2;
    options.pool = &(rst_pool){change_indices_and_run, &lookup};
    assert_int_equal(run(&lookup, options, output.data).status, RST_OK);
    guarded_free(&output);
    lookup_free(&lookup);
}

TEST(indices_that_change_during_a_run_stay_between_the_guards) {
    for_seeds(1000, try_changing);
    assert_true(changes);
}

TEST(indices_may_be_the_output) {
    enum { COUNT = 5000 };
    static int32_t table[COUNT], indices[COUNT];
    for (int i = 0; i < COUNT; i++) {
        table[i] = INT32_MAX - i;
        indices[i] = i * 7 % COUNT;
    }
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, RST_INT32, RST_DIMS(COUNT));
    x = rst_flip(rst_take(x, rst_input(graph, NULL, RST_INT32, RST_DIMS(COUNT)), 0), RST_DIMS(0));
    rst_plan *plan = rst_plan_new(&x, 1, NULL, NULL);
    rst_tensor inputs[] = {rst_plan_input(plan, 0), rst_plan_input(plan, 1)};
    inputs[0].data = table;
    inputs[1].data = indices;
    assert_int_equal(rst_plan_run(plan, inputs, &inputs[1], NULL), RST_OK);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(indices[COUNT - 1 - i], INT32_MAX - i * 7 % COUNT);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

static int allocations;

static void *allocate(void *context, size_t size) {
    (void)context;
    allocations++;
    return malloc(size);
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

TEST(indices_in_c_order_are_not_copied) {
    for (int i = 1; i < COUNT_OF(index_types); i++) {
        Lookup lookup;
        lookup_init(&lookup, 100, index_types[i], false);
        Guarded output = output_new(&lookup);
        rst_options options = RST_OPTIONS_INIT;
        options.allocator = &(rst_allocator){allocate, release, NULL};
        rst_plan *plan = rst_plan_new(&lookup.result, 1, &options, NULL);
        lookup.output.data = output.data;
        allocations = 0;
        assert_int_equal(rst_plan_run(plan, lookup.inputs, &lookup.output, NULL), RST_OK);
        assert_int_equal(allocations, 0);
        rst_plan_free(plan);
        guarded_free(&output);
        lookup_free(&lookup);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_and_errors_are_those_of_the_reference),
        cmocka_unit_test(indices_that_change_during_a_run_stay_between_the_guards),
        cmocka_unit_test(indices_may_be_the_output),
        cmocka_unit_test(indices_in_c_order_are_not_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
