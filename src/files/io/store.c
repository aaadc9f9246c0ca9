#include "files/io/store.h"

#include <stdlib.h>
#include <string.h>

#include "files/io/atomic_file.h"
#include "files/io/disk.h"

static const char *temporary_folder(const Files *files) {
    const char *folder = files->tmpdir ? files->tmpdir : getenv("TMPDIR");
    folder = folder && *folder ? folder : outputs_folder(files);
    return folder ? folder : os_temporary_folder();
}

static bool fail_on_disk(Files *files, const char *action) {
    Phrase cause = os_failure();
    return file_fail(files, temporary_folder(files), "cannot %s a temporary file: %s; see --tmpdir",
                     action, cause.text);
}

static bool create_file(Files *files, int *file) {
    return (*file = os_create_scratch(temporary_folder(files))) >= 0 ||
           fail_on_disk(files, "create");
}

static bool may_hold(const Files *files, int64_t more) {
    return more <= stores_share(files) - files->spool.held;
}

static bool resize_memory(Files *files, TemporaryStore *store, int64_t capacity) {
    uint8_t *memory = realloc(store->memory, (size_t)max64(capacity, 1));
    if (!memory)
        return files_out_of_memory(files);
    files->spool.held += capacity - store->capacity;
    *store = (TemporaryStore){STORE_MEMORY, memory, -1, 0, store->size, capacity};
    return true;
}

bool store_new(Files *files, TemporaryStore *store, int64_t size, const char *what) {
    *store = (TemporaryStore){.size = size};
    if (may_hold(files, size))
        return resize_memory(files, store, size);
    if ((files->spool.file < 0 && !create_file(files, &files->spool.file)) ||
        !disk_claim(files, temporary_folder(files), size, what))
        return false;
    *store =
        (TemporaryStore){STORE_SHARED_FILE, NULL, files->spool.file, files->spool.end, size, size};
    files->spool.end += size;
    files->spool.users++;
    return true;
}

TemporaryStore store_over(void *memory, int64_t size) {
    return (TemporaryStore){STORE_BORROWED, memory, -1, 0, size, size};
}

static bool grow(Files *files, TemporaryStore *store, int64_t needed) {
    int64_t capacity = max64(needed, 2 * store->capacity);
    if (may_hold(files, capacity - store->capacity))
        return resize_memory(files, store, capacity);
    TemporaryStore larger = {.kind = STORE_OWN_FILE, .size = store->size, .capacity = INT64_MAX};
    if (!create_file(files, &larger.file))
        return false;
    bool moved =
        disk_write(larger.file, 0, store->memory, store->size) || fail_on_disk(files, "write");
    store_free(files, store);
    *store = larger;
    return moved;
}

bool store_write(Files *files, TemporaryStore *store, int64_t offset, const void *bytes,
                 int64_t size) {
    if (!size)
        return true;
    if (offset + size > store->capacity && !grow(files, store, offset + size))
        return false;
    if (store->memory && offset > store->size)
        memset(store->memory + store->size, 0, (size_t)(offset - store->size));
    store->size = max64(store->size, offset + size);
    if (store->memory)
        memcpy(store->memory + offset, bytes, (size_t)size);
    return store->memory || disk_write(store->file, store->offset + offset, bytes, size) ||
           fail_on_disk(files, "write");
}

/* What has not been written may lie past the end of the file, and reads as anything. */
bool store_read(Files *files, const TemporaryStore *store, int64_t offset, void *bytes,
                int64_t size) {
    if (store->memory && size)
        memcpy(bytes, store->memory + offset, (size_t)size);
    return store->memory || disk_read(store->file, store->offset + offset, bytes, size) >= 0 ||
           fail_on_disk(files, "read");
}

void store_free(Files *files, TemporaryStore *store) {
    if (store->kind == STORE_MEMORY) {
        free(store->memory);
        files->spool.held -= store->capacity;
    } else if (store->kind == STORE_OWN_FILE) {
        os_close(store->file);
    } else if (store->kind == STORE_SHARED_FILE && !--files->spool.users) {
        os_close(files->spool.file);
        disk_claim(files, temporary_folder(files), -files->spool.end, "");
        files->spool.file = -1;
        files->spool.end = 0;
    }
    *store = (TemporaryStore){0};
}
