/* Which file an output's path means. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/sort.h"
#include "files/io/output.h"

static bool resolve(Output *output) {
    Files *files = output->files;
    char target[PATH_CAPACITY];
    if (!path_resolve(output->path, target))
        return file_fail_os(files, output->path, "write");
    return (output->target = files_print(files, "%s", target)) &&
           (output->folder = path_beside(files, target, ""));
}

static bool find_target(Output *output) {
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

Output *output_find(Files *files, const char *path) {
    Output *output = ARENA_NEW(&files->arena, Output, 1);
    if (!output)
        return NULL;
    *output = (Output){.next = files->outputs,
                       .files = files,
                       .path = path,
                       .stream = os_named_stream(path),
                       .file = -1};
    files->outputs = output;
    return find_target(output) ? output : NULL;
}

const char *outputs_folder(const Files *files) {
    const char *folder = NULL;
    for (const Output *output = files->outputs; output; output = output->next)
        folder = output->folder ? output->folder : folder;
    return folder;
}

static bool refuse_pair(Files *files, const Output *a, const Output *b) {
    return fail(&files->error, RST_ERROR_VALUE, "the outputs %s and %s are the same file", a->path,
                b->path);
}

/* Whether an output would replace the very file that a stream writes to. */
static bool spares_streams(Files *files) {
    FileStatus ours, theirs;
    for (const Output *stream = files->outputs; stream; stream = stream->next) {
        if (stream->stream < 0 || !os_status_of(stream->stream, &theirs) ||
            theirs.kind != PLAIN_FILE)
            continue;
        for (const Output *output = files->outputs; output; output = output->next)
            if (output->target && os_status(output->target, &ours) && is_same_file(&ours, &theirs))
                return refuse_pair(files, output, stream);
    }
    return true;
}

static int compare_targets(const void *a, const void *b) {
    return path_compare((*(const Output *const *)a)->target, (*(const Output *const *)b)->target);
}

bool outputs_are_distinct(Files *files) {
    const Output **sorted = NULL;
    int64_t count = 0;
    for (const Output *output = files->outputs; output; output = output->next) {
        if (!output->target)
            continue;
        if (!(sorted = arena_grow(&files->arena, sorted, count, sizeof(Output *))))
            return false;
        sorted[count++] = output;
    }
    if (sorted)
        qsort(sorted, (size_t)count, sizeof(Output *), compare_targets);
    for (int64_t i = 1; i < count; i++)
        if (compare_targets(&sorted[i - 1], &sorted[i]) == 0)
            return refuse_pair(files, sorted[i], sorted[i - 1]);
    return spares_streams(files);
}
