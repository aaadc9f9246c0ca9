/* As an inference runtime would do it: memory is set aside once, and no run allocates any. */
#include <restride.h>
#include <stdio.h>
#include <stdlib.h>

#if RST_VERSION_NUMBER < RST_MAKE_VERSION(0, 1, 0)
#error "This needs a newer restride"
#endif

enum { ROWS = 1000, COLUMNS = 1001 };
static float before[ROWS][COLUMNS], after[COLUMNS][ROWS];

int main(void) {
    rst_error error;
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "x", RST_FLOAT32, RST_DIMS(ROWS, COLUMNS));
    rst_value flat = rst_reshape(rst_transpose(x, RST_DIMS(1, 0)), RST_DIMS(ROWS, COLUMNS));
    rst_value y = rst_transpose(flat, RST_DIMS(1, 0)); /* this chain takes two passes */
    rst_plan *plan = rst_plan_new(&y, 1, NULL, &error);
    rst_graph_free(graph);

    int64_t size = plan ? rst_plan_workspace_size(plan, RST_NO_OVERLAP, &error) : -1;
    void *workspace = size > 0 ? malloc((size_t)size) : NULL;

    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = before;
    output.data = after;
    before[1][0] = 7;
    if (size >= 0)
        rst_plan_run_with_workspace(plan, &input, &output, workspace, size, &error);
    free(workspace);
    rst_plan_free(plan);
    if (error.status != RST_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("in a workspace of %lld bytes, the 7 moved to row 1\n", (long long)size);
    return after[1][0] != 7;
}
