/* Outputs that take the place of their input, against the reference with its temporary. */
#include <stdio.h>
#include <stdlib.h>

#include "api/plan.h"
#include "cpu/in_place/in_place.h"
#include "support/coverage.h"
#include "support/trial.h"

enum { MAX_AXES = 5 };

/* ---- Random chains ---- */

static int phases_seen[PHASE_KINDS], steps_seen, temporaries_seen;

static rst_value random_move(rst_value x) {
    int64_t axes[MAX_AXES], axis = random_in(0, x->rank - 1), extent = x->shape[axis];
    random_permutation(axes, x->rank);
    switch (random_in(0, 7)) {
    case 0:
        return rst_flip(x, (rst_dims){axes, random_in(1, x->rank)});
    case 1:
        return rst_roll(x, RST_DIMS(PICK(1, -1, random_in(0, extent))), RST_DIMS(axis));
    case 2:
        return rst_reshape(x, one_in(2) ? RST_DIMS(-1, extent) : RST_DIMS(extent, 1, -1));
    case 3:
        return dtype_family(x->dtype) == FAMILY_COMPLEX || one_in(2)
                   ? rst_astype(random_element_step(x), x->dtype)
                   : rst_astype(random_step_between(x, one_in(4) ? rst_flip(x, RST_DIMS(axis))
                                                                 : random_element_step(x)),
                                x->dtype);
    case 4: /* near misses: a part, and parts that overlap */
        if (one_in(4))
            return rst_concat(x->graph,
                              (rst_value[]){rst_slice(x, axis, 1, extent, 1),
                                            rst_slice(x, axis, PICK(0, extent > 1), extent, 99)},
                              2, axis);
        return one_in(4) && extent > 1 ? rst_slice(x, axis, 1, extent, 1) : x;
    default:
        return rst_transpose(x, (rst_dims){axes, x->rank});
    }
}

/* Axes in any order and direction, with gaps after `gap` of them. Returns the bytes that it spans.
 */
static int64_t lay_out(rst_tensor *tensor, int64_t *strides, int gap, int64_t *origin) {
    int64_t order[MAX_AXES], span = rst_dtype_size(tensor->dtype);
    random_permutation(order, tensor->rank);
    bool is_plain = !one_in(4);
    *origin = 0;
    for (int i = 0; i < tensor->rank; i++) {
        int64_t axis = is_plain ? tensor->rank - 1 - i : order[i];
        span += i == gap ? 3 : 0;
        strides[axis] = !is_plain && one_in(3) ? -span : span;
        *origin -= min64(strides[axis] * (tensor->shape[axis] - 1), 0);
        span *= tensor->shape[axis];
    }
    tensor->strides = strides;
    return span;
}

static void count_phases(const rst_plan *plan, const rst_tensor *input, const rst_tensor *output) {
    rst_error error = {0};
    Arena arena = arena_new(NULL, &error);
    InPlacePlan found;
    bool is_in_place =
        in_place_plan(&found, (const CpuProgram *)plan->program, &plan->resources, &arena) &&
        (uint8_t *)output->data - (uint8_t *)input->data == found.origin;
    for (int i = 0; is_in_place && i < found.phases.count; i++)
        phases_seen[found.phases.items[i].kind]++;
    steps_seen += is_in_place && found.steps;
    temporaries_seen += !is_in_place;
    arena_free(&arena);
}

static void try_chain(void) {
    int rank = (int)PICK(1, 2, 2, 2, 3, 3, 4, 5);
    int64_t shape[MAX_AXES], strides[2][MAX_AXES], origins[2], room = 6000, side = random_in(2, 70);
    for (int i = 0; i < rank; room /= shape[i++])
        shape[i] = clamp64(PICK(side, side, 2, 3, random_in(1, 200)), 1, max64(room, 1));
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, NULL, random_dtype(), (rst_dims){shape, rank}), y = x;
    for (int64_t i = random_in(1, 3); i--;)
        y = random_move(y);

    rst_tensor input = rst_value_tensor(x), output = rst_value_tensor(y);
    bool is_alike = y->rank == rank && memcmp(y->shape, shape, rank * sizeof *shape) == 0;
    int gap = is_alike && one_in(2) ? (int)random_in(0, rank - 1) : -1;
    int64_t span = lay_out(&input, strides[0], gap, &origins[0]);
    if (gap >= 0) {
        output.strides = strides[0];
        origins[1] = origins[0];
    } else {
        span = max64(span, lay_out(&output, strides[1], -1, &origins[1]));
    }
    origins[1] += one_in(20);

    Guarded memory[2] = {guarded_new(span + 1)};
    memory[1] = guarded_clone(memory);
    pretend_anything();
    machine_get(NULL)->in_place_bytes = 0;
    char explanation[4096];
    for (int i = 0; i < 2; i++) {
        rst_options options = RST_OPTIONS_INIT;
        options.backend = i ? "cpu" : "reference";
        options.threads = PICK(1, 3);
        options.inputs = &input;
        options.outputs = &output;
        input.data = memory[i].data + origins[0];
        output.data = memory[i].data + origins[1];
        rst_plan *plan = rst_plan_new(&y, 1, &options, NULL);
        assert_int_equal(run_whole(plan, &input, &output, RST_MAY_OVERLAP, NULL), RST_OK);
        rst_plan_explain(plan, explanation, sizeof explanation);
        if (i)
            count_phases(plan, &input, &output);
        rst_plan_free(plan);
    }
    assert_same_area(&memory[1], &memory[0], explanation);
    stop_pretending();
    guarded_free(&memory[0]);
    guarded_free(&memory[1]);
    rst_graph_free(graph);
}

TEST(random_chains_match_the_reference) {
    for_seeds(4000, try_chain);
    for (int kind = 0; kind < PHASE_KINDS; kind++)
        assert_true(phases_seen[kind]);
    assert_true(steps_seen && temporaries_seen);
}

/* ---- Memory ---- */

static struct { int64_t bytes, calls_left; } heap;

static void *allocate(void *context, size_t size) {
    (void)context;
    heap.bytes += (int64_t)size;
    return heap.calls_left-- ? malloc(size) : NULL;
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

/* Each allocation fails in turn, and must leave the tensor as it was. */
static void check_memory(const char *text, rst_dims shape, bool needs_temporary) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_INT32, shape);
    rst_options options = RST_OPTIONS_INIT;
    options.allocator = &(rst_allocator){allocate, release, NULL};
    options.threads = 4;
    heap.calls_left = -1;
    rst_plan *plan = rst_plan_new(rst_parse(graph, text).values, 1, &options, NULL);
    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    int64_t bytes = 4 * graph->inputs[0]->elements;
    Guarded given = guarded_new(bytes), expected = guarded_clone(&given),
            data = guarded_clone(&given);
    input.data = given.data;
    output.data = expected.data;
    assert_int_equal(rst_plan_run(plan, &input, &output, NULL), RST_OK);

    input.data = output.data = data.data;
    for (int64_t calls = 0;; calls++) {
        heap.bytes = 0;
        heap.calls_left = calls;
        rst_status status = rst_plan_run(plan, &input, &output, NULL);
        assert_same_area(&data, status == RST_OK ? &expected : &given, text);
        if (status == RST_OK)
            break;
        assert_int_equal(status, RST_ERROR_MEMORY);
    }
    if (needs_temporary ? heap.bytes < bytes : heap.bytes >= bytes / 10)
        fail_msg("%s took %d bytes for %d", text, (int)heap.bytes, (int)bytes);
    char explanation[4096];
    heap.calls_left = -1;
    rst_plan_explain(plan, explanation, sizeof explanation);
    assert_int_equal(strstr(explanation, "in place: takes a temporary of") != NULL,
                     needs_temporary);
    Guarded *all[] = {&given, &expected, &data};
    for (int i = 0; i < COUNT_OF(all); i++)
        guarded_free(all[i]);
    rst_plan_free(plan);
    rst_graph_free(graph);
}

TEST(under_a_tenth_is_allocated_and_all_before_the_first_write) {
    static const char *const texts[] = {
        "x.mT",    "x.astype('float32') / 3",   "x.byteswap()",
        "flip(x)", "roll(x, (7, 301), (1, 2))", "rot90(x, 1, (1, 2)) + 1"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        check_memory(texts[i], RST_DIMS(1, 513, 513), false);
        check_memory(texts[i], RST_DIMS(1, 1009, 601), false);
        check_memory(texts[i], RST_DIMS(3, 5, 40009), false);
    }
    check_memory("x * x + (x >> 3)", RST_DIMS(1009, 601), false);
    check_memory("assign(x, s_[5:, ::2], 7)", RST_DIMS(1009, 601), false);
    check_memory("x + x.T", RST_DIMS(513, 513), true);
    check_memory("x.T", RST_DIMS(1024, 3072), false);
    check_memory("x.T", RST_DIMS(2060, 1030), false);
    check_memory("x.T.reshape(1000, 1001)[::-1] * 2", RST_DIMS(1000, 1001), false);
    check_memory("x[:, [2, 0, 0, 4, 1, 7, 7, 3, 9, 0, 5]]", RST_DIMS(30000, 11), true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_chains_match_the_reference),
        cmocka_unit_test(under_a_tenth_is_allocated_and_all_before_the_first_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
