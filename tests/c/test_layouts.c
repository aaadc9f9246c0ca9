/* Each class of layout on the CPU. */
#include "support/coverage.h"
#include "support/graphs.h"

static const Kernels *kernels(void) {
    return &machine_get(NULL)->kernels;
}

/* Builds with fewer seeds may need more rounds to reach all of a class's paths. */
#define TRY_CLASS(seeds, trial, has_reached_all)                                                   \
    do {                                                                                           \
        coverage = (Coverage){0};                                                                  \
        for (int round = 0; !round || (round < 16 && !(has_reached_all)); round++) {               \
            for_seeds(seeds, trial);                                                               \
            skip_seeds(seeds);                                                                     \
        }                                                                                          \
        assert_true(has_reached_all);                                                              \
    } while (0)

TEST(stacked_planes_with_steps) {
    TRY_CLASS(300, try_planes,
              coverage.hulls_with_steps && bodies_covered(BODY_INTERLEAVE) && coverage.rare_loads);
}

static bool has_reached_all_of_matrices(void) {
    bool all = coverage.strided && coverage.panels_of_tiles && coverage.long_micropanels;
    for (int shape = 0; shape < MAX_SHAPES; shape++)
        all &= coverage.shapes[shape] > 0;
    return all && (!kernels()->fast_shuffle || (coverage.walks && coverage.diagonals)) &&
           (!kernels_can_stream(kernels()) || COMPACT ||
            (coverage.streamed_columns[false] && coverage.streamed_columns[true] &&
             coverage.joined_columns && coverage.touching_rows));
}

TEST(matrices) {
    TRY_CLASS(260, try_matrix, has_reached_all_of_matrices());
}

TEST(matrices_with_steps) {
    TRY_CLASS(60, try_cast_matrix,
              bodies_covered(BODY_TRANSPOSE) && (coverage.chains || !kernels()->chain));
}

TEST(permutations) {
    TRY_CLASS(400, try_permutation,
              bodies_covered(BODY_TRANSPOSE) && bodies_covered(BODY_TWO_STAGE));
}

static bool has_reached_all_of_pixels(void) {
    return bodies_covered(BODY_INTERLEAVE) && bodies_covered(BODY_DEINTERLEAVE) &&
           coverage.other_sources[false] && coverage.other_sources[true] &&
           (!kernels()->fast_shuffle ||
            (bodies_covered(BODY_REVERSE) && bodies_covered(BODY_SHUFFLE))) &&
           (!kernels()->stream_rows[1][1] ||
            (coverage.streamed_rows[BODY_REVERSE] && coverage.streamed_rows[BODY_INTERLEAVE])) &&
           (!kernels()->stream_planes[1][2] || coverage.streamed_rows[BODY_DEINTERLEAVE]);
}

TEST(pixels) {
    TRY_CLASS(800, try_pixels, has_reached_all_of_pixels());
}

TEST(concats) {
    TRY_CLASS(400, try_concat, coverage.own_loops[DST] && coverage.members_as_side);
}

TEST(splits) {
    TRY_CLASS(400, try_split, coverage.own_loops[SRC] && coverage.members_as_side);
}

TEST(pads) {
    TRY_CLASS(400, try_pad,
              coverage.own_loops[DST] && coverage.hulls_with_steps && coverage.uniform_rows);
}

TEST(formulas) {
    TRY_CLASS(300, try_formula,
              coverage.several_epilogues && coverage.several_results && coverage.staged_results &&
                  (coverage.picks || !kernels()->chain) && coverage.repeats &&
                  coverage.rare_loads && bodies_covered(BODY_TRANSPOSE) &&
                  bodies_covered(BODY_INTERLEAVE) && bodies_covered(BODY_DEINTERLEAVE));
}

TEST(runs) {
    TRY_CLASS(100, try_runs,
              !kernels_can_stream(kernels()) ||
                  coverage.tiles[BODY_JOIN][false][STORE_DIRECT][PREFETCH_SOURCE]);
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
        cmocka_unit_test(formulas),
        cmocka_unit_test(runs),
        cmocka_unit_test(single_long_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
