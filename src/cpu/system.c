#include "cpu/system.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/macros.h"

enum { PATH_BYTES = 1024 };

void system_affinity(Affinity *affinity) {
    *affinity = (Affinity){0};
#ifdef __linux__
    sched_getaffinity(0, sizeof *affinity, (cpu_set_t *)affinity);
#endif
}

void system_move(Affinity *current, const Affinity *wanted) {
    if (memcmp(current, wanted, sizeof *wanted) == 0)
        return;
    *current = *wanted;
#ifdef __linux__
    sched_setaffinity(0, sizeof *wanted, (const cpu_set_t *)wanted);
#endif
}

int64_t system_cpus(void) {
    Affinity affinity;
    system_affinity(&affinity);
    int64_t count = 0;
    for (int i = 0; i < COUNT_OF(affinity.bits); i++)
        count += __builtin_popcountll(affinity.bits[i]);
    return count ? count : max64(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

/* Gives "" for a file that cannot be read. Unlike stdio, this allocates nothing. */
static char *read_text(const char *folder, const char *name, char *text, size_t capacity) {
    char path[PATH_BYTES];
    bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_BYTES;
    int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = file < 0 ? 0 : read(file, text, capacity - 1);
    if (file >= 0)
        close(file);
    text[max64(length, 0)] = '\0';
    return text;
}

/* 0 unless the file starts with a number. */
static int64_t read_number(const char *folder, const char *name) {
    char text[32];
    return strtoll(read_text(folder, name, text, sizeof text), NULL, 10);
}

static int64_t folder_quota(const char *folder) {
    char text[64], *rest;
    int64_t quota = strtoll(read_text(folder, "cpu.max", text, sizeof text), &rest, 10);
    int64_t period = strtoll(rest, NULL, 10);
    if (!text[0]) {
        quota = read_number(folder, "cpu.cfs_quota_us");
        period = read_number(folder, "cpu.cfs_period_us");
    }
    return quota > 0 && period > 0 ? ceil_div(quota, period) : INT64_MAX;
}

/* Every ancestor's limit applies. In a container the lower folders may be missing, and the
 * container's own group is then the mount itself. */
static int64_t group_quota(const char *root, const char *mount, const char *group) {
    char folder[PATH_BYTES];
    size_t top = strlen(root) + strlen(mount);
    if (snprintf(folder, sizeof folder, "%s%s%s", root, mount, group) >= PATH_BYTES)
        return INT64_MAX;
    int64_t least = folder_quota(folder);
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        least = min64(least, folder_quota(folder));
    }
    return least;
}

static bool lists_cpu(char *controllers) {
    char *rest;
    for (char *name = strtok_r(controllers, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Each line is "id:controllers:group", with no controllers for version 2. */
int64_t system_quota(const char *root) {
    char text[4096], *rest;
    read_text(root, "proc/self/cgroup", text, sizeof text);
    int64_t least = INT64_MAX;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers)
            least = min64(least, group_quota(root, "/sys/fs/cgroup", group));
        else if (lists_cpu(controllers))
            least = min64(least, group_quota(root, "/sys/fs/cgroup/cpu", group));
    }
    return least;
}

/* Not from sysconf, which on some CPUs adds up caches that one core cannot reach. */
int64_t system_cache_bytes(const char *root, int level) {
    for (int index = 0; index < 8; index++) {
        char folder[PATH_BYTES], type[16];
        snprintf(folder, sizeof folder, "%s/sys/devices/system/cpu/cpu0/cache/index%d", root,
                 index);
        if (read_number(folder, "level") == level &&
            read_text(folder, "type", type, sizeof type)[0] != 'I')
            return clamp64(read_number(folder, "size"), 0, INT32_MAX) * 1024;
    }
    return 0;
}
