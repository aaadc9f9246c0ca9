/* Which file an output's path means. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sort.h"
#include "files/output.h"

enum { MOST_LINKS = 40 };

/* As realpath, but the file need not exist. */
static bool resolve(Output *output) {
    Files *files = output->files;
    const char *path = output->path;
    char other[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(path, other, PATH_MAX - 1)) >= 0; i++) {
        other[length] = '\0';
        if (!(path = path_beside(files, path, other)))
            return false;
    }
    const char *folder = path_beside(files, path, ".");
    if (!folder || !realpath(folder, other))
        return file_fail_errno(files, output->path, "write");
    return (output->folder = files_print(files, "%s", other)) &&
           (output->target = files_print(files, "%s/%s", other[1] ? other : "", path_name(path)));
}

/* The open file that a path such as "-" or /dev/stdout stands for, or -1. */
static int named_stream(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        const char *number =
            strncmp(path, folders[i], strlen(folders[i])) ? "" : path + strlen(folders[i]);
        if (*number && strlen(number) < 10 && !number[strspn(number, "0123456789")])
            return (int)strtol(number, NULL, 10);
    }
    return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ? STDOUT_FILENO
           : !strcmp(path, "/dev/stderr")                     ? STDERR_FILENO
                                                              : -1;
}

static bool find_target(Output *output) {
    Files *files = output->files;
    const char *path = output->path;
    if (output->stream >= 0)
        return fcntl(output->stream, F_GETFD) >= 0 || file_fail_errno(files, path, "write");
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? resolve(output) : file_fail_errno(files, path, "write");
    if (S_ISDIR(status.st_mode))
        return file_fail(files, path, "cannot write: it is a folder");
    if (access(path, W_OK) != 0)
        return file_fail_errno(files, path, "write");
    return !S_ISREG(status.st_mode) || resolve(output);
}

Output *output_find(Files *files, const char *path) {
    Output *output = ARENA_NEW(&files->arena, Output, 1);
    if (!output)
        return NULL;
    *output = (Output){.next = files->outputs,
                       .files = files,
                       .path = path,
                       .stream = named_stream(path),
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
    struct stat ours, theirs;
    for (const Output *stream = files->outputs; stream; stream = stream->next) {
        if (stream->stream < 0 || fstat(stream->stream, &theirs) != 0 || !S_ISREG(theirs.st_mode))
            continue;
        for (const Output *output = files->outputs; output; output = output->next)
            if (output->target && stat(output->target, &ours) == 0 &&
                ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
                return refuse_pair(files, output, stream);
    }
    return true;
}

static int compare_targets(const void *a, const void *b) {
    return strcmp((*(const Output *const *)a)->target, (*(const Output *const *)b)->target);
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
