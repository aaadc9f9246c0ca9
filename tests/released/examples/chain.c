/* Mirrors RGB frames and turns them into planes, in one pass that is planned once. */
#include <restride.h>
#include <stdio.h>

enum { HEIGHT = 480, WIDTH = 640 };
static uint8_t frame[HEIGHT][WIDTH][3], planes[3][HEIGHT][WIDTH];

int main(void) {
    rst_error error;
    rst_graph *graph = rst_graph_new(NULL);
    rst_value x = rst_input(graph, "frame", RST_UINT8, RST_DIMS(HEIGHT, WIDTH, 3));
    rst_value y = rst_transpose(rst_flip(x, RST_DIMS(1)), RST_DIMS(2, 0, 1));
    rst_plan *plan = rst_plan_new(&y, 1, NULL, &error); /* reports any error above */
    rst_graph_free(graph);

    rst_tensor input = rst_plan_input(plan, 0), output = rst_plan_output(plan, 0);
    input.data = frame;
    output.data = planes;
    for (uint8_t green = 1; green <= 3 && error.status == RST_OK; green++) {
        frame[0][0][1] = green;
        rst_plan_run(plan, &input, &output, &error);
    }
    rst_plan_free(plan);
    if (error.status != RST_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("the green of the top right pixel is %d\n", planes[1][0][WIDTH - 1]);
    return planes[1][0][WIDTH - 1] != 3;
}
