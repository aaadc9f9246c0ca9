#include "support/trial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/numbers/dtype.h"
#include "graph/graph.h"
#include "support/coverage.h"
#include "support/resident.h"
#include "support/streamed.h"

/* A tensor in guarded memory. */
typedef struct {
    Guarded memory;
    int64_t origin; /* of element 0, from the lowest byte */
    int64_t strides[RST_MAX_RANK];
} GuardedTensor;

static char explanation[1 << 14];
static char lines_seen[1 << 20];

/* Keeps each distinct line of explanation, without its digits. */
static void remember_explanation(void) {
    char line[512];
    size_t length = 0;
    for (const char *c = explanation; *c && strncmp(c, "//", 2) != 0; c++) { /* up to any shader */
        if ((*c < '0' || *c > '9') && length + 2 < sizeof line)
            line[length++] = *c;
        if (*c != '\n')
            continue;
        line[length] = '\0';
        size_t used = strlen(lines_seen);
        if (!strchr(line, '(') && !strstr(lines_seen, line) && used + length < sizeof lines_seen)
            memcpy(lines_seen + used, line, length + 1);
        length = 0;
    }
}

void assert_trials_reached(const char *text, ...) {
    va_list texts;
    va_start(texts, text);
    while (text && strstr(lines_seen, text))
        text = va_arg(texts, const char *);
    va_end(texts);
    if (text)
        fail_msg("no plan had '%s'", text);
}

static struct {
    const char *backend;
    rst_gles *gles;
    int made, refused;
    bool streams;
} tested = {.backend = "cpu"};

void trials_use_streams(bool streams) {
    tested.streams = streams;
}

void trials_use_device(const char *backend, rst_gles *gles) {
    tested.backend = backend;
    tested.gles = gles;
    tested.made = tested.refused = 0;
    lines_seen[0] = '\0';
}

int trials_made(void) {
    return tested.made;
}

int trials_refused(void) {
    return tested.refused;
}

bool trials_are_on_gpu(void) {
    return tested.gles != NULL;
}

/* Axes in any order and direction, with gaps; an input may also repeat its elements. */
static void place_tensor(GuardedTensor *place, rst_tensor *tensor, bool strided, bool is_input) {
    int64_t order[RST_MAX_RANK], size = rst_dtype_size(tensor->dtype), span = size;
    strided = strided && !one_in(3);
    bool permuted = strided && one_in(3), empty = false;
    random_permutation(order, tensor->rank);
    place->origin = 0;
    for (int i = tensor->rank, gaps = 0; i--;) {
        int64_t axis = permuted ? order[i] : i, extent = tensor->shape[axis], stride = span;
        if (strided && gaps < 2 && one_in(4))
            gaps++, stride += PICK(1, size, span, floor_mod(-span, 64));
        if (strided && is_input && one_in(20))
            stride = 0;
        int64_t reach = stride * max64(extent - 1, 0);
        bool backwards = strided && one_in(5);
        place->strides[axis] = backwards ? -stride : stride;
        place->origin += backwards ? reach : 0;
        span += reach;
        empty |= !extent;
    }
    place->memory = guarded_new(empty ? 0 : span);
    place->origin = empty ? 0 : place->origin;
    tensor->data = place->memory.data + place->origin;
    tensor->strides = strided ? place->strides : NULL;
}

/* Cuts a box in two at random, `depth` times over, and runs the pieces in a random order. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void run_windows(const rst_plan *plan, const rst_tensor *inputs, int index,
                        const rst_tensor *output, int64_t *start, int64_t *stop, int depth) {
    if (!depth || !output->rank) {
        rst_error error;
        if (rst_plan_run_window(plan, inputs, index, output, start, stop, &error))
            fail_msg("seed %ld: %s", current_seed(), error.message);
        return;
    }
    int64_t axis = random_in(0, output->rank - 1), cut = random_in(start[axis], stop[axis]);
    for (int half = 0, first = one_in(2); half < 2; half++) {
        int64_t *bound = half == first ? &start[axis] : &stop[axis], before = *bound;
        *bound = cut;
        run_windows(plan, inputs, index, output, start, stop, depth - 1);
        *bound = before;
    }
}

typedef struct {
    const rst_value *values;
    int count;
    rst_tensor inputs[MAX_TENSORS], outputs[MAX_TENSORS];
    GuardedTensor input_places[MAX_TENSORS], output_places[MAX_TENSORS];
} Trial;

typedef enum { WHOLE, ALL_WINDOWS, ONE_WINDOW, STREAMED } RunMode;

static rst_plan *plan_trial(const Trial *trial, const char *backend, const rst_tensor *inputs,
                            const rst_tensor *outputs) {
    rst_options options = RST_OPTIONS_INIT;
    options.backend = backend;
    options.gles = tested.gles;
    options.threads = PICK(1, 1, 2, 5);
    options.inputs = inputs;
    options.outputs = outputs;
    rst_error error;
    rst_plan *plan = rst_plan_new(trial->values, trial->count, &options, &error);
    if (!plan && !(tested.gles && error.status == RST_ERROR_UNSUPPORTED &&
                   strstr(error.message, "is not supported on a GPU")))
        fail_msg("seed %ld: %s", current_seed(), error.message);
    return plan;
}

rst_status run_whole(const rst_plan *plan, const rst_tensor *inputs, const rst_tensor *outputs,
                     rst_overlap overlap, rst_error *error) {
    if (tested.gles || current_seed() % 3)
        return rst_plan_run(plan, inputs, outputs, error);
    int64_t size = rst_plan_workspace_size(plan, overlap, error), skew = current_seed() % 67;
    assert_true(size >= 0);
    uint8_t *memory = malloc(skew + size + 1);
    memory[skew + size] = 0xA5;
    rst_status status =
        rst_plan_run_with_workspace(plan, inputs, outputs, memory + skew, size, error);
    assert_int_equal(memory[skew + size], 0xA5);
    free(memory);
    return status;
}

/* Returns whether there was anything to write. */
static bool run_plan(const rst_plan *plan, RunMode manner, const rst_tensor *inputs,
                     const rst_tensor *outputs) {
    bool writes = false;
    for (int i = 0; i < rst_plan_output_count(plan); i++) {
        int64_t start[RST_MAX_RANK], stop[RST_MAX_RANK];
        bool is_empty = false;
        for (int axis = 0; axis < outputs[i].rank; axis++) {
            int64_t extent = outputs[i].shape[axis];
            bool trim = manner == ONE_WINDOW && (current_seed() + axis) % 3;
            start[axis] = trim ? extent / 3 : 0;
            stop[axis] = trim ? extent - extent / 4 : extent;
            is_empty |= start[axis] == stop[axis];
        }
        writes |= !is_empty;
        if (manner == ALL_WINDOWS || manner == ONE_WINDOW)
            run_windows(plan, inputs, i, &outputs[i], start, stop,
                        manner == ONE_WINDOW ? 0
                        : tested.gles        ? 1
                                             : 3);
    }
    if (manner == STREAMED)
        run_streamed(plan, inputs, outputs);
    rst_error error;
    if (manner == WHOLE && run_whole(plan, inputs, outputs, RST_NO_OVERLAP, &error))
        fail_msg("seed %ld: %s", current_seed(), error.message);
    return writes;
}

/* Writes into copies of the outputs' memory. False if the back end refused. */
static bool run_trial(const Trial *trial, const char *backend, RunMode manner, Guarded *results) {
    static rst_tensor inputs[MAX_TENSORS], outputs[MAX_TENSORS];
    static MirroredTensor residents[2 * MAX_TENSORS];
    rst_gles *gles = backend == tested.backend ? tested.gles : NULL;
    int input_count = trial->values[0]->graph->input_count, resident_count = 0;
    for (int i = 0; i < input_count; i++) {
        inputs[i] = trial->inputs[i];
        if (gles && one_in(2))
            residents[resident_count++] =
                resident_new(gles, backend, &inputs[i], &trial->input_places[i].memory);
    }
    for (int i = 0; i < trial->count; i++) {
        results[i] = guarded_clone(&trial->output_places[i].memory);
        outputs[i] = trial->outputs[i];
        outputs[i].data = results[i].data + trial->output_places[i].origin;
        if (gles && one_in(2))
            residents[resident_count++] = resident_new(gles, backend, &outputs[i], &results[i]);
    }

    rst_plan *plan = gles && one_in(8) ? plan_trial(trial, backend, trial->inputs, trial->outputs)
                                       : plan_trial(trial, backend, inputs, outputs);
    rst_plan_explain(plan, explanation, sizeof explanation);
    if (gles)
        remember_explanation();
    else if (manner == WHOLE && backend == tested.backend)
        coverage_add(plan);
    int64_t launched = rst_gles_get(gles, RST_GLES_LAUNCHED);
    if (plan && run_plan(plan, manner, inputs, outputs) && gles)
        assert_true(rst_gles_get(gles, RST_GLES_LAUNCHED) > launched);
    rst_plan_free(plan);
    while (resident_count--)
        resident_return(&residents[resident_count]);
    return plan != NULL;
}

static void compare(const Trial *trial, RunMode reference, const RunMode *manners, int count) {
    static const char *const names[] = {"whole", "all windows", "one window", "streamed"};
    static char what[sizeof explanation + 64];
    Guarded expected[MAX_TENSORS], actual[MAX_TENSORS];
    run_trial(trial, "reference", reference, expected);
    for (int round = 0; round < count; round++) {
        pretend_anything();
        bool ran = run_trial(trial, tested.backend, manners[round], actual);
        tested.made++;
        tested.refused += !ran;
        for (int i = 0; i < trial->count; i++) {
            snprintf(what, sizeof what, "output %d, %s\n%s", i, names[manners[round]], explanation);
            if (ran)
                assert_same_area(&actual[i], &expected[i], what);
            guarded_free(&actual[i]);
        }
    }
    for (int i = 0; i < trial->count; i++)
        guarded_free(&expected[i]);
    stop_pretending();
}

void trial_run(rst_graph *graph, const rst_value *values, int count, bool strided) {
    static Trial trial;
    rst_error error;
    if (rst_graph_status(graph, &error))
        fail_msg("seed %ld: %s", current_seed(), error.message);
    assert_true(count <= MAX_TENSORS && graph->input_count <= MAX_TENSORS);
    trial.values = values;
    trial.count = count;
    for (int i = 0; i < graph->input_count; i++) {
        trial.inputs[i] = rst_value_tensor(graph->inputs[i]);
        place_tensor(&trial.input_places[i], &trial.inputs[i], strided, true);
    }
    for (int i = 0; i < count; i++) {
        trial.outputs[i] = rst_value_tensor(values[i]);
        place_tensor(&trial.output_places[i], &trial.outputs[i], strided, false);
    }

    if (tested.streams) {
        compare(&trial, WHOLE, (RunMode[]){STREAMED}, 1);
    } else if (tested.gles) { /* where each run may compile */
        RunMode manner = (RunMode)PICK(WHOLE, WHOLE, WHOLE, ALL_WINDOWS, ONE_WINDOW);
        compare(&trial, manner == ONE_WINDOW ? manner : WHOLE, &manner, 1);
    } else {
        compare(&trial, WHOLE, (RunMode[]){WHOLE, WHOLE, WHOLE, ALL_WINDOWS}, 4);
        compare(&trial, ONE_WINDOW, (RunMode[]){ONE_WINDOW}, 1);
    }

    for (int i = 0; i < graph->input_count; i++)
        guarded_free(&trial.input_places[i].memory);
    for (int i = 0; i < count; i++)
        guarded_free(&trial.output_places[i].memory);
    rst_graph_free(graph);
}
