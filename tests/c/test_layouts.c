/* Each class of layout on the CPU. */
#include "graphs.h"

static bool has_vectors(void) {
    rst_device device;
    assert_int_equal(rst_device_get(0, &device, NULL), RST_OK);
    return strncmp(device.description, "c ", 2) != 0;
}

TEST(stacked_planes_with_steps) {
    for_seeds(300, try_planes);
    assert_trials_reached("  interleave, then", NULL);
}

TEST(matrices) {
    for_seeds(260, try_matrix);
    assert_trials_reached("  transpose of", "strided transpose", NULL);
    if (has_vectors())
        assert_trials_reached(" x , streamed", "buffered and streamed", "down the columns", NULL);
}

TEST(permutations) {
    for_seeds(200, try_permutation);
}

TEST(pixels) {
    for_seeds(800, try_pixels);
    assert_trials_reached("  interleave", "deinterleave", "move", NULL);
    if (has_vectors())
        assert_trials_reached("reverse:", "reverse, streamed", "shuffle:", "shuffle, streamed",
                              " in registers", "  interleave, streamed", "deinterleave, streamed",
                              NULL);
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
    assert_trials_reached("copy:", has_vectors() ? "copy, streamed" : NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacked_planes_with_steps),
        cmocka_unit_test(matrices),
        cmocka_unit_test(permutations),
        cmocka_unit_test(pixels),
        cmocka_unit_test(concats),
        cmocka_unit_test(splits),
        cmocka_unit_test(runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
