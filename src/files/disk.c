#include "files/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LONGEST_CALL = 1 << 30 };

typedef struct Disk {
    dev_t device;
    int64_t free, claimed;
} Disk;

int64_t disk_read(int file, int64_t offset, void *bytes, int64_t size) {
    int64_t done = 0;
    while (done < size) {
        uint8_t *at = (uint8_t *)bytes + done;
        size_t wanted = (size_t)min64(size - done, LONGEST_CALL);
        ssize_t count =
            offset == IN_TURN ? read(file, at, wanted) : pread(file, at, wanted, offset + done);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return -1;
        done += max64(count, 0);
    }
    return done;
}

bool disk_write(int file, int64_t offset, const void *bytes, int64_t size) {
    for (int64_t done = 0; done < size;) {
        const uint8_t *at = (const uint8_t *)bytes + done;
        size_t wanted = (size_t)min64(size - done, LONGEST_CALL);
        ssize_t count =
            offset == IN_TURN ? write(file, at, wanted) : pwrite(file, at, wanted, offset + done);
        if (count < 0 && errno != EINTR)
            return false;
        done += max64(count, 0);
    }
    return true;
}

int disk_create_unnamed(const char *folder, mode_t mode) {
#ifdef O_TMPFILE
    return open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
#else
    return (void)folder, (void)mode, -1;
#endif
}

/* A file system that reports no size at all is taken to have room. */
static int64_t free_bytes(const char *folder) {
    struct statvfs status;
    int64_t bytes;
    if (statvfs(folder, &status) != 0 || !status.f_blocks ||
        !checked_mul((int64_t)status.f_bavail, (int64_t)status.f_frsize, &bytes))
        return INT64_MAX;
    return bytes;
}

bool disk_claim(Files *files, const char *folder, int64_t bytes, const char *what) {
    struct stat status;
    if (stat(folder, &status) != 0)
        return file_fail_errno(files, folder, "use the folder");
    int index = 0;
    while (index < files->disk_count && files->disks[index].device != status.st_dev)
        index++;
    if (index == files->disk_count) {
        Disk *disks = arena_grow(&files->arena, files->disks, index, sizeof(Disk));
        if (!disks)
            return false;
        files->disks = disks;
        disks[files->disk_count++] = (Disk){status.st_dev, free_bytes(folder), 0};
    }
    Disk *disk = &files->disks[index];
    if (bytes > disk->free - disk->claimed)
        return file_fail(files, folder,
                         "not enough space for %s: it needs %s, and %s would be free", what,
                         bytes_text(bytes).text, bytes_text(disk->free - disk->claimed).text);
    disk->claimed += bytes;
    return true;
}
