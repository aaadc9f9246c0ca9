/* Which file an output's path means. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/sort.h"
#include "files/io/atomic_file.h"

static bool resolve(AtomicFile *output) {
    Files *files = output->files;
    char target[PATH_CAPACITY];
    if (!path_resolve(output->path, target))
        return file_fail_os(files, output->path, "write");
    return (output->target = files_print(files, "%s", target)) &&
           (output->folder = path_beside(files, target, ""));
}

static bool find_target(AtomicFile *output) {
    Files *files = output->files;
    const char *path = output->path;
    FileStatus status;
    if (output->stream >= 0)
        return os_status_of(output->stream, &status) || file_fail_os(files, path, "write");
    if (!os_status(path, &status))
        return errno == ENOENT ? resolve(output) : file_fail_os(files, path, "write");
    if (status.kind == FOLDER)
        return file_fail(files, path, "cannot write: it is a folder");
    if (!os_may_write(path))
        return file_fail_os(files, path, "write");
    return status.kind != PLAIN_FILE || resolve(output);
}

AtomicFile *atomic_file_find(Files *files, const char *path) {
    AtomicFile *output = ARENA_NEW(&files->arena, AtomicFile, 1);
    if (!output)
        return NULL;
    *output = (AtomicFile){.next = files->outputs,
                           .files = files,
                           .path = path,
                           .stream = os_named_stream(path),
                           .file = -1};
    files->outputs = output;
    return find_target(output) ? output : NULL;
}

const char *outputs_folder(const Files *files) {
    const char *folder = NULL;
    for (const AtomicFile *output = files->outputs; output; output = output->next)
        folder = output->folder ? output->folder : folder;
    return folder;
}

static bool refuse_pair(Files *files, const AtomicFile *a, const AtomicFile *b) {
    return fail(&files->error, RST_ERROR_VALUE, "the outputs %s and %s are the same file", a->path,
                b->path);
}

/* Whether an output would replace the very file that a stream writes to. */
static bool spares_streams(Files *files) {
    FileStatus ours, theirs;
    for (const AtomicFile *stream = files->outputs; stream; stream = stream->next) {
        if (stream->stream < 0 || !os_status_of(stream->stream, &theirs) ||
            theirs.kind != PLAIN_FILE)
            continue;
        for (const AtomicFile *output = files->outputs; output; output = output->next)
            if (output->target && os_status(output->target, &ours) && is_same_file(&ours, &theirs))
                return refuse_pair(files, output, stream);
    }
    return true;
}

static int compare_targets(const void *a, const void *b) {
    return path_compare((*(const AtomicFile *const *)a)->target,
                        (*(const AtomicFile *const *)b)->target);
}

bool outputs_are_distinct(Files *files) {
    const AtomicFile **sorted = NULL;
    int64_t count = 0;
    for (const AtomicFile *output = files->outputs; output; output = output->next) {
        if (!output->target)
            continue;
        if (!(sorted = arena_grow(&files->arena, sorted, count, sizeof(AtomicFile *))))
            return false;
        sorted[count++] = output;
    }
    if (sorted)
        qsort(sorted, (size_t)count, sizeof(AtomicFile *), compare_targets);
    for (int64_t i = 1; i < count; i++)
        if (compare_targets(&sorted[i - 1], &sorted[i]) == 0)
            return refuse_pair(files, sorted[i], sorted[i - 1]);
    return spares_streams(files);
}
