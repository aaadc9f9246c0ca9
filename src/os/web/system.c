/* system.h in WebAssembly, which has one thread and cannot see the machine. */
#include "os/system.h"

int64_t system_cpus(void) {
    return 1;
}

int64_t system_quota(void) {
    return INT64_MAX;
}

/* A guess at the last, on the large side: here it costs less to mistake memory for the cache than
 * the other way round. */
Caches system_caches(void) {
    return (Caches){0, 32 << 20};
}

int64_t process_id(void) {
    return 1;
}
