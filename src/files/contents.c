#include "files/contents.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A process may have fewer mappings than a job has inputs. */
enum { SMALLEST_MAPPED = 64 << 10, FIRST_READ = 1024 };

static bool read_all(Contents *contents, int file, size_t limit) {
    uint8_t *bytes = NULL;
    for (size_t capacity = 0; contents->size <= limit;) {
        if (contents->size == capacity) {
            capacity = capacity ? 2 * capacity : FIRST_READ;
            if (!(bytes = realloc(bytes, capacity)))
                return false;
            contents->bytes = bytes;
        }
        ssize_t count = read(file, bytes + contents->size, capacity - contents->size);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        contents->size += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool load(Contents *contents, int file, size_t limit) {
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    if (!S_ISREG(status.st_mode) || status.st_size < SMALLEST_MAPPED || lseek(file, 0, SEEK_CUR))
        return read_all(contents, file, limit);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return read_all(contents, file, limit);
    *contents = (Contents){bytes, (size_t)status.st_size, true};
    return true;
}

bool contents_open(Contents *contents, const char *path, size_t limit, rst_error *error) {
    *contents = (Contents){0};
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return file_fail_errno(error, path, "open");
    bool loaded = load(contents, file, limit) || file_fail_errno(error, path, "read");
    close(file);
    if (loaded && contents->size > limit) {
        loaded = file_fail(error, path, "is longer than the limit of %zu bytes", limit);
        error->status = RST_ERROR_LIMIT;
    }
    return loaded;
}

void contents_close(Contents *contents) {
    if (contents->mapped)
        munmap((void *)contents->bytes, contents->size);
    else
        free((void *)contents->bytes);
    *contents = (Contents){0};
}
