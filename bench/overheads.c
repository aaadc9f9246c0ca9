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

static double nanoseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Returns whether the call fails or gives a wrong result. */
static int measure(const char *name, rst_status call(void)) {
    to[2][1] = 0;
    if (call() != RST_OK || to[2][1] != from[1][2])
        return 1;
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double start = nanoseconds();
        for (int i = 0; i < CALLS; i++)
            call();
        double each = (nanoseconds() - start) / CALLS;
        best = each < best ? each : best;
    }
    printf("4 x 4 transpose, %-20s %6.0f ns\n", name, best);
    return 0;
}

int main(void) {
    from[1][2] = 12;
    plan = plan_transpose();
    int failed = measure("planned", run_planned) || measure("as a window", run_window) ||
                 measure("by rst_copy", run_copy) || measure("graph, plan and run", plan_and_run);
    rst_plan_free(plan);
    return failed;
}
