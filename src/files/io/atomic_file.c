/* Writing an output, and giving it its name. */
#include "files/io/atomic_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "files/io/disk.h"
#include "files/io/permissions.h"
#include "os/system.h"

enum {
    NAME_TRIES = 1000,
    SHORT_WRITE = 16 << 10,
    MAX_GATHERED = 128 << 10,
    LEAST_SETTLED = 8 << 20,
};

static bool cannot(const AtomicFile *output, const char *action) {
    return file_fail_os(output->files, output->path, action);
}

/* Gives the output's file a free name beside the target, and creates it if there is none yet. */
static bool name_temporary(AtomicFile *output) {
    static unsigned serial;
    for (int i = 0; i < NAME_TRIES; i++) {
        const char *path = files_print(output->files, "%s.restride-%" PRId64 "-%u", output->folder,
                                       process_id(), serial++);
        if (!(output->temporary = path)) /* first, so that no signal finds the file unlisted */
            return false;
        if (output->file >= 0 ? os_give_name(output->file, path)
                              : (output->file = os_create(path)) >= 0)
            return true;
        output->temporary = NULL;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* Android forbids links, and a system without /proc cannot make this one. At the end of the work it
 * would be too late to find that out, so an empty file tries first. */
static bool may_go_unnamed(AtomicFile *output) {
    Files *files = output->files;
    if (files->nameable_folder && strcmp(files->nameable_folder, output->folder) == 0)
        return true;
    if ((output->file = os_create_unnamed(output->folder)) < 0)
        return false;
    bool is_named = name_temporary(output);
    if (is_named) {
        os_remove(output->temporary);
        files->nameable_folder = output->folder;
    }
    os_close(output->file);
    output->temporary = NULL;
    output->file = -1;
    return is_named;
}

bool atomic_file_begin(AtomicFile *output, int64_t size, bool is_for_library) {
    if (is_for_library && !(output->gathered = malloc(MAX_GATHERED)))
        return files_out_of_memory(output->files);
    if (!output->target) {
        output->is_staged = is_for_library;
        output->file =
            output->stream >= 0 ? os_duplicate(output->stream) : os_open_to_write(output->path);
        return output->file >= 0 || cannot(output, "open");
    }
    if (may_go_unnamed(output))
        output->file = os_create_unnamed(output->folder);
    if (output->files->error.status || (output->file < 0 && !name_temporary(output)))
        return cannot(output, "create a file in its folder");
    permissions_inherit(output);
    /* So that scattered writes do not scatter the file, and a full disk shows at once. */
    return size < LEAST_SETTLED || os_reserve(output->file, size) || cannot(output, "write");
}

static bool put(AtomicFile *output, int64_t offset, const void *bytes, int64_t size) {
    if (output->is_staged)
        return store_write(output->files, &output->stage, offset, bytes, size);
    return disk_write(output->file, output->target ? offset : IN_TURN, bytes, size) ||
           cannot(output, "write");
}

static bool put_gathered(AtomicFile *output) {
    int64_t size = output->gathered_size;
    output->gathered_size = 0;
    return put(output, output->gathered_at, output->gathered, size);
}

bool atomic_file_write(AtomicFile *output, int64_t offset, const void *bytes, int64_t size) {
    bool follows = offset == output->last_end;
    output->last_end = offset + size;
    output->size = max64(output->size, offset + size);
    bool gathers = output->gathered && follows && size < SHORT_WRITE;
    if ((!gathers || output->gathered_size + size > MAX_GATHERED) && !put_gathered(output))
        return false;
    if (!gathers)
        return put(output, offset, bytes, size);
    output->gathered_at = offset - output->gathered_size;
    memcpy(output->gathered + output->gathered_size, bytes, (size_t)size);
    output->gathered_size += size;
    return true;
}

bool atomic_file_read(AtomicFile *output, int64_t offset, void *bytes, int64_t size) {
    return put_gathered(output) &&
           (output->is_staged
                ? store_read(output->files, &output->stage, offset, bytes, size)
                : disk_read(output->file, offset, bytes, size) >= 0 || cannot(output, "read"));
}

void atomic_file_settle(AtomicFile *output, int64_t end) {
    end -= end % LEAST_SETTLED;
    if (output->target && end > output->settled)
        os_start_writing(output->file, output->settled, end - output->settled);
    output->settled = max64(output->settled, end);
}

static bool send_stage(AtomicFile *output) {
    output->is_staged = false;
    for (int64_t at = 0, size; at < output->size; at += size) {
        size = min64(output->size - at, MAX_GATHERED);
        if (!store_read(output->files, &output->stage, at, output->gathered, size) ||
            !put(output, at, output->gathered, size))
            return false;
    }
    return true;
}

static void drop_buffers(AtomicFile *output) {
    store_free(output->files, &output->stage);
    free(output->gathered);
    output->gathered = NULL;
}

int64_t outputs_most_open(void) {
    return os_max_open() / 2;
}

bool atomic_file_sync(AtomicFile *output) {
    if (!put_gathered(output) || (output->is_staged && !send_stage(output)))
        return false;
    drop_buffers(output);
    if (output->target && !os_sync(output->file))
        return cannot(output, "write");
    /* A file can go without a name only while it is open, and a process may open only so many. */
    return (output->target && output->file < outputs_most_open()) || atomic_file_finish(output);
}

bool atomic_file_finish(AtomicFile *output) {
    int file = output->file;
    if (file < 0)
        return true;
    if (output->target && !output->temporary && !name_temporary(output))
        return cannot(output, "write");
    output->file = -1;
    return os_close(file) || cannot(output, "write");
}

bool atomic_file_publish(AtomicFile *output) {
    if (output->target && !os_replace(output->temporary, output->target))
        return cannot(output, "replace");
    output->temporary = NULL;
    return true;
}

/* Not every file system can, and the file is whole either way. */
void atomic_file_sync_folder(const AtomicFile *output) {
    if (output->folder)
        os_sync_folder(output->folder);
}

void outputs_discard(const Files *files) {
    for (const AtomicFile *output = files->outputs; output; output = output->next)
        if (output->temporary)
            os_remove(output->temporary);
}

void outputs_close(Files *files) {
    outputs_discard(files);
    for (AtomicFile *output = files->outputs; output; output = output->next) {
        if (output->file >= 0)
            os_close(output->file);
        drop_buffers(output);
    }
    files->outputs = NULL;
}
