/* What the operating system says about the machine. `root` is "" but in tests. */
#pragma once

#include <stdint.h>

/* The CPUs that a thread may run on; all zero if that is not known. */
typedef struct {
    uint64_t bits[64];
} Affinity;

/* Of the calling thread. */
void system_affinity(Affinity *affinity);
int64_t system_cpus(void);

/* Gives the calling thread, whose affinity is `current`, another. */
void system_move(Affinity *current, const Affinity *wanted);

/* The whole CPUs that this process's cgroups allow, rounded up; INT64_MAX for no limit. */
int64_t system_quota(const char *root);

/* The bytes that this process may use: by the machine, its cgroups and its own limits. */
int64_t system_memory(const char *root);

/* The size of the data cache at `level`, from 1; 0 if there is none or it is not known. */
int64_t system_cache_bytes(const char *root, int level);
