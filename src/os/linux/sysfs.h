/* What Linux says in /sys and /proc. `root` is "" but in tests. */
#pragma once

#include <stdint.h>

/* The whole CPUs, rounded up, and the bytes that this process's cgroups allow. INT64_MAX means no
 * limit. */
int64_t cgroup_quota(const char *root);
int64_t cgroup_memory(const char *root);

/* The size of the data cache at `level`, from 1; 0 if there is none or it is not known. */
int64_t sysfs_cache_bytes(const char *root, int level);
