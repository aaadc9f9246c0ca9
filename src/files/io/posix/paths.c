/* The part of os.h that takes paths. */
#include "files/io/os.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/arith.h"

enum { MAX_LINKS = 40 };

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_absolute(const char *path) {
    return *path == '/';
}

/* The disks of macOS ignore case, unless they are set up otherwise. */
int path_compare(const char *a, const char *b) {
#ifdef __APPLE__
    return strcasecmp(a, b);
#else
    return strcmp(a, b);
#endif
}

/* Writes `tail` over a path from `at` on. */
static bool put_tail(char path[PATH_CAPACITY], size_t at, const char *tail) {
    if (at + strlen(tail) >= PATH_CAPACITY)
        return errno = ENAMETOOLONG, false;
    memcpy(path + at, tail, strlen(tail) + 1);
    return true;
}

static size_t folder_length(const char *path) {
    return (size_t)(path_name(path) - path);
}

bool path_resolve(const char *path, char resolved[PATH_CAPACITY]) {
    _Static_assert(PATH_CAPACITY >= PATH_MAX, "realpath may fill that many bytes");
    char last[PATH_CAPACITY], other[PATH_CAPACITY];
    if (!put_tail(last, 0, path))
        return false;
    ssize_t length;
    for (int i = 0; i < MAX_LINKS && (length = readlink(last, other, sizeof other - 1)) >= 0; i++) {
        other[length] = '\0';
        if (!put_tail(last, path_is_absolute(other) ? 0 : folder_length(last), other))
            return false;
    }
    return put_tail(other, 0, last) && put_tail(other, folder_length(last), ".") &&
           realpath(other, resolved) &&
           put_tail(resolved, resolved[1] ? strlen(resolved) : 0, "/") &&
           put_tail(resolved, strlen(resolved), path_name(last));
}

bool path_match(const char *pattern, PathVisitor *visit, void *context) {
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, NULL, &found);
    bool done = status != GLOB_NOSPACE;
    for (size_t i = 0; !status && done && i < found.gl_pathc; i++)
        done = visit(context, found.gl_pathv[i]);
    globfree(&found);
    return done;
}

const char *os_temporary_folder(void) {
    return os_may_write("/var/tmp") ? "/var/tmp" : "/tmp";
}

bool os_may_write(const char *path) {
    return access(path, W_OK) == 0;
}

int64_t os_free_bytes(const char *folder) {
    struct statvfs status;
    int64_t bytes;
    if (statvfs(folder, &status) != 0 || !status.f_blocks ||
        !checked_mul((int64_t)status.f_bavail, (int64_t)status.f_frsize, &bytes))
        return INT64_MAX;
    return bytes;
}

bool os_replace(const char *path, const char *target) {
    return rename(path, target) == 0;
}

void os_remove(const char *path) {
    unlink(path);
}

void os_sync_folder(const char *folder) {
    int file = os_open_to_read(folder);
    if (file >= 0) {
        fsync(file);
        close(file);
    }
}
