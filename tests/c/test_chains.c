/* Random chains on the CPU. */
#include "os/threads.h"
#include "support/coverage.h"
#include "support/graphs.h"

TEST(short_chains_match_the_reference) {
    for_seeds(5000, try_short_chain);
}

TEST(long_chains_match_the_reference) {
    for_seeds(200, try_long_chain);
    assert_true(coverage.scratch_passes && bodies_covered(BODY_GATHER) &&
                bodies_covered(BODY_FILL));
    assert_true(coverage.threaded_passes || !HAS_THREADS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_chains_match_the_reference),
        cmocka_unit_test(long_chains_match_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
