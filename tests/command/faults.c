/* Loaded into the command by LD_PRELOAD, to make one thing go wrong:
 *
 *     FAULT=allocation:N   the Nth allocation fails
 *     FAULT=write:N        the Nth call that changes a file, or opens one past the cache, fails
 *     FAULT=signal:N:S     the process gets the signal S just before that call
 *     FAULT=shrink:N:PATH  the file is cut in half just before that call
 *     FAULT=full           statvfs says that 1 MiB is free
 *
 * With FAULT_LOG=PATH, it writes there the calls that it counted, or "allocation" if one failed.
 * With FAULT_NAMED set, the file system has no files without names. With FAULT_COLD set, nothing
 * seems to be in its cache. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's own */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *fault = "", *argument = "";
static long countdown;
static int log_file = -1;

static bool is(const char *kind) {
    return strncmp(fault, kind, strlen(kind)) == 0;
}

static void note(const char *word, const char *detail) {
    char line[300];
    if (log_file >= 0)
        syscall(SYS_write, log_file, line,
                snprintf(line, sizeof line, "%s %.200s\n", word, detail));
}

/* The libraries' own start is over by then, and is not ours to test. */
static void start(void) {
    char *rest = "";
    const char *given = getenv("FAULT");
    fault = given ? given : "";
    countdown = strchr(fault, ':') ? strtol(strchr(fault, ':') + 1, &rest, 10) : 0;
    argument = rest + (*rest == ':');
    if (getenv("FAULT_LOG"))
        log_file = (int)syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"),
                                O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* The first thing that main does. */
int fcntl64(int file, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    long value = va_arg(arguments, long);
    va_end(arguments);
    if (file == STDIN_FILENO && command == F_GETFD)
        start();
    return NEXT(fcntl64)(file, command, value);
}

static bool allocation_fails(void) {
    if (!is("allocation") || --countdown)
        return false;
    note("allocation", "");
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size) {
    return allocation_fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    return allocation_fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    return size && allocation_fails() ? NULL : __libc_realloc(memory, size);
}

static bool call_fails(const char *name, const char *detail) {
    if (is("allocation"))
        return false;
    note(name, detail);
    if (--countdown)
        return false;
    struct stat status;
    if (is("signal"))
        raise((int)strtol(argument, NULL, 10));
    if (is("shrink") &&
        (stat(argument, &status) != 0 || truncate(argument, status.st_size / 2) != 0))
        abort();
    errno = ENOSPC;
    return is("write");
}

ssize_t pwrite64(int file, const void *bytes, size_t size, off64_t offset) {
    return call_fails("write", "") ? -1 : NEXT(pwrite64)(file, bytes, size, offset);
}

int fsync(int file) {
    struct stat status;
    bool is_file = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    return is_file && call_fails("sync", "") ? -1 : 0; /* the disk itself is not on trial */
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    struct stat status;
    if (getenv("FAULT_NO_LINKS"))
        return errno = EACCES, -1;
    bool is_a_trial = stat(from, &status) == 0 && !status.st_size;
    return !is_a_trial && call_fails("link", "")
               ? -1
               : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return call_fails("rename", strrchr(to, '/') + 1) ? -1 : NEXT(rename)(from, to);
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    if ((flags & O_TMPFILE) == O_TMPFILE && getenv("FAULT_NAMED"))
        return errno = EOPNOTSUPP, -1;
    return flags & O_DIRECT && call_fails("direct", "") ? -1 : NEXT(open64)(path, flags, mode);
}

ssize_t preadv64v2(int file, const struct iovec *parts, int count, off64_t offset, int flags) {
    if (flags & RWF_NOWAIT && getenv("FAULT_COLD"))
        return errno = EAGAIN, -1;
    return NEXT(preadv64v2)(file, parts, count, offset, flags);
}

int statvfs64(const char *path, struct statvfs64 *status) {
    int result = NEXT(statvfs64)(path, status);
    if (is("full"))
        status->f_bavail = (1 << 20) / status->f_frsize;
    return result;
}
