#include "os/posix/process.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/arith.h"
#include "os/system.h"

int64_t posix_cpus(void) {
    return max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

int64_t posix_memory(void) {
    int64_t pages = sysconf(_SC_PHYS_PAGES);
    int64_t least = min64(pages > 0 ? pages * sysconf(_SC_PAGESIZE) : INT32_MAX, PTRDIFF_MAX);
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < (rlim_t)least)
        least = (int64_t)space.rlim_cur;
    if (getrlimit(RLIMIT_DATA, &data) == 0 && data.rlim_cur < (rlim_t)least)
        least = (int64_t)data.rlim_cur;
    return least;
}

int64_t process_id(void) {
    return getpid();
}
