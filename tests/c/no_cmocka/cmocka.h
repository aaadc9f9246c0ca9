/* The few names of cmocka that the tests use, for the systems that Debian does not build it for.
 * The first failure ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define fail_msg(...)                                                                              \
    (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),                 \
     fputc('\n', stderr), _Exit(1))
#define print_message printf

#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s", #condition))
#define assert_false(condition) assert_true(!(condition))
#define assert_null assert_false
#define assert_non_null assert_true
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))
#define assert_in_range(a, low, high)                                                              \
    assert_true((uintmax_t)(a) - (low) <= (uintmax_t)(high) - (low))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_memory_not_equal(a, b, size) assert_true(memcmp(a, b, size) != 0)

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
    int (*setup)(void **state), (*teardown)(void **state);
    void *state;
};

#define cmocka_unit_test_setup_teardown(test, setup, teardown)                                     \
    { #test, test, setup, teardown, NULL }
#define cmocka_unit_test(test) cmocka_unit_test_setup_teardown(test, NULL, NULL)

static const char *skipped_test = "";
#define cmocka_set_skip_filter(name) (skipped_test = (name))

static inline int run_tests(const struct CMUnitTest *tests, size_t count, const void *setup,
                            const void *teardown) {
    assert_true(!setup && !teardown);
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        void *state = test->state;
        if (strcmp(test->name, skipped_test) == 0)
            continue;
        printf("%s\n", test->name);
        fflush(stdout);
        assert_true(!test->setup || test->setup(&state) == 0);
        test->run(&state);
        assert_true(!test->teardown || test->teardown(&state) == 0);
    }
    return 0;
}

#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_tests(tests, sizeof(tests) / sizeof *(tests), setup, teardown)
