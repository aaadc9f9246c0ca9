/* Each class of layout on the CPU. */
#include "coverage.h"
#include "graphs.h"

static const Kernels *kernels(void) {
    return &machine_get(NULL)->kernels;
}

static void try_class(int seeds, void (*trial)(void)) {
    coverage = (Coverage){0};
    for_seeds(seeds, trial);
}

TEST(stacked_planes_with_steps) {
    try_class(300, try_planes);
    assert_true(coverage.hulls_with_steps && bodies_covered(BODY_INTERLEAVE));
    assert_true(coverage.variations[SPREAD]);
}

TEST(matrices) {
    try_class(260, try_matrix);
    assert_true(coverage.strided && coverage.panels_of_tiles);
    for (int shape = 0; shape < MAX_SHAPES; shape++)
        assert_true(coverage.shapes[shape]);
    if (kernels()->fast_shuffle)
        assert_true(coverage.walks && coverage.diagonals);
    if (kernels_can_stream(kernels()))
        assert_true(coverage.streamed_columns[false] && coverage.streamed_columns[true]);
}

TEST(matrices_with_steps) {
    try_class(60, try_cast_matrix);
    assert_true(bodies_covered(BODY_TRANSPOSE));
    assert_true(coverage.chains || !kernels()->chain);
}

TEST(permutations) {
    try_class(400, try_permutation);
    assert_true(bodies_covered(BODY_TRANSPOSE) && bodies_covered(BODY_TWO_STAGE));
}

TEST(pixels) {
    try_class(800, try_pixels);
    assert_true(bodies_covered(BODY_INTERLEAVE) && bodies_covered(BODY_DEINTERLEAVE));
    assert_true(coverage.variations[SAME] && coverage.variations[IN_ORDER]);
    if (kernels()->fast_shuffle)
        assert_true(bodies_covered(BODY_REVERSE) && bodies_covered(BODY_SHUFFLE));
    if (kernels()->stream_rows[1][1])
        assert_true(coverage.streamed_rows[false] && coverage.streamed_rows[true]);
}

TEST(concats) {
    try_class(400, try_concat);
    assert_true(coverage.own_loops[DST] && coverage.members_as_side);
}

TEST(splits) {
    try_class(400, try_split);
    assert_true(coverage.own_loops[SRC] && coverage.members_as_side);
}

TEST(pads) {
    try_class(400, try_pad);
    assert_true(coverage.own_loops[DST] && coverage.hulls_with_steps && coverage.uniform_rows);
}

TEST(runs) {
    try_class(100, try_runs);
    if (kernels_can_stream(kernels()))
        assert_true(coverage.tiles[BODY_JOIN][false][STORE_DIRECT][PREFETCH_SOURCE]);
}

/* One element becomes a loop over its bytes. Any count of them may fill a block of the arena. */
TEST(single_long_elements) {
    for (int count = 1; count <= 32; count++) {
        rst_graph *graph = rst_graph_new(NULL);
        rst_value parts[32];
        for (int i = 0; i < count; i++)
            parts[i] = rst_input(graph, NULL, RST_OPAQUE(2049, 0), RST_DIMS(1));
        rst_value x = rst_concat(graph, parts, count, 0);
        trial_run(graph, &x, 1, false);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacked_planes_with_steps),
        cmocka_unit_test(matrices),
        cmocka_unit_test(matrices_with_steps),
        cmocka_unit_test(permutations),
        cmocka_unit_test(pixels),
        cmocka_unit_test(concats),
        cmocka_unit_test(splits),
        cmocka_unit_test(pads),
        cmocka_unit_test(runs),
        cmocka_unit_test(single_long_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
