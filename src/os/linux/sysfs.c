#include "os/linux/sysfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arith.h"

enum { PATH_BYTES = 1024 };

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

static int64_t folder_memory(const char *folder) {
    static const char *const names[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    int64_t least = INT64_MAX;
    for (int i = 0; i < COUNT_OF(names); i++) {
        int64_t bytes = read_number(folder, names[i]);
        least = bytes > 0 ? min64(least, bytes) : least;
    }
    return least;
}

typedef int64_t FolderLimit(const char *folder);

/* Every ancestor's limit applies. In a container the lower folders may be missing, and the
 * container's own group is then the mount itself. */
static int64_t group_limit(const char *root, const char *mount, const char *group,
                           FolderLimit *limit) {
    char folder[PATH_BYTES];
    int top =
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, *mount ? "/" : "", mount);
    if ((size_t)top + strlen(group) >= PATH_BYTES)
        return INT64_MAX;
    memcpy(folder + top, group, strlen(group) + 1);
    int64_t least = limit(folder);
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        least = min64(least, limit(folder));
    }
    return least;
}

static bool lists(char *controllers, const char *wanted) {
    char *rest;
    for (char *name = strtok_r(controllers, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* Each line is "id:controllers:group", with no controllers for version 2. */
static int64_t cgroup_limit(const char *root, const char *controller, FolderLimit *limit) {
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
            least = min64(least, group_limit(root, "", group, limit));
        else if (lists(controllers, controller))
            least = min64(least, group_limit(root, controller, group, limit));
    }
    return least;
}

int64_t cgroup_quota(const char *root) {
    return cgroup_limit(root, "cpu", folder_quota);
}

int64_t cgroup_memory(const char *root) {
    return cgroup_limit(root, "memory", folder_memory);
}

/* Not from sysconf, which on some CPUs adds up caches that one core cannot reach. */
int64_t sysfs_cache_bytes(const char *root, int level) {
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
