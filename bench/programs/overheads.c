/* What a call costs beyond the bytes that it moves. */
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "restride.h"

enum { ROUNDS = 50, CALLS = 2000 };

static float from[4][4], to[4][4];
static const int64_t shape[] = {4, 4}, origin[] = {0, 0}, swapped[] = {1, 0};
static const rst_tensor input = {.data = from, .dtype = RST_FLOAT32, .rank = 2, .shape = shape};
static const rst_tensor output = {.data = to, .dtype = RST_FLOAT32, .rank = 2, .shape = shape};
static rst_plan *plan;

static rst_plan *plan_transpose(void) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_value y = rst_transpose(rst_input(graph, "x", RST_FLOAT32, RST_DIMS(4, 4)), RST_DIMS(1, 0));
    rst_plan *made = rst_plan_new(&y, 1, NULL, NULL);
    rst_graph_free(graph);
    return made;
}

static rst_status run_planned(void) {
    return rst_plan_run(plan, &input, &output, NULL);
}

static rst_status run_in_workspace(void) {
    return rst_plan_run_with_workspace(plan, &input, &output, NULL, 0, NULL);
}

static rst_status run_window(void) {
    return rst_plan_run_window(plan, &input, 0, &output, origin, shape, NULL);
}

static rst_status run_copy(void) {
    return rst_copy(&output, &input, swapped, NULL, NULL);
}

static rst_status plan_and_run(void) {
    rst_plan *fresh = plan_transpose();
    rst_status status = rst_plan_run(fresh, &input, &output, NULL);
    rst_plan_free(fresh);
    return status;
}

static rst_status plan_only(rst_graph *graph, rst_value y) {
    rst_error error;
    rst_plan_free(rst_plan_new(&y, 1, NULL, &error));
    rst_graph_free(graph);
    return error.status;
}

static rst_status plan_chain(void) {
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "x", RST_UINT8, RST_DIMS(16, 256, 256, 3));
    const char *text = "transpose((x[:, 16:-16, 16:-16, ::-1].astype('float32') - array([123.7, "
                       "116.3, 103.5], 'float32')) / 58, (0, 3, 1, 2))";
    return plan_only(graph, *rst_parse(graph, text).values);
}

static rst_status plan_concat(void) {
    static rst_value parts[10000];
    rst_graph *graph = rst_graph_new(NULL);
    for (int i = 0; i < 10000; i++)
        parts[i] = rst_input(graph, NULL, RST_FLOAT32, RST_DIMS(64, 1 + i % 7));
    return plan_only(graph, rst_concat(graph, parts, 10000, 1));
}

static double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Returns whether the call fails. */
static int measure(const char *name, rst_status call(void), int calls) {
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int i = 0; i < calls; i++)
            if (call() != RST_OK)
                return 1;
        double each = (nanoseconds() - start) / calls;
        best = each < best ? each : best;
    }
    printf("%-44s %12.3f us\n", name, best / 1000);
    return 0;
}

static int measure_transpose(const char *name, rst_status call(void)) {
    to[2][1] = 0;
    return call() != RST_OK || to[2][1] != from[1][2] || measure(name, call, CALLS);
}

int main(void) {
    from[1][2] = 12;
    plan = plan_transpose();
    int failed = measure_transpose("4 x 4 transpose, planned", run_planned) ||
                 measure_transpose("4 x 4 transpose, in a workspace", run_in_workspace) ||
                 measure_transpose("4 x 4 transpose, as a window", run_window) ||
                 measure_transpose("4 x 4 transpose, by rst_copy", run_copy) ||
                 measure_transpose("4 x 4 transpose: graph, plan and run", plan_and_run) ||
                 measure("image preprocessing: parse and plan", plan_chain, 100) ||
                 measure("concat of 10,000 inputs: graph and plan", plan_concat, 1);
    rst_plan_free(plan);
    return failed;
}
