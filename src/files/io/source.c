#include "files/io/source.h"

#include <string.h>

#include "files/io/disk.h"

enum { PIPE_BLOCK = 64 << 10 };

static Source *source_new(Files *files, const char *path) {
    Source *source = ARENA_NEW(&files->arena, Source, 1);
    if (source) {
        *source = (Source){.next = files->sources, .files = files, .path = path, .file = -1};
        files->sources = source;
    }
    return source;
}

static bool is_standard_input(const Source *source) {
    return strcmp(source->path, "-") == 0;
}

static void let_go(Source *source) {
    if (source && source->file >= 0) {
        os_close(source->file);
        source->file = -1;
    }
}

/* Closes the one that has been open longest. */
static bool take_hold(Source *source, FileStatus *status) {
    Files *files = source->files;
    Source **slot = &files->open_sources[files->next_to_close];
    files->next_to_close = (files->next_to_close + 1) % MAX_OPEN_SOURCES;
    let_go(*slot);
    *slot = source;
    source->file =
        is_standard_input(source) ? os_duplicate(os_input()) : os_open_to_read(source->path);
    return (source->file >= 0 && os_status_of(source->file, status)) ||
           file_fail_os(files, source->path, "open");
}

static bool copy_pipe(Source *source, HeadCheck *wants_more) {
    uint8_t block[PIPE_BLOCK], head[HEAD_BYTES];
    for (int64_t count = PIPE_BLOCK; count == PIPE_BLOCK; source->size += count) {
        if (source->size && wants_more && !wants_more(head, source->size))
            break;
        if ((count = disk_read(source->file, IN_TURN, block, PIPE_BLOCK)) < 0)
            return file_fail_os(source->files, source->path, "read");
        if (!source->size)
            memcpy(head, block, (size_t)min64(count, HEAD_BYTES));
        if (!store_write(source->files, &source->copy, source->size, block, count))
            return false;
    }
    let_go(source);
    return true;
}

Source *source_open(Files *files, const char *path, HeadCheck *wants_more) {
    Source *source = source_new(files, path);
    if (!source || !take_hold(source, &source->status))
        return NULL;
    /* The files of /proc claim to be empty. */
    bool seeks = source->status.kind == BLOCK_DEVICE ||
                 (source->status.kind == PLAIN_FILE && source->status.size);
    if (!seeks)
        return copy_pipe(source, wants_more) ? source : NULL;
    int64_t end;
    if (!os_find_end(source->file, &source->start, &end))
        return file_fail_os(files, path, "read"), NULL;
    source->size = max64(end - source->start, 0);
    return source;
}

Source *source_over(Files *files, const char *name, const void *bytes, int64_t size) {
    Source *source = source_new(files, name);
    if (source)
        source->copy = store_over((void *)bytes, source->size = size);
    return source;
}

bool source_is(const Source *source, const FileStatus *status) {
    return is_same_file(&source->status, status);
}

static bool reopen(Source *source) {
    FileStatus status;
    return source->file >= 0 ||
           (take_hold(source, &status) &&
            (source_is(source, &status) ||
             file_fail(source->files, source->path, "was replaced while it was read")));
}

bool source_has(const Source *source, uint64_t needed, const char *what) {
    return needed <= (uint64_t)source->size ||
           file_fail(source->files, source->path,
                     "is truncated: %s needs %" PRIu64 " bytes, but the file has %" PRId64, what,
                     needed, source->size);
}

bool source_read(Source *source, int64_t offset, void *bytes, int64_t size) {
    if (!size || !source_has(source, (uint64_t)offset + (uint64_t)size, "its data"))
        return !size;
    if (source->copy.kind)
        return store_read(source->files, &source->copy, offset, bytes, size);
    if (!reopen(source))
        return false;
    int64_t count = disk_read(source->file, source->start + offset, bytes, size);
    if (count < 0)
        return file_fail_os(source->files, source->path, "read");
    return count == size ||
           file_fail(source->files, source->path,
                     "shrank while it was read: it had %" PRId64 " bytes", source->size);
}

int64_t source_read_on(Source *source, int64_t *position, void *bytes, uint64_t size) {
    int64_t left = *position < 0 ? 0 : max64(source->size - *position, 0);
    int64_t count = size < (uint64_t)left ? (int64_t)size : left;
    if (!source_read(source, *position, bytes, count))
        return -1;
    *position += count;
    return count;
}

PageCacheState source_cache_state(Source *source, int64_t offset) {
    return source->copy.kind || !reopen(source)
               ? WARM
               : os_cache_state(source->file, source->start + offset);
}

void source_expect(Source *source, int64_t offset, int64_t size) {
    os_start_reading(source->file, source->start + offset, size);
}

static bool may_be_text(const uint8_t *head, int64_t size) {
    (void)head;
    return size <= LONGEST_TEXT;
}

const char *source_text(Files *files, const char *path, int64_t limit) {
    Source *source = source_open(files, path, may_be_text);
    if (source && source->size > limit)
        file_refuse(files, path, "is longer than the limit of %" PRId64 " bytes", limit);
    char *text =
        source && !files->error.status ? ARENA_NEW(&files->arena, char, source->size + 1) : NULL;
    if (!text || !source_read(source, 0, text, source->size))
        return NULL;
    if ((int64_t)strlen(text) == source->size)
        return text;
    file_refuse(files, path, "holds a zero byte, so it is not UTF-8 text");
    return NULL;
}

void sources_let_go(Files *files) {
    for (int i = 0; i < MAX_OPEN_SOURCES; i++)
        let_go(files->open_sources[i]);
}

void sources_close(Files *files) {
    for (Source *source = files->sources; source; source = source->next) {
        let_go(source);
        store_free(files, &source->copy);
    }
}
