/* Random chains on the CPU. */
#include "cpu/pool.h"
#include "graphs.h"

TEST(short_chains_match_the_reference) {
    for_seeds(5000, try_short_chain);
}

TEST(long_chains_match_the_reference) {
    for_seeds(200, try_long_chain);
    assert_trials_reached("passes, staged through", "gather of", "fill",
                          POOL_HAS_THREADS ? "threads" : NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_chains_match_the_reference),
        cmocka_unit_test(long_chains_match_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
