/* What the operating system says about the machine. `root` is "" but in tests. */
#pragma once

#include <stdint.h>

/* The CPUs that the calling thread may run on. */
int64_t system_cpus(void);

/* The whole CPUs that this process's cgroups allow, rounded up; INT64_MAX for no limit. */
int64_t system_quota(const char *root);

/* The size of the data cache at `level`, from 1; 0 if there is none or it is not known. */
int64_t system_cache_bytes(const char *root, int level);
