/* What the operating system says about the machine and the process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The CPUs that a thread may run on, in the system's own terms; all zero if that is not known. */
typedef struct {
    uint64_t bits[64];
} Affinity;

/* Of the calling thread. */
void system_affinity(Affinity *affinity);
void system_set_affinity(const Affinity *affinity);
int64_t system_cpus(void);

/* The whole CPUs that this process's container allows, rounded up; INT64_MAX for no limit. */
int64_t system_quota(void);

/* The bytes that this process may use: by the machine, its container and its own limits. */
int64_t system_memory(void);

/* In bytes. Each is 0 if there is none, or if it is not known. */
typedef struct {
    int64_t second, third;
} Caches;

Caches system_caches(void);

int64_t process_id(void);
