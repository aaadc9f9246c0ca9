#include "files/io/disk.h"

#include <errno.h>

enum { LONGEST_CALL = 1 << 30 };

typedef struct Disk {
    uint64_t device;
    int64_t free, claimed;
} Disk;

int64_t disk_read(int file, int64_t offset, void *bytes, int64_t size) {
    int64_t done = 0;
    while (done < size) {
        int64_t count = os_read(file, offset == IN_TURN ? IN_TURN : offset + done,
                                (uint8_t *)bytes + done, min64(size - done, LONGEST_CALL));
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
        int64_t count = os_write(file, offset == IN_TURN ? IN_TURN : offset + done,
                                 (const uint8_t *)bytes + done, min64(size - done, LONGEST_CALL));
        if (count < 0 && errno != EINTR)
            return false;
        done += max64(count, 0);
    }
    return true;
}

bool disk_claim(Files *files, const char *folder, int64_t bytes, const char *what) {
    FileStatus status;
    if (!os_status(folder, &status))
        return file_fail_os(files, folder, "use the folder");
    int index = 0;
    while (index < files->disk_count && files->disks[index].device != status.device)
        index++;
    if (index == files->disk_count) {
        Disk *disks = arena_grow(&files->arena, files->disks, index, sizeof(Disk));
        if (!disks)
            return false;
        files->disks = disks;
        disks[files->disk_count++] = (Disk){status.device, os_free_bytes(folder), 0};
    }
    Disk *disk = &files->disks[index];
    if (bytes > disk->free - disk->claimed)
        return file_fail(files, folder,
                         "not enough space for %s: it needs %s, and %s would be free", what,
                         bytes_text(bytes).text, bytes_text(disk->free - disk->claimed).text);
    disk->claimed += bytes;
    return true;
}
