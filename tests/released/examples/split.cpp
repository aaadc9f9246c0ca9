// From C++: splits rows of detections into boxes and scores.
#include <cstdio>
#include <memory>
#include <restride.h>

int main() {
    float rows[2][5] = {{0, 0, 8, 8, 0.5F}, {2, 2, 4, 4, 0.75F}}, boxes[2][4], scores[2];

    std::unique_ptr<rst_graph, decltype(&rst_graph_free)> graph(rst_graph_new(nullptr),
                                                                rst_graph_free);
    rst_value parts[2];
    rst_split_sizes(rst_input(graph.get(), "rows", RST_FLOAT32, RST_DIMS(2, 5)), RST_DIMS(4, -1),
                    -1, parts);

    rst_options options = RST_OPTIONS_INIT;
    options.threads = 1;
    rst_error error;
    std::unique_ptr<rst_plan, decltype(&rst_plan_free)> plan(
        rst_plan_new(parts, 2, &options, &error), rst_plan_free);

    rst_tensor input = rst_plan_input(plan.get(), 0);
    rst_tensor outputs[] = {rst_plan_output(plan.get(), 0), rst_plan_output(plan.get(), 1)};
    input.data = rows;
    outputs[0].data = boxes;
    outputs[1].data = scores;
    if (!plan || rst_plan_run(plan.get(), &input, outputs, &error) != RST_OK) {
        std::fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    std::printf("the second box scores %g\n", scores[1]);
    return scores[1] != 0.75F || boxes[1][3] != 4;
}
