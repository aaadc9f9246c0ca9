/* system.h on Linux and Android. */
#include "os/system.h"

#include <sched.h>

#include "base/arith.h"
#include "base/bits.h"
#include "os/linux/sysfs.h"
#include "os/posix/process.h"

void system_affinity(Affinity *affinity) {
    *affinity = (Affinity){0};
    sched_getaffinity(0, sizeof *affinity, (cpu_set_t *)affinity);
}

void system_set_affinity(const Affinity *affinity) {
    sched_setaffinity(0, sizeof *affinity, (const cpu_set_t *)affinity);
}

int64_t system_cpus(void) {
    Affinity affinity;
    system_affinity(&affinity);
    int64_t count = 0;
    for (int i = 0; i < COUNT_OF(affinity.bits); i++)
        count += count_ones(affinity.bits[i]);
    return count ? count : posix_cpus();
}

int64_t system_quota(void) {
    return cgroup_quota("");
}

int64_t system_memory(void) {
    return min64(posix_memory(), cgroup_memory(""));
}

Caches system_caches(void) {
    return (Caches){sysfs_cache_bytes("", 2), sysfs_cache_bytes("", 3)};
}
