/* The caches of macOS, from a made-up sysctl. */
#include "support/support.h"

#undef system_caches
#define system_caches apple_caches
#include "os/apple/caches.c" /* NOLINT(bugprone-suspicious-include) */

typedef struct {
    const char *name;
    int64_t value;
    size_t size;
} SysctlValue;

static const SysctlValue *settings;

int sysctlbyname(const char *name, void *value, size_t *size, const void *change,
                 size_t change_size) {
    assert_true(!change && !change_size);
    for (const SysctlValue *setting = settings; setting->name; setting++) {
        if (strcmp(setting->name, name) == 0 && *size >= setting->size) {
            memcpy(value, &setting->value, *size = setting->size);
            return 0;
        }
    }
    return -1;
}

TEST(apple_silicon_shares_the_second_cache_of_its_fast_cores) {
    static const SysctlValue mac[] = {{"hw.l2cachesize", 4 << 20, 8},
                                      {"hw.perflevel0.l2cachesize", 12 << 20, 4},
                                      {"hw.perflevel0.cpusperl2", 4, 4},
                                      {0}};
    settings = mac;
    assert_int_equal(apple_caches().second, 3 << 20);
    assert_int_equal(apple_caches().third, 12 << 20);
}

TEST(an_intel_mac_has_three_levels) {
    static const SysctlValue mac[] = {{"hw.l2cachesize", 256 << 10, 8},
                                      {"hw.l3cachesize", 16 << 20, 8},
                                      {"hw.perflevel0.l2cachesize", 256 << 10, 4},
                                      {"hw.perflevel0.cpusperl2", 2, 4},
                                      {0}};
    settings = mac;
    assert_int_equal(apple_caches().second, 256 << 10);
    assert_int_equal(apple_caches().third, 16 << 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(apple_silicon_shares_the_second_cache_of_its_fast_cores),
        cmocka_unit_test(an_intel_mac_has_three_levels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
