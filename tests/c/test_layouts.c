/* Each class of layout on the CPU. */
#include "cpu/machine.h"
#include "graphs.h"

static bool has_vectors(void) {
    return machine_get(NULL)->kernels.fast_shuffle;
}

static bool can_stream(void) {
    return machine_get(NULL)->kernels.fast_stream;
}

TEST(stacked_planes_with_steps) {
    for_seeds(300, try_planes);
    assert_trials_reached("  interleave, then", NULL);
}

TEST(matrices) {
    for_seeds(260, try_matrix);
    assert_trials_reached("  transpose of", "strided transpose", NULL);
    if (has_vectors())
        assert_trials_reached("down the columns", "along diagonals", NULL);
    if (can_stream())
        assert_trials_reached(" x , streamed", "buffered and streamed", "joined and streamed",
                              NULL);
}

TEST(matrices_with_steps) {
    for_seeds(60, try_cast_matrix);
    if (can_stream())
        assert_trials_reached("streamed through cast", NULL);
}

TEST(permutations) {
    for_seeds(400, try_permutation);
    assert_trials_reached("  blocks of  runs to , by transpose", NULL);
    if (has_vectors())
        assert_trials_reached("  relay", ", by relay", NULL);
    if (can_stream())
        assert_trials_reached("streamed, by relay", "streamed, by transpose", NULL);
}

TEST(pixels) {
    for_seeds(800, try_pixels);
    assert_trials_reached("  interleave", "deinterleave", "move", NULL);
    if (has_vectors())
        assert_trials_reached("reverse:", "shuffle:", NULL);
    if (machine_get(NULL)->kernels.chain)
        assert_trials_reached(" in registers", NULL);
    if (can_stream())
        assert_trials_reached("reverse, streamed", "shuffle, streamed", "  interleave, streamed",
                              "deinterleave, streamed", NULL);
}

TEST(concats) {
    for_seeds(400, try_concat);
    assert_trials_reached("narrow parts", NULL);
}

TEST(splits) {
    for_seeds(400, try_split);
}

TEST(runs) {
    for_seeds(100, try_runs);
    assert_trials_reached("copy:", can_stream() ? "copy, streamed" : NULL, NULL);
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
        cmocka_unit_test(runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
