/* system.h with no more than POSIX, which knows neither affinities nor containers. */
#include "os/system.h"

#include "os/posix/process.h"

void system_affinity(Affinity *affinity) {
    *affinity = (Affinity){0};
}

void system_set_affinity(const Affinity *affinity) {
    (void)affinity;
}

int64_t system_cpus(void) {
    return posix_cpus();
}

int64_t system_quota(void) {
    return INT64_MAX;
}

int64_t system_memory(void) {
    return posix_memory();
}
