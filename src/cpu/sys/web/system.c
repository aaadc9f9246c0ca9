/* system.h in WebAssembly, which has one thread and cannot see the machine. */
#include "cpu/sys/system.h"

int64_t system_cpus(void) {
    return 1;
}

int64_t system_quota(const char *root) {
    (void)root;
    return INT64_MAX;
}

/* A guess at the last, on the large side: here it costs less to mistake memory for the cache than
 * the other way round. */
int64_t system_cache_bytes(const char *root, int level) {
    (void)root;
    return level == 3 ? 32 << 20 : 0;
}
