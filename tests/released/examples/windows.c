/* Plans a NumPy expression, and fills its output a row at a time, as a scheduler's tasks might. */
#include <restride.h>
#include <stdio.h>

int main(void) {
    int32_t a[2][2] = {{1, 2}, {3, 4}}, b[3][2] = {{5, 8}, {6, 9}, {7, 10}}, joined[2][5] = {{0}};

    rst_error error;
    rst_graph *graph = rst_graph_new(NULL);
    rst_input(graph, "a", RST_INT32, RST_DIMS(2, 2));
    rst_input(graph, "b", RST_INT32, RST_DIMS(3, 2));
    rst_results results = rst_parse(graph, "np.concatenate([a[:, ::-1], b.T], axis=1)");
    rst_plan *plan = rst_plan_new(results.values, results.count, NULL, &error);
    rst_graph_free(graph);

    rst_tensor inputs[] = {rst_plan_input(plan, 0), rst_plan_input(plan, 1)};
    rst_tensor output = rst_plan_output(plan, 0);
    inputs[0].data = a;
    inputs[1].data = b;
    output.data = joined;
    for (int64_t row = 0; row < 2 && error.status == RST_OK; row++)
        rst_plan_run_window(plan, inputs, 0, &output, (int64_t[]){row, 0}, (int64_t[]){row + 1, 5},
                            &error);
    rst_plan_free(plan);
    if (error.status != RST_OK) {
        fprintf(stderr, "column %d: %s\n", (int)error.column, error.message);
        return 1;
    }
    printf("the second row runs from %d to %d\n", (int)joined[1][0], (int)joined[1][4]);
    return joined[1][0] != 4 || joined[1][4] != 10;
}
