/* Any text is refused with a message, or planned. A small plan must
 * then give the reference's bytes, unless it computes with floats. */
#include <string.h>

#include "base/numbers/dtype.h"
#include "fuzz.h"
#include "graph/graph.h"

enum { INPUTS = 5, MAX_OUTPUTS = 8, MAX_BYTES = 1 << 14, MAX_WORK = 200, LARGEST_BLOCK = 8 << 20 };

/* Text can ask for constants of any size. */
static void *allocate(void *context, size_t size) {
    (void)context;
    return size <= LARGEST_BLOCK ? malloc(size) : NULL;
}

static void release(void *context, void *memory) {
    (void)context;
    free(memory);
}

static rst_status run(rst_results results, const char *backend, const rst_tensor *inputs,
                      uint8_t (*bytes)[MAX_BYTES]) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    rst_error error;
    rst_plan *plan = rst_plan_new(results.values, results.count, &options, &error);
    char text[256];
    rst_plan_explain(plan, text, sizeof text);
    rst_tensor outputs[MAX_OUTPUTS];
    for (int i = 0; plan && bytes && i < results.count; i++) {
        outputs[i] = rst_plan_output(plan, i);
        outputs[i].data = memset(bytes[i], 0, MAX_BYTES);
    }
    if (plan && bytes)
        rst_plan_run(plan, inputs, outputs, &error);
    REQUIRE(!error.status == !error.message[0]);
    rst_plan_free(plan);
    return error.status;
}

/* A NaN that such a step handles may have any payload. */
static bool computes_floats(rst_results results, const rst_graph *graph) {
    const Node **reached = calloc(graph->node_count, sizeof(const Node *));
    bool found = false;
    for (int i = 0; i < results.count; i++)
        reached[results.values[i]->id] = results.values[i];
    for (int id = graph->node_count; id--;) {
        const Node *node = reached[id];
        for (int i = 0; node && i < node->operand_count; i++)
            reached[node->operands[i]->id] = node->operands[i];
        found |= node && node_applies_step(node) && node->step < STEP_AND &&
                 dtype_family(node->dtype) >= FAMILY_FLOAT &&
                 dtype_family(step_operand_type(node)) >= FAMILY_FLOAT;
    }
    free(reached);
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[INPUTS] = {"x", "y", "i", "z[]", "z[]"};
    static int8_t numbers[1024];
    static uint8_t expected[MAX_OUTPUTS][MAX_BYTES], actual[MAX_OUTPUTS][MAX_BYTES];
    for (size_t i = 0; i < sizeof numbers; i++)
        numbers[i] = (int8_t)(i < 3 ? i : i * 37 % 101);
    const rst_tensor inputs[INPUTS] = {
        {numbers, RST_FLOAT32, 4, 0, (int64_t[]){2, 4, 6, 3}, NULL, 0},
        {numbers, RST_UINT8, 2, 0, (int64_t[]){4, 6}, NULL, 0},
        {numbers, RST_INT8, 1, 0, (int64_t[]){3}, NULL, 0},
        {numbers, RST_INT16, 1, 0, (int64_t[]){5}, NULL, 0},
        {numbers + 10, RST_INT16, 1, 0, (int64_t[]){5}, NULL, 0},
    };
    rst_graph *graph = rst_graph_new(&(rst_allocator){allocate, release, NULL});
    for (int i = 0; i < INPUTS; i++)
        rst_input(graph, names[i], inputs[i].dtype, (rst_dims){inputs[i].shape, inputs[i].rank});
    graph->work_done = (1 << 25) - (1 << 14); /* or folding constants would take all the time */
    char *text = strndup((const char *)data, size);
    rst_results results = rst_parse(graph, text);

    bool is_small = !rst_graph_status(graph, NULL) && results.count <= MAX_OUTPUTS;
    for (int i = 0; is_small && i < results.count; i++)
        is_small =
            results.values[i]->depth.work <= MAX_WORK &&
            results.values[i]->elements <= MAX_BYTES / rst_dtype_size(results.values[i]->dtype);
    rst_status status = run(results, "cpu", inputs, is_small ? actual : NULL);
    if (is_small && status != RST_ERROR_MEMORY && status != RST_ERROR_LIMIT) {
        REQUIRE(run(results, "reference", inputs, expected) == status);
        for (int i = 0; !status && !computes_floats(results, graph) && i < results.count; i++)
            REQUIRE(!memcmp(actual[i], expected[i], MAX_BYTES));
    }
    rst_graph_free(graph);
    free(text);
    return 0;
}
