/* The part of os.h that opens files, and uses them. */
#include "files/io/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

Phrase os_failure(void) {
    return phrase("%s", strerror(errno));
}

static FileStatus translate(const struct stat *status) {
    return (FileStatus){S_ISREG(status->st_mode)   ? PLAIN_FILE
                        : S_ISDIR(status->st_mode) ? FOLDER
                        : S_ISBLK(status->st_mode) ? BLOCK_DEVICE
                                                   : OTHER_FILE,
                        status->st_size, (uint64_t)status->st_dev, status->st_ino};
}

bool os_status(const char *path, FileStatus *status) {
    struct stat own;
    return stat(path, &own) == 0 && (*status = translate(&own), true);
}

bool os_status_of(int file, FileStatus *status) {
    struct stat own;
    return fstat(file, &own) == 0 && (*status = translate(&own), true);
}

/* ---- Opening ---- */

int os_open_to_read(const char *path) {
    return open(path, O_RDONLY | O_CLOEXEC);
}

int os_open_to_write(const char *path) {
    return open(path, O_WRONLY | O_CLOEXEC);
}

int os_input(void) {
    return STDIN_FILENO;
}

int os_named_stream(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int i = 0; i < COUNT_OF(folders); i++) {
        const char *number =
            strncmp(path, folders[i], strlen(folders[i])) ? "" : path + strlen(folders[i]);
        if (*number && strlen(number) < 10 && !number[strspn(number, "0123456789")])
            return (int)strtol(number, NULL, 10);
    }
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ? STDOUT_FILENO
           : !strcmp(path, "/dev/stderr")                     ? STDERR_FILENO
                                                              : -1;
}

int os_duplicate(int file) {
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

static int open_unnamed(const char *folder, mode_t mode) {
#ifdef O_TMPFILE
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#else
    return (void)folder, (void)mode, -1;
#endif
}

int os_create_scratch(const char *folder) {
    int file = open_unnamed(folder, 0600);
    if (file >= 0)
        return file;
    char path[PATH_CAPACITY];
    if (snprintf(path, sizeof path, "%s/.restride-XXXXXX", folder) >= PATH_CAPACITY)
        return errno = ENAMETOOLONG, -1;
    if ((file = mkstemp(path)) >= 0)
        unlink(path);
    return file;
}

int os_create(const char *path) {
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

int os_create_unnamed(const char *folder) {
    return open_unnamed(folder, 0666);
}

bool os_give_name(int file, const char *path) {
    return linkat(AT_FDCWD, phrase("/proc/self/fd/%d", file).text, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW) == 0;
}

bool os_close(int file) {
    return close(file) == 0;
}

int64_t os_max_open(void) {
    return sysconf(_SC_OPEN_MAX);
}

/* ---- Open files ---- */

bool os_find_end(int file, int64_t *position, int64_t *end) {
    return (*position = lseek(file, 0, SEEK_CUR)) >= 0 && (*end = lseek(file, 0, SEEK_END)) >= 0;
}

int64_t os_read(int file, int64_t offset, void *bytes, int64_t size) {
    return offset == IN_TURN ? read(file, bytes, (size_t)size)
                             : pread(file, bytes, (size_t)size, offset);
}

int64_t os_write(int file, int64_t offset, const void *bytes, int64_t size) {
    return offset == IN_TURN ? write(file, bytes, (size_t)size)
                             : pwrite(file, bytes, (size_t)size, offset);
}

/* On macOS, fsync leaves the bytes in the disk's own cache. Not every file system can do more. */
bool os_sync(int file) {
#ifdef F_FULLFSYNC
    if (fcntl(file, F_FULLFSYNC) == 0)
        return true;
#endif
    return fsync(file) == 0;
}

/* ---- Hints ---- */

bool os_reserve(int file, int64_t size) {
#ifdef FALLOC_FL_KEEP_SIZE
    return fallocate(file, 0, 0, size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT && errno != EFBIG);
#else
    return (void)file, (void)size, true;
#endif
}

/* Android's C library has the constants for this call and for preadv2, but older ones lack the
 * functions. */
void os_start_writing(int file, int64_t offset, int64_t size) {
#if defined(SYNC_FILE_RANGE_WRITE) && !defined(__ANDROID__)
    sync_file_range(file, offset, size, SYNC_FILE_RANGE_WRITE);
#else
    (void)file, (void)offset, (void)size;
#endif
}

void os_start_reading(int file, int64_t offset, int64_t size) {
#ifdef POSIX_FADV_WILLNEED
    posix_fadvise(file, offset, size, POSIX_FADV_WILLNEED);
#else
    (void)file, (void)offset, (void)size;
#endif
}

PageCacheState os_cache_state(int file, int64_t offset) {
#if defined(RWF_NOWAIT) && !defined(__ANDROID__)
    uint8_t byte;
    if (preadv2(file, &(struct iovec){&byte, 1}, 1, offset, RWF_NOWAIT) >= 0)
        return WARM;
    return errno == EAGAIN ? COLD : MAYBE_COLD;
#else
    return (void)file, (void)offset, MAYBE_COLD;
#endif
}
