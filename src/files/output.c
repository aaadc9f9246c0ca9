#include "files/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, NAME_TRIES = 1000 };

/* Those of the functions below that take no error return false or NULL with errno set. */

/* `name` as seen from the folder that holds `path`, which may be `result`. */
static bool path_beside(char result[PATH_MAX], const char *path, const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    size_t kept = slash ? (size_t)(slash + 1 - path) : 0;
    if (kept + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(result, path, kept);
    memcpy(result + kept, name, strlen(name) + 1);
    return true;
}

/* As realpath, but the file need not exist. */
static char *resolve(const char *given) {
    char path[PATH_MAX], other[PATH_MAX], folder[PATH_MAX], *target;
    if (!path_beside(path, "", given))
        return NULL;
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(path, other, PATH_MAX - 1)) >= 0; i++) {
        other[length] = '\0';
        if (!path_beside(path, path, other))
            return NULL;
    }
    const char *slash = strrchr(path, '/');
    if (!path_beside(other, path, ".") || !realpath(other, folder) ||
        asprintf(&target, "%s/%s", folder[1] ? folder : "", slash ? slash + 1 : path) < 0)
        return NULL;
    return target;
}

/* The open file that a path such as "-" or /dev/stdout stands for, or -1. */
static int named_stream(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        const char *number =
            strncmp(path, folders[i], strlen(folders[i])) ? "" : path + strlen(folders[i]);
        if (*number && strlen(number) < 10 && !number[strspn(number, "0123456789")])
            return (int)strtol(number, NULL, 10);
    }
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ? STDOUT_FILENO
           : !strcmp(path, "/dev/stderr")                     ? STDERR_FILENO
                                                              : -1;
}

bool output_replaces(const Output *output, const Output *stream) {
    struct stat ours, theirs;
    return output->target && stream->stream >= 0 && fstat(stream->stream, &theirs) == 0 &&
           stat(output->target, &ours) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}

bool output_find(Output *output, const char *path, rst_error *error) {
    *output = (Output){.path = path, .stream = named_stream(path), .file = -1};
    if (output->stream >= 0)
        return fcntl(output->stream, F_GETFD) >= 0 || file_fail_errno(error, path, "write");
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return file_fail(error, path, "cannot write: it is a folder");
        if (access(path, W_OK) != 0)
            return file_fail_errno(error, path, "write");
        if (!S_ISREG(status.st_mode))
            return true;
    } else if (errno != ENOENT) {
        return file_fail_errno(error, path, "write");
    }
    return (output->target = resolve(path)) || file_fail_errno(error, path, "write");
}

/* Gives the output's file a free name beside the target, and creates it if there is none yet. */
static bool name_temporary(Output *output) {
    static unsigned serial;
    char name[64], path[PATH_MAX], self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->file);
    for (int i = 0; i < NAME_TRIES; i++) {
        snprintf(name, sizeof name, ".restride-%ld-%u", (long)getpid(), serial++);
        if (!path_beside(path, output->target, name) || !(output->temporary = strdup(path)))
            return false;
        if (output->file >= 0
                ? linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0
                : (output->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
            return true;
        free(output->temporary);
        output->temporary = NULL;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* A file with no name vanishes if the process is killed. */
static bool create_unnamed(Output *output) {
#ifdef O_TMPFILE
    char folder[PATH_MAX];
    if (access("/proc/self/fd", X_OK) == 0 && path_beside(folder, output->target, "."))
        output->file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#endif
    return output->file >= 0;
}

static void inherit_permissions(const Output *output) {
    struct stat old;
    if (stat(output->target, &old) != 0)
        return;
    /* Under another group, the old group's rights would go to the wrong people. */
    bool same_group = fchown(output->file, old.st_uid, old.st_gid) == 0 ||
                      fchown(output->file, (uid_t)-1, old.st_gid) == 0;
    fchmod(output->file, old.st_mode & (same_group ? 0777 : 0707));
}

bool output_begin(Output *output, rst_error *error) {
    if (!output->target) {
        output->file =
            output->stream >= 0 ? dup(output->stream) : open(output->path, O_WRONLY | O_CLOEXEC);
        return output->file >= 0 || file_fail_errno(error, output->path, "open");
    }
    if (!create_unnamed(output) && !name_temporary(output))
        return file_fail_errno(error, output->path, "create a file in its folder");
    inherit_permissions(output);
    return true;
}

bool output_write(Output *output, const void *bytes, size_t size, rst_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(output->file, (const uint8_t *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return file_fail_errno(error, output->path, "write");
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool output_sync(Output *output, rst_error *error) {
    if (output->target && fsync(output->file) != 0)
        return file_fail_errno(error, output->path, "write");
    /* A file can go without a name only while it is open, and a process may open only so many. */
    return (output->target && output->file < sysconf(_SC_OPEN_MAX) / 2) ||
           output_finish(output, error);
}

bool output_finish(Output *output, rst_error *error) {
    int file = output->file;
    if (file < 0)
        return true;
    if (output->target && !output->temporary && !name_temporary(output))
        return file_fail_errno(error, output->path, "write");
    output->file = -1;
    return close(file) == 0 || file_fail_errno(error, output->path, "write");
}

bool output_publish(Output *output, rst_error *error) {
    if (output->target && rename(output->temporary, output->target) != 0)
        return file_fail_errno(error, output->path, "replace");
    free(output->temporary);
    output->temporary = NULL;
    return true;
}

void output_close(Output *output) {
    if (output->file >= 0)
        close(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
}
