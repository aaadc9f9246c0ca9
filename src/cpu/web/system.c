/* system.h in WebAssembly, which has one thread and cannot see the machine. */
#include "cpu/system.h"

int64_t system_cpus(void) {
    return 1;
}

int64_t system_quota(const char *root) {
    (void)root;
    return INT64_MAX;
}

int64_t system_cache_bytes(const char *root, int level) {
    (void)root, (void)level;
    return 0;
}
