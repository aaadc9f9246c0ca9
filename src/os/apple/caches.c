#include <stddef.h>
#include <sys/sysctl.h>

#include "os/system.h"

/* 0 if there is no such name. Numbers have 4 or 8 bytes, of which the lowest come first. */
static int64_t read_number(const char *name) {
    int64_t number = 0;
    size_t size = sizeof number;
    return sysctlbyname(name, &number, &size, NULL, 0) == 0 ? number : 0;
}

/* On Apple's own CPUs, the plain names describe the efficiency cores, and level 0 the fast ones.
 * Those share their L2 cache and have no L3, so it stands for both: whole as the last-level
 * cache, and divided among them as a core's own. */
Caches system_caches(void) {
    int64_t second = read_number("hw.perflevel0.l2cachesize");
    int64_t third = read_number("hw.l3cachesize"), cores = read_number("hw.perflevel0.cpusperl2");
    if (second && cores && !third)
        return (Caches){second / cores, second};
    return (Caches){read_number("hw.l2cachesize"), third};
}
