/* Quotas and caches, from a made-up /proc and /sys. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "os/linux/sysfs.h"
#include "support/support.h"

static char root[64];

static int make_root(void **state) {
    (void)state;
    snprintf(root, sizeof root, "system-XXXXXX");
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state) {
    (void)state;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(version_2_takes_the_least_of_all_ancestors) {
    assert_int_equal(cgroup_quota(root), INT64_MAX);
    put("proc/self/cgroup", "0::/pods/one\n");
    put("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
    assert_int_equal(cgroup_quota(root), INT64_MAX);
    put("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(cgroup_quota(root), 3);
}

TEST(version_1_is_found_in_a_container) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
    put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "1000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_quota(root), INT64_MAX);
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cgroup_quota(root), 4);
}

TEST(memory_is_the_least_of_all_limits) {
    assert_int_equal(cgroup_memory(root), INT64_MAX);
    put("proc/self/cgroup", "4:memory:/job\n0::/pods/one\n");
    put("sys/fs/cgroup/pods/one/memory.max", "max\n");
    put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(cgroup_memory(root), 9223372036854771712);
    put("sys/fs/cgroup/pods/memory.max", "9000000\n");
    assert_int_equal(cgroup_memory(root), 9000000);
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000000\n");
    assert_int_equal(cgroup_memory(root), 8000000);
}

TEST(caches_are_those_for_data) {
#define CACHE "sys/devices/system/cpu/cpu0/cache/index"
    put(CACHE "0/level", "1\n");
    put(CACHE "0/type", "Instruction\n");
    put(CACHE "0/size", "32K\n");
    put(CACHE "1/level", "1\n");
    put(CACHE "1/type", "Data\n");
    put(CACHE "1/size", "48K\n");
    assert_int_equal(sysfs_cache_bytes(root, 1), 48 << 10);
    assert_int_equal(sysfs_cache_bytes(root, 3), 0);
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_ROOT(version_2_takes_the_least_of_all_ancestors),
        IN_ROOT(version_1_is_found_in_a_container),
        IN_ROOT(memory_is_the_least_of_all_limits),
        IN_ROOT(caches_are_those_for_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
